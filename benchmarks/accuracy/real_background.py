"""`fit --background model` on the real events of IC40. Needs NUCALIB_TEST_DATA."""

import math

import numpy as np
import pandas as pd
from scipy.stats import kstest

from benchmarks._measure import row, timed
from benchmarks._real_skies import analysis_of, fourteen_years, random_rank
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.bayes import Priors, build_model, fit
from nucalib.bayes.backgrounds import BackgroundPosterior
from nucalib.bayes.predictive import predictive_checks, simulate_at
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.bayes.quantities import shared_quantities
from nucalib.detector import Selection
from nucalib.simulate import Simulator, stream
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Region, Source

POSITIONS, SCRAMBLES, SIMULATED = 100, 200, 40


def p_values(data: Analysis, source: Source, rng: np.random.Generator) -> dict[str, float]:
    """The command's own, the log odds' among skies from the model, and the predictive checks'."""
    alone = data.only([source])
    model, events = alone.model, alone.events
    result, factor = fit(model, events, rng), bayes_factor(data.only([source]))
    simulator = Simulator(model.detector, model.selection, "detector", model.sky)
    sourceless = rng.choice(result.theta, SIMULATED)
    sourceless[:, model.components[0].norm] = np.nan
    skies = [events, *(simulate_at(model, simulator, theta, rng) for theta in sourceless)]
    log_odds = np.array([fit_by_quadrature(model, model.mixture(sky)).log_odds for sky in skies])
    scrambled = factor.scrambled(scramble_keys(0, SCRAMBLES))
    return {
        "scrambles": random_rank(rng, factor.observed(), scrambled),
        "modelled_skies": random_rank(rng, log_odds[0], log_odds[1:]),
        **{name: check.p_value for name, check in predictive_checks(result, rng).items()},
    }


def print_systematics(data: Analysis) -> None:
    """The tilt and the energy scale of all events north of 0°, which size their priors."""
    wide = {key: {"width": 0.3} for key in ("atmospheric_tilt", "energy_scale", "atmospheric_flux")}
    selection, unused = Selection(Region.north_of(0.0), 2.0), [Source("unused", 0.0, 1.0, 0.1)]
    priors = Priors.from_config(data.config.priors.changed(wide))
    model = build_model(
        data.sample.real_sky.detector, data.sky, selection, unused, priors, likelihood="table"
    )
    events = data.sample.real_sky.events
    posterior = BackgroundPosterior(model, model.mixture(events[selection.passes(events)]))
    centre, axes = posterior.laplace()
    theta = posterior.theta(centre + stream(0).standard_normal((2000, centre.size)) @ axes.T)
    for name in ("atmospheric_tilt", "energy_scale"):
        draws = shared_quantities(model, theta)[name]
        print(f"{name}: {draws.mean():.3f} ± {draws.std():.3f}")


def run() -> list[dict]:
    query = FitQuery(data=fourteen_years(), seasons=("IC40",), background="model")
    data, rng = analysis_of(query), stream(0, "real background")
    print_systematics(data)
    ra, sin_dec = rng.uniform(0, 2 * np.pi, POSITIONS), rng.uniform(0, 0.99, POSITIONS)
    sources = [Source("empty", a, math.asin(b)) for a, b in zip(ra, sin_dec, strict=True)]
    found, seconds = timed(
        lambda: pd.DataFrame([p_values(data, source, rng) for source in sources])
    )
    return [
        row(
            f"ic40_model_{name}",
            seconds,
            f"uniform (KS p {p:.3f}; {(own < 0.05).sum()} of {own.size} below 0.05)",
            p > 0.01,
        )
        for name, own in found.items()
        for p in [kstest(own, "uniform").pvalue]
    ]
