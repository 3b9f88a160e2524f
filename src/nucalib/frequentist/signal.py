"""What a source, or a weighted stack of sources, is expected to give under each spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from nucalib.arrays import FloatArray, Floats, IntArray
from nucalib.detector import Events, Selection
from nucalib.detector.likelihood.choice import Likelihood
from nucalib.errors import InputError
from nucalib.frequentist.spectra import SpectrumFamily
from nucalib.sky import Source
from nucalib.sky.angles import separation
from nucalib.sky.footprint import NoExposure

MAX_STACKED = 1000


@dataclass(frozen=True, eq=False)
class SignalModel:
    """The density of one signal event, split into each event's `terms` and a table of spectra.

    `table[node, row, k]` is the likelihood's, for one expected event; each source has its own rows.
    `exposure[source, season, cell]` is in cm² s, times the source's share of the flux.
    `events_per_flux[node]` are expected at unit normalisation. `season_fractions[node, season]` of
    them lie in each season, and `near_fractions` also within the likelihood's `search_radius`.
    """

    likelihood: Likelihood
    sources: tuple[Source, ...]
    spectra: SpectrumFamily
    exposure: FloatArray
    events_per_flux: FloatArray
    season_fractions: FloatArray
    near_fractions: FloatArray
    table: NDArray[np.float32]

    def offsets(self, source: int, events: Events) -> FloatArray:
        """Return the events' angles to one of the sources, in radians."""
        centre = self.sources[source]
        return separation(centre.ra, centre.dec, events.ra, events.dec)

    def terms(self, source: int, events: Events, offset: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return each event's row of `table`, and the weights [event, k] that multiply it."""
        row, weight = self.likelihood.source_terms(events, self.sources[source], offset)
        return row + source * (self.table.shape[1] // len(self.sources)), weight

    def flux(self, ns: Floats, gamma: Floats) -> FloatArray:
        """Return the normalisation at which the index γ gives `ns` events, over all sources.

        For the spectra of `spectrum_family`, that is dN/dE at 1 TeV in /GeV/cm²/s.
        """
        if self.spectra.values.size == 1:
            return np.asarray(ns / self.events_per_flux[0])
        return np.asarray(ns * np.exp(-self._log_events(gamma)))

    @cached_property
    def _log_events(self) -> CubicSpline:
        return CubicSpline(self.spectra.values, np.log(self.events_per_flux))


def signal_model(
    likelihood: Likelihood,
    selection: Selection,
    spectra: SpectrumFamily,
    sources: Sequence[Source],
    weights: FloatArray | None = None,
) -> SignalModel:
    """Return the expected counts and event densities of a source or stack, for each spectrum.

    `weights` are the sources' relative fluxes at Earth, equal by default. Raises `NoExposure` if a
    spectrum gives no events.
    """
    require_stackable(len(sources))
    for source in sources:
        _check_direction(source)
    shares, detector = _flux_shares(weights, len(sources)), likelihood.detector
    areas = np.stack([likelihood.source_areas(selection, source) for source in sources], axis=1)
    by_season = areas[:, :, detector.response_of_season] * detector.livetimes[:, None]
    exposure, near_exposure = shares[:, None, None] * by_season
    expected = spectra.cell_flux @ exposure.sum(axis=(0, 1))
    if not (expected > 0).all():
        raise NoExposure(
            f"The detector has no effective area towards {sources[0].name} at this spectrum's "
            "energies; leave that source out."
        )
    flux_per_event = spectra.cell_flux / expected[:, None]
    tables = [
        likelihood.spectrum_table(source, share * flux_per_event).astype(np.float32)
        for source, share in zip(sources, shares, strict=True)
    ]
    return SignalModel(
        likelihood=likelihood,
        sources=tuple(sources),
        spectra=spectra,
        exposure=exposure,
        events_per_flux=expected,
        season_fractions=flux_per_event @ exposure.sum(axis=0).T,
        near_fractions=flux_per_event @ near_exposure.sum(axis=0).T,
        table=np.concatenate(tables, axis=1),
    )


def require_stackable(count: int) -> None:
    """Raise `InputError` unless a stack can hold so many sources."""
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
