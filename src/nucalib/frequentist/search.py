"""A search of a fixed list of events for one source or one stack: its fit and its scrambles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.background.cross_fit import CrossFit
from nucalib.detector.background.estimate import EventCensus
from nucalib.detector.cleaning import listed_cut
from nucalib.detector.likelihood.choice import Likelihood, LikelihoodName, likelihood_of
from nucalib.frequentist.background import Background
from nucalib.frequentist.likelihood import LikelihoodRatio, Pairs, joined
from nucalib.frequentist.signal import SignalModel, signal_model
from nucalib.frequentist.spectra import SpectrumFamily, spectrum_family
from nucalib.simulate.scramble import Band, RaScrambler, within
from nucalib.sky import Region, Source
from nucalib.sky.footprint import Footprint, NoExposure

WHOLE_SKY = Selection(Region.north_of(-np.pi / 2))
# How far a source may lie beyond the last event, as one near a pole does by chance.
_MARGIN = np.radians(3)


@dataclass(frozen=True, eq=False)
class Sample:
    """Events with their background. Scrambles need a selection that spans its whole footprint.

    If the background is estimated from these events, `census` holds their histograms.
    """

    detector: Detector
    events: Events
    background: Background
    selection: Selection = WHOLE_SKY
    census: EventCensus | None = None

    @classmethod
    def from_data(
        cls,
        detector: Detector,
        events: Events,
        likelihood: LikelihoodName = "table",
        census: EventCensus | None = None,
    ) -> Self:
        """Return the sample whose background is estimated from its own events.

        The events are put in order of declination, which keeps those of a band close in memory.
        """
        events = events[np.argsort(events.dec, kind="stable")]
        census = census or EventCensus.of(detector, events)
        selection = replace(WHOLE_SKY, log_energy_min=listed_cut(events)).within(census.footprint)
        return cls(detector, events, census.estimate(likelihood), selection, census)

    @property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.detector, self.background.likelihood)

    @property
    def footprint(self) -> Footprint:
        return self.selection.region.within

    @cached_property
    def scrambler(self) -> RaScrambler:
        return RaScrambler(self.footprint, self.events.dec)

    @cached_property
    def cross_fit(self) -> CrossFit:
        assert self.census is not None
        return CrossFit.of(self.census, self.events)

    @cached_property
    def season_sizes(self) -> IntArray:
        """The number of events in each season."""
        return np.bincount(self.events.season, minlength=len(self.detector.seasons))

    def take(self, rows: IntArray, ra: FloatArray) -> tuple[Events, FloatArray]:
        """Return the events at `rows` with new right ascensions, and their background densities."""
        season, mjd, log_energy, ang_err, dec, density = self._packed.take(rows, axis=0).T.copy()
        return Events(season.astype(np.intp), mjd, log_energy, ang_err, ra, dec), density

    @cached_property
    def _packed(self) -> FloatArray:
        """An event's values side by side: a trial's time goes mostly on fetching them."""
        e = self.events
        columns = e.season, e.mjd, e.log_energy_reco, e.ang_err, e.dec, self.background.density(e)
        return np.column_stack(columns)

    def band(self, dec: float) -> Band:
        """Return the events that a scramble can bring within the search radius of `dec`."""
        return Band.of(self.events, self._search_radius, dec)

    @cached_property
    def _search_radius(self) -> FloatArray:
        return np.minimum(self.likelihood.search_radius(self.events.ang_err), np.pi)

    def search(
        self,
        sources: Source | Sequence[Source],
        weights: FloatArray | None = None,
        spectra: SpectrumFamily | None = None,
    ) -> "Search":
        """Return the search for a source, or for a stack whose fluxes follow `weights`.

        By default it fits power laws with 1 ≤ γ ≤ 4.
        """
        stack = [sources] if isinstance(sources, Source) else sources
        spectra = spectra or spectrum_family(self.detector.log_energy_edges)
        signal = signal_model(self.likelihood, self.selection, spectra, stack, weights)
        bands = tuple(self.band(source.dec) for source in stack)
        for source, band in zip(stack, bands, strict=True):
            self.require_events_near(source, band)
        return Search(self, signal, bands)

    def require_events_near(self, source: Source, band: Band | None = None) -> None:
        """Raise `NoExposure` for a source outside the events' sky, or with an empty `band`."""
        self.footprint.require(source.name, source.ra, source.dec)
        south, north = self._dec_range
        if not south - _MARGIN < source.dec < north + _MARGIN or (band and not band.rows.size):
            raise NoExposure(f"The data hold no events at the declination of {source.name}.")

    @cached_property
    def _dec_range(self) -> tuple[float, float]:
        return self.events.dec.min(), self.events.dec.max()


@dataclass(frozen=True, eq=False)
class Search:
    """The likelihood ratio for one source or stack, on the observed sky and on scrambles.

    It depends on the sources' declinations, so a source at another needs a new search.
    """

    sample: Sample
    signal: SignalModel
    bands: tuple[Band, ...]

    def observed(self) -> LikelihoodRatio:
        """Return the likelihood ratio of the observed sky."""
        return LikelihoodRatio(self.signal, self.pairs(None), self.sample.season_sizes)

    def scrambled(self, key: np.uint64) -> LikelihoodRatio:
        """Return the likelihood ratio of the sky `simulate.scramble.scrambled(events, key)`."""
        return LikelihoodRatio(self.signal, self.pairs(key), self.sample.season_sizes)

    def background_ts(self, keys: NDArray[np.uint64]) -> FloatArray:
        """Return the best fit's TS in the scramble of each key."""
        return np.array([self.scrambled(key).best.ts for key in keys])

    def pairs(self, key: np.uint64 | None) -> Pairs:
        """Return the events near each source in one scramble, or with no key in the real sky."""
        parts, sample = [], self.sample
        for number, band in enumerate(self.bands):
            ra = sample.events.ra[band.rows] if key is None else sample.scrambler(key, band.rows)
            near = np.flatnonzero(within(ra, self.signal.sources[number].ra, band.half_width))
            rows = band.rows[near]
            events, density = self.sample.take(rows, ra[near])
            row, weight = self.signal.terms(number, events, self.signal.offsets(number, events))
            weight /= density[:, None]
            parts.append(Pairs(rows, events.season, row, weight))
        return joined(parts)

    def at_ra(self, ra: float) -> Self:
        """Return the search for a single source, moved to a right ascension in radians."""
        sample, signal, moved = self.sample, self.signal, (replace(self.signal.sources[0], ra=ra),)
        if sample.footprint.cuts_ra:  # another share of its events lies inside
            signal = signal_model(sample.likelihood, sample.selection, signal.spectra, moved)
        return replace(self, signal=replace(signal, sources=moved))
