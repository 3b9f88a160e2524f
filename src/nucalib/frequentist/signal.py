"""What a source, or a weighted stack of sources, is expected to give under each spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from nucalib.arrays import FloatArray, Floats, IntArray
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.angular_resolution import rayleigh_density
from nucalib.detector.energy_resolution import RECO_EDGES, reco_bin
from nucalib.detector.folding import source_exposure
from nucalib.errors import InputError
from nucalib.frequentist.spectra import SpectrumFamily
from nucalib.sky import Source
from nucalib.sky.angles import separation

# Beyond this many AngErr lie 4 × 10⁻⁶ of a source's events; the fit takes them for background.
REACH_IN_ANG_ERR = 5.0
MAX_STACKED = 1000
_RECO_BINS = RECO_EDGES.size - 1


class NoExposure(InputError):
    """The data can say nothing of a direction."""


@dataclass(frozen=True, eq=False)
class SignalModel:
    """The signal's density, split into a factor of each event and a table over the spectra.

    `table[node, row]` is the probability per unit log Ê that a signal event has the source,
    response and Ê of that row. `exposure[source, season, cell]` is in cm² s, times the source's
    share of the flux. `events_per_flux[node]` are expected at unit normalisation, and
    `season_fractions[node, season]` of them in each season.
    """

    sources: tuple[Source, ...]
    spectra: SpectrumFamily
    exposure: FloatArray
    events_per_flux: FloatArray
    season_fractions: FloatArray
    table: NDArray[np.float32]
    response_of_season: IntArray
    share_of_response: FloatArray

    def factors(self, source: int, events: Events) -> tuple[IntArray, FloatArray]:
        """Each event's row of `table`, and the density per steradian that multiplies it."""
        centre = self.sources[source]
        offset = separation(centre.ra, centre.dec, events.ra, events.dec)
        spatial = rayleigh_density(offset, events.ang_err)
        spatial *= offset < REACH_IN_ANG_ERR * events.ang_err
        first = source * (self.table.shape[1] // len(self.sources))
        row = self.response_of_season[events.season] * _RECO_BINS + reco_bin(events.log_energy_reco)
        return first + row, spatial * self.share_of_response[events.season]

    def peak_factors(self, events: Events) -> tuple[IntArray, FloatArray]:
        """The `factors` that the events would have right at the first source."""
        centre, ones = self.sources[0], np.ones(len(events))
        return self.factors(0, replace(events, ra=centre.ra * ones, dec=centre.dec * ones))

    def flux(self, ns: Floats, gamma: Floats) -> FloatArray:
        """The normalisation at which the spectrum of this γ gives `ns` events, over all sources."""
        if self.spectra.values.size == 1:
            return np.asarray(ns / self.events_per_flux[0])
        return np.asarray(ns * np.exp(-self._log_events(gamma)))

    @cached_property
    def _log_events(self) -> CubicSpline:
        return CubicSpline(self.spectra.values, np.log(self.events_per_flux))


def signal_model(
    detector: Detector,
    selection: Selection,
    spectra: SpectrumFamily,
    sources: Sequence[Source],
    weights: FloatArray | None = None,
) -> SignalModel:
    """`weights` are the sources' relative fluxes at Earth, equal by default."""
    require_stackable(len(sources))
    for source in sources:
        _check_direction(source)
    shares = _flux_shares(weights, len(sources))
    responses = list(dict.fromkeys(season.response for season in detector.seasons))
    response_of = np.array([responses.index(season.response) for season in detector.seasons])
    livetimes = np.array([season.livetime for season in detector.seasons])
    pooled = np.bincount(response_of, livetimes)
    examples = [detector.seasons[n] for n in np.unique(response_of, return_index=True)[1]]
    areas = np.array(
        [
            [source_exposure(Detector((s,)), selection, source) / s.livetime for s in examples]
            for source in sources
        ]
    )
    exposure = shares[:, None, None] * areas[:, response_of] * livetimes[:, None]
    expected = spectra.cell_flux @ exposure.sum(axis=(0, 1))
    if not (expected > 0).all():
        raise NoExposure(
            f"The detector has no effective area towards {sources[0].name} at this spectrum's "
            "energies; leave that source out."
        )
    flux_per_event = spectra.cell_flux / expected[:, None]
    table = np.empty((expected.size, len(sources), len(responses), _RECO_BINS), np.float32)
    for k, source in enumerate(sources):
        for r, response in enumerate(responses):
            detected = flux_per_event * response.area.at(np.sin(source.dec)) * pooled[r] * shares[k]
            table[:, k, r] = (
                detected @ response.energy_density[response.smearing.band(source.dec)].T
            )
    return SignalModel(
        tuple(sources),
        spectra,
        exposure,
        expected,
        flux_per_event @ exposure.sum(axis=0).T,
        table.reshape(expected.size, -1),
        response_of,
        livetimes / pooled[response_of],
    )


def require_stackable(count: int) -> None:
    if not 1 <= count <= MAX_STACKED:
        raise InputError(f"A stack holds 1 to {MAX_STACKED:,} sources, not {count:,}.")


def _check_direction(source: Source) -> None:
    if not (abs(source.dec) <= np.pi / 2 and abs(source.ra) <= 2 * np.pi):
        raise InputError(
            f"{source.name} has ra {source.ra:g} and dec {source.dec:g}, which is no direction in "
            "radians; convert degrees with numpy.radians."
        )


def _flux_shares(weights: FloatArray | None, count: int) -> FloatArray:
    weights = np.ones(count) if weights is None else np.asarray(weights, float)
    usable = np.isfinite(weights).all() and (weights >= 0).all() and weights.any()
    if weights.shape != (count,) or not usable:
        raise InputError("A stack needs a weight for each source: none negative, and not all zero.")
    return np.asarray(weights / weights.sum())
