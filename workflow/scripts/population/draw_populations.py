"""Draws populations with popsynth. It runs on Python 3.10, where nucalib can't be imported.

Arguments: the settings as JSON, with quantities as "number unit", and the archive to write. The
archive holds each population's selected sources, and every source of population 0.
"""

import json
import os
import sys
import tempfile

import numpy as np
from scipy.integrate import quad

MAX_SOURCES = 10_000_000


def number(quantity):
    return float(quantity.split()[0])


def redshift_distribution(settings):
    from popsynth.distributions.cosmological_distribution import SFRDistribution

    class SteadySources(SFRDistribution):
        _distribution_name = "SteadySources"

        def per_redshift(self, z):
            return self.dNdV(z) * self.differential_volume(z)

        def draw_distance(self, size, normalize=False):
            """popsynth's rejection sampling on whole arrays: its own loop takes 4 s a draw."""
            ceiling = 1.01 * self.per_redshift(np.linspace(0, self.r_max, 5000)).max()
            drawn = np.empty(0)
            while drawn.size < size:
                z, height = np.random.uniform(size=(2, size))  # noqa: NPY002 (popsynth seeds it)
                z *= self.r_max
                drawn = np.append(drawn, z[height * ceiling < self.per_redshift(z)])
            self._distances = drawn[:size]
            self._probability = self.per_redshift(self._distances)

    redshifts = SteadySources(is_rate=False)
    redshifts.r0, redshifts.a, redshifts.r_max = number(settings["density"]), 1.0, settings["max"]
    redshifts.rise, redshifts.peak = settings["rise"], settings["peak"]
    redshifts.decay = settings["decay"]
    if (expected := quad(redshifts.per_redshift, 0, redshifts.r_max)[0]) > MAX_SOURCES:
        sys.exit(
            f"population.redshift gives {expected:.2g} sources, and the limit is {MAX_SOURCES:,}; "
            "lower its density or its max."
        )
    return redshifts


def draw(settings, redshifts, seed):
    """One population's columns. Angles are in degrees, and the rest in cm, erg and s."""
    from popsynth import PopulationSynth
    from popsynth.aux_samplers import TruncatedNormalAuxSampler
    from popsynth.distributions.bpl_distribution import BPLDistribution
    from popsynth.utils.cosmology import cosmology

    luminosities, shape = BPLDistribution(), settings["luminosity"]
    # In units of the knee, since powers of 10⁴⁴ overflow.
    knee = number(shape["knee"])
    luminosities.Lmin, luminosities.Lmax = number(shape["min"]) / knee, number(shape["max"]) / knee
    luminosities.Lbreak = 1.0
    luminosities.alpha, luminosities.beta = -shape["slope_below"], -shape["slope_above"]
    indices, shape = TruncatedNormalAuxSampler("index", observed=False), settings["index"]
    indices.mu, indices.tau = shape["centre"], shape["width"]
    indices.lower, indices.upper = shape["min"], shape["max"]
    synthesis = PopulationSynth(redshifts, luminosities, seed=seed)
    synthesis.add_observed_quantity(indices)
    survey = synthesis.draw_survey()

    # popsynth's own array type breaks NumPy's functions.
    redshift, dec, flux = map(np.array, (survey.distances, survey.dec, survey.fluxes_latent))
    flux = flux * knee
    return {
        "ra_deg": np.array(survey.ra),
        "dec_deg": dec,
        "redshift": redshift,
        "distance": cosmology.luminosity_distance(redshift),
        "luminosity": np.array(survey.luminosities_latent) * knee,
        "index": np.array(indices.true_values),
        "flux": flux,
        "selected": (dec > number(settings["min_dec"])) & (flux >= number(settings["min_flux"])),
    }


def main(settings, output):
    from popsynth.utils.cosmology import cosmology

    cosmology.h0 = number(settings["cosmology"]["hubble_constant"])
    cosmology.Om = settings["cosmology"]["omega_matter"]
    if cosmology.Om < 0.2:
        sys.exit("popsynth's distances need a sky.cosmology.omega_matter of at least 0.2.")
    redshifts = redshift_distribution(settings["redshift"])
    parts = []
    for population in range(*settings["populations"]):
        seed = np.random.SeedSequence(settings["seed"], spawn_key=[population]).generate_state(1)
        columns = draw(settings, redshifts, int(seed[0]))
        columns["population"] = np.full(columns["flux"].size, population)
        kept = columns["selected"] | (population == 0)
        parts.append({name: column[kept] for name, column in columns.items()})
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    np.savez(output, provenance=json.dumps(settings), **columns)


if __name__ == "__main__":
    # On import, popsynth reads and writes settings and logs in the home folder.
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        main(json.loads(sys.argv[1]), sys.argv[2])
