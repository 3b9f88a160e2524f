"""The likelihood and the prior as tables, which is how the compiled kernels read them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import spline_filter1d

from nucalib.arrays import FloatArray
from nucalib.config.tracks import Medium, TracksConfig
from nucalib.tracks.light import bundle_jitter, delay_per_metre, first_photon_density, hit_chance
from nucalib.tracks.prior import COSINES, ZenithPrior

# A module's row is its nearest count of photons here. Row 0 is for modules with no triggered hit.
ROW_PHOTONS = np.array([1.0, 1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 28, 40])

# Nodes are even in d / (d + scale) and in t / (|t| + scale), so the tables reach to infinity.
DISTANCE_NODES, TIME_NODES = 48, 256
DISTANCE_SCALE = 60.0

# The search follows a track through ever sharper likelihoods, with these jitters in ns.
SEARCH_JITTERS = (80.0, 25.0, 8.0)

SINGLE = 0


class LightModel(NamedTuple):
    """`splines[layer, row, distance, time]` is ln(1 + light / noise) of one module.

    The layers are the hypotheses (the single muon, then each bundle) and then the search's
    blurred likelihoods. `log_prior[layer, cos zenith]` is per steradian.
    """

    splines: NDArray[np.float32]
    log_prior: FloatArray
    hypotheses: int
    delay_per_metre: float
    time_scale: float
    reach: float
    starts: int


Model = LightModel  # Numba can't open the caches of earlier versions without this name.


def row_photons(settings: TracksConfig) -> FloatArray:
    return ROW_PHOTONS if settings.likelihood == "first_of_n" else np.ones_like(ROW_PHOTONS)


def hypothesis_jitters(settings: TracksConfig, medium: Medium) -> list[float]:
    first_of_n = settings.likelihood == "first_of_n"
    jitter = medium.jitter_first_of_n if first_of_n else medium.jitter_first_hit
    return [jitter, *(bundle_jitter(medium, jitter, bundle.spread) for bundle in medium.bundles)]


def hypothesis_rates(medium: Medium, prior: ZenithPrior) -> FloatArray:
    """Rate [hypothesis, cos zenith] per steradian. Only atmospheric muons come in bundles."""
    bundles = [bundle.share * prior.muons for bundle in medium.bundles]
    return np.array([prior.muons + prior.neutrinos - sum(bundles), *bundles])


def noise_floors(medium: Medium, photons: FloatArray) -> FloatArray:
    """Noise density per ns for each row. Noise seldom gives one module many photons."""
    floors = medium.noise_floor / photons**1.5
    floors[0] *= medium.untriggered_noise_factor
    return floors


def build_model(settings: TracksConfig, medium: Medium, prior: ZenithPrior) -> LightModel:
    jitters, photons = hypothesis_jitters(settings, medium), row_photons(settings)
    time_scale = 8 * jitters[SINGLE] + medium.late_delay / 4
    # One node lies beyond each end, for the spline's three taps.
    across = np.abs(np.arange(-1, DISTANCE_NODES - 1) / (DISTANCE_NODES - 3)).clip(max=0.999)
    later = (np.arange(-1, TIME_NODES - 1) / (TIME_NODES - 3) * 2 - 1).clip(-0.9999, 0.9999)
    distances = DISTANCE_SCALE * across / (1 - across)
    times = time_scale * later / (1 - np.abs(later))

    chance = hit_chance(medium, distances)[:, None] / noise_floors(medium, photons)[:, None, None]
    light = [first_photon_density(medium, jitter, photons, distances, times) for jitter in jitters]
    for jitter in SEARCH_JITTERS:
        # Blurring lowers the peak, which must stay above the noise.
        light.append(10 * first_photon_density(medium, jitter, photons**0.5, distances, times))
    splines = np.log1p(chance * np.array(light))
    for axis in (2, 3):
        splines = spline_filter1d(splines, order=2, axis=axis, mode="mirror")

    total = np.broadcast_to(prior.muons + prior.neutrinos, (len(SEARCH_JITTERS), COSINES.size))
    rates = np.vstack([hypothesis_rates(medium, prior), total])
    return LightModel(
        splines.astype(np.float32),
        np.log(rates.clip(1e-100)),
        len(jitters),
        delay_per_metre(medium),
        time_scale,
        medium.reach,
        settings.starts,
    )
