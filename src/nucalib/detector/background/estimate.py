"""The background's density in declination, Ê and AngErr, estimated from the events themselves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.special import rel_entr

from nucalib.arrays import BoolArray, FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.background.ang_err import DEC_EDGES, AngErrBackground, ang_err_histogram
from nucalib.detector.background.energy_bands import (
    FEWEST_IN_BAND,
    energy_correction,
    energy_histogram,
    energy_tables,
    split_bands,
    usual_edges,
)
from nucalib.detector.background.peaks import PeakMask
from nucalib.detector.background.ring_density import Rings
from nucalib.detector.background.small_fields import Prediction
from nucalib.detector.cleaning import listed_cut
from nucalib.detector.energy_resolution import RECO_EDGES, reco_bin
from nucalib.detector.events import Events
from nucalib.detector.footprints import covered_sky
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.detector.likelihood.folding import Selection, region_strips
from nucalib.detector.seasons import Detector
from nucalib.errors import InputError
from nucalib.sky import Region
from nucalib.sky.footprint import Footprint

# If more of a ring would be hidden, the rest is too little to stand for it, and none of it is.
_MOST_HIDDEN = 0.5
# Seasons are compared in cells between quantiles of declination and of energy. One leaves its pool
# if its deviance is beyond chance (10⁻⁹ for 80 cells), and it is off by some 20% in a typical cell.
_POOL_CELLS, _POOL_DEVIANCE, _POOL_DEVIANCE_PER_EVENT = (20, 4), 180, 0.04
# In a cut-out, a band takes at least this solid angle, of which a source then fills only a little.
_LEAST_BAND = 60 * np.radians(1) ** 2
# In a narrow cut-out the response gives most of the shape, so these few events can give the rest.
_FEWEST_IN_NARROW = 5


class Shape(Protocol):
    """The background's distribution in δ, Ê and AngErr, for seasons that are pooled."""

    def density(self, events: Events, likelihood: LikelihoodName) -> FloatArray:
        """Return the density per sr and unit log Ê; for `table`, times P(AngErr | Ê, δ)."""

    def fraction(self, selection: Selection) -> float:
        """Return the fraction of all background events that pass a selection."""


@dataclass(frozen=True, eq=False)
class BackgroundShape:
    """A probability per steradian in each of the `rings`, times one per unit log Ê in each band.

    `band_edges` are in sin δ. `energy` and `share_above` are those of `energy_tables`, and
    `ang_err_counts` those of `ang_err_histogram`, unless there is a `known_ang_err`.
    """

    rings: Rings
    spatial: FloatArray
    band_edges: FloatArray
    energy: FloatArray
    share_above: FloatArray
    ang_err_counts: FloatArray
    known_ang_err: AngErrBackground | None = None

    @cached_property
    def ang_err(self) -> AngErrBackground:
        """P(AngErr | Ê, δ), which is fitted to the counts on first use unless it is known."""
        return self.known_ang_err or AngErrBackground.fitted(self.ang_err_counts)

    def corrected(self) -> Self:
        """Return the shape with the `energy_correction`, in bands that follow its rings."""
        inner = np.clip(np.sin(DEC_EDGES), *self.band_edges[[0, -1]])
        edges = np.union1d(self.band_edges, inner)
        dec, band = np.arcsin(midpoints(edges)), bin_index(self.band_edges, midpoints(edges))
        ring, counts = bin_index(DEC_EDGES, dec), self.ang_err_counts.sum(axis=2)
        shares, beyond = -np.diff(self.share_above[band]), self.share_above[band, -1:]
        expected = np.zeros(counts.shape)
        events = np.diff(edges) * (self.spatial * self.rings.covered)[self.rings.index(dec)]
        np.add.at(
            expected,
            ring,
            events[:, None] * shares.reshape(dec.size, counts.shape[1], -1).sum(axis=2),
        )
        factor = energy_correction(counts, expected)[ring]
        above = np.hstack([shares * factor, beyond])[:, ::-1].cumsum(axis=1)[:, ::-1]
        energy = self.energy[band] * factor / above[:, :1]
        return replace(self, band_edges=edges, energy=energy, share_above=above / above[:, :1])

    def density(self, events: Events, likelihood: LikelihoodName) -> FloatArray:
        """Return `Shape.density`. An event beyond the rings gets that of the nearest ring."""
        band = bin_index(self.band_edges, np.sin(events.dec))
        density = self.energy[band, reco_bin(events.log_energy_reco)]
        if likelihood == "table":
            density *= self.ang_err.probability(events)
        return np.asarray(self.spatial[self.rings.index(events.dec)] * density)

    def fraction(self, selection: Selection) -> float:
        """Return the fraction of events that pass a selection; none lie beyond the rings."""
        edges = self.rings.edges
        breaks = np.append(edges, np.arcsin(self.band_edges))
        dec, solid_angle = region_strips(selection.within(self.rings.footprint).region, breaks)
        spatial = self.spatial[self.rings.index(dec)] * ((dec > edges[0]) & (dec < edges[-1]))
        cut = selection.log_energy_min
        passing = np.array([np.interp(cut, RECO_EDGES, above) for above in self.share_above])
        return float((solid_angle * spatial) @ passing[bin_index(self.band_edges, np.sin(dec))])


@dataclass(frozen=True, eq=False)
class DataBackground:
    """Each season's shape, and its expected `counts` over the whole footprint.

    For the `likelihood` table, densities include the probability of each event's bin of AngErr.
    """

    shapes: tuple[Shape, ...]
    counts: FloatArray
    likelihood: LikelihoodName

    def density(self, events: Events) -> FloatArray:
        """Return each event's probability density per sr and unit log Ê, within its season."""
        density = np.empty(len(events))
        for shape in dict.fromkeys(self.shapes):
            own = np.flatnonzero(np.array([s is shape for s in self.shapes])[events.season])
            density[own] = shape.density(events[own], self.likelihood)
        return density

    def rate(self, events: Events) -> FloatArray:
        """Return the expected events per sr and unit log Ê at each event, in its season."""
        return np.asarray(self.density(events) * self.counts[events.season])

    def expected(self, selection: Selection) -> FloatArray:
        """Return each season's expected number of events in a selection."""
        fractions = {shape: shape.fraction(selection) for shape in set(self.shapes)}
        return np.asarray(self.counts * [fractions[shape] for shape in self.shapes])


@dataclass(frozen=True, eq=False)
class PoolHistograms:
    """The events of pooled seasons, counted `in_rings`, `in_bands` of sin δ by Ê, and by AngErr.

    In a narrow footprint, Ê and AngErr start from a `prediction`.
    """

    rings: Rings
    in_rings: FloatArray
    band_edges: FloatArray
    in_bands: FloatArray
    by_ang_err: FloatArray
    prediction: Prediction | None = None

    @classmethod
    def of(cls, season: str, events: Events, peaks: PeakMask, footprint: Footprint) -> Self:
        """Return the histograms of events that are sorted by declination.

        Events near `peaks` don't affect where the knots and bands lie, or the estimate would follow
        a bright source's own declination. In a narrow footprint any source could draw knots and
        bands to itself, so it gets no more bands, and knots only far apart.
        """
        sin_dec, log_energy = np.sin(events.dec), events.log_energy_reco
        is_narrow = _is_narrow(footprint)
        fewest = _FEWEST_IN_NARROW if is_narrow else FEWEST_IN_BAND
        if len(events) < fewest or np.ptp(sin_dec) == 0:
            raise InputError(
                f"{season} has {len(events)} events to estimate its background from; it needs at "
                f"least {fewest}, spread in declination. --seasons can leave it out."
            )
        in_band = len(events) * _LEAST_BAND / footprint.solid_angle if footprint.cuts_ra else 0
        inner = usual_edges(season, sin_dec[~peaks.masked], max(in_band, FEWEST_IN_BAND))
        rings = Rings.spanning(events.dec, inner, footprint)
        edges = rings.band_edges
        if is_narrow:
            rings = rings.evenly_refined(rings.count(events.dec), _LEAST_BAND)
        else:
            masked = peaks.share_at(midpoints(rings.edges)) / rings.covered
            seen, kept = _unhidden(rings, masked, events.dec)
            kept |= ~peaks.masked
            rings = rings.refined(rings.count(events.dec[kept]), seen)
            edges = split_bands(edges, sin_dec[kept], log_energy[kept])
        in_bands = energy_histogram(edges, sin_dec, log_energy)
        return cls(rings, rings.count(events.dec), edges, in_bands, ang_err_histogram(events))

    def without(self, events: Events, weights: FloatArray | None = None) -> Self:
        """Return the counts less these weighted events, on the same rings and bands."""
        sin_dec, log_energy = np.sin(events.dec), events.log_energy_reco
        in_bands = self.in_bands - energy_histogram(self.band_edges, sin_dec, log_energy, weights)
        in_rings = self.in_rings - self.rings.count(events.dec, weights)
        by_ang_err = self.by_ang_err - ang_err_histogram(events, weights)
        return replace(
            self,
            in_rings=in_rings.clip(0),
            in_bands=in_bands.clip(0),
            by_ang_err=by_ang_err.clip(0),
        )

    def estimate(
        self, likelihood: LikelihoodName, hidden: tuple[Region, Events] | None
    ) -> tuple[BackgroundShape, float]:
        """Return the background's shape, and its expected events over the whole footprint."""
        rings, counted, seen = self.rings, self, np.ones(self.rings.size)
        if hidden is not None:
            region, inside = hidden
            seen, kept = _unhidden(rings, _share_inside(region, rings), inside.dec)
            counted = self.without(inside[~kept])
        density = rings.density(counted.in_rings, seen)
        total = float(density @ rings.solid_angle)
        spatial, counts = density / total, counted.by_ang_err
        if self.prediction is not None:
            edges = self.prediction.band_edges
            energy, above, ang_err = self.prediction.corrected(counts)
            return BackgroundShape(rings, spatial, edges, energy, above, counts, ang_err), total
        energy, above = energy_tables(counted.in_bands)
        shape = BackgroundShape(rings, spatial, self.band_edges, energy, above, counts)
        return shape.corrected() if likelihood == "table" else shape, total


@dataclass(frozen=True, eq=False)
class EventCensus:
    """Histograms of the events, pooled over the seasons that share a response and a distribution.

    `pool` gives each season's place in `histograms`.
    """

    pool: IntArray
    histograms: tuple[PoolHistograms, ...]
    season_sizes: FloatArray

    @classmethod
    def of(cls, detector: Detector, events: Events) -> Self:
        """Return the events' histograms, on bins that are as fine as their structure needs.

        Raises `InputError` if the events fill no footprint, or a pool has too few.
        """
        if not len(events):
            raise InputError("There are no events to estimate the background from.")
        events = events[np.argsort(events.dec)]
        peaks = PeakMask.of(events)
        footprint = covered_sky(detector, events, peaks)
        if _is_narrow(footprint):  # the whole of it stands out from its empty surroundings
            peaks = PeakMask.none(len(events))
        pool, histograms = _pools(detector, events[~peaks.masked]), []
        for number in range(pool.max() + 1):
            season = detector.seasons[np.flatnonzero(pool == number)[-1]]
            own = np.flatnonzero(pool[events.season] == number)
            counted = PoolHistograms.of(season.name, events[own], peaks.of_rows(own), footprint)
            if _is_narrow(footprint):
                prediction = Prediction.of(season, detector.site, footprint, listed_cut(events))
                counted = replace(counted, prediction=prediction)
            histograms.append(counted)
        sizes = np.bincount(events.season, minlength=pool.size).astype(float)
        return cls(pool, tuple(histograms), sizes)

    def without(self, events: Events, weights: FloatArray) -> Self:
        """Return the counts less these `events`, each taken away with its weight in [0, 1].

        With each event's probability of coming from a source, what is left is the background.
        """
        histograms = []
        for number, counted in enumerate(self.histograms):
            own = self.pool[events.season] == number
            histograms.append(counted.without(events[own], weights[own]))
        sizes = self.season_sizes - np.bincount(events.season, weights, self.pool.size)
        return replace(self, histograms=tuple(histograms), season_sizes=sizes)

    def estimate(
        self, likelihood: LikelihoodName, hidden: tuple[Region, Events] | None = None
    ) -> DataBackground:
        """Return the background: the events' density, averaged over right ascension.

        `hidden` is a region to leave out of that average, with the events in it. A ring of
        declination that lies mostly in the region, as about a pole, is kept whole. With no region,
        every scramble has the same estimate, which makes p-values from scrambles exact.
        """
        shapes, counts = [], np.zeros(self.pool.size)
        for number, counted in enumerate(self.histograms):
            pooled = self.pool == number
            own = None
            if hidden is not None:
                region, inside = hidden
                own = region, inside[pooled[inside.season]]
            shape, total = counted.estimate(likelihood, own)
            shapes.append(shape)
            counts[pooled] = total * self.season_sizes[pooled] / self.season_sizes[pooled].sum()
        return DataBackground(tuple(shapes[number] for number in self.pool), counts, likelihood)

    @property
    def footprint(self) -> Footprint:
        """The part of the sky that the events cover."""
        return self.histograms[0].rings.footprint

    @property
    def dec_range(self) -> tuple[float, float]:
        """The declinations, in radians, between which any season has events.

        It reaches a pole if the events stop short of it only by chance.
        """
        ends = np.array([counted.rings.edges[[0, -1]] for counted in self.histograms])
        return float(ends.min()), float(ends.max())


def _is_narrow(footprint: Footprint) -> bool:
    """Return whether a source anywhere in the footprint would be much of its own background."""
    return bool(footprint.has_short_ring(footprint.strip_edges).all())


def _share_inside(region: Region, rings: Rings) -> FloatArray:
    """Return the fraction of each ring that lies in a region."""
    dec, (south, north) = midpoints(rings.edges), region.dec_range
    near, share = (dec > south) & (dec < north), np.zeros(rings.size)
    share[near] = region.ring_coverage(0.0, np.pi / 2, np.pi / 2 - dec[near])
    return share / rings.covered


def _unhidden(rings: Rings, hidden: FloatArray, dec: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Return each ring's unhidden fraction, and whether each `dec` is in a ring kept whole."""
    whole = hidden > _MOST_HIDDEN
    return np.where(whole, 1.0, 1 - hidden), whole[rings.index(dec)]


def _pools(detector: Detector, events: Events) -> IntArray:
    """Number the seasons by their responses, but set apart any whose events were cut otherwise."""
    pool = detector.response_of_season.copy()
    for number in np.flatnonzero(np.bincount(pool) > 1):
        while (odd := _odd_season(events[pool[events.season] == number])) is not None:
            pool[odd] = pool.size + odd
    return np.unique(pool, return_inverse=True)[1]


def _odd_season(events: Events) -> int | None:
    """Return the season that differs most from the rest in δ and Ê, or None if none differs."""
    if not len(events):
        return None
    cell = events.season
    for values, bins in zip((events.dec, events.log_energy_reco), _POOL_CELLS, strict=True):
        cell = cell * bins + bin_index(np.quantile(values, np.linspace(0, 1, bins + 1)), values)
    cells = int(np.prod(_POOL_CELLS))
    counts = np.bincount(cell, minlength=(events.season.max() + 1) * cells).reshape(-1, cells)
    sizes = counts.sum(axis=1)
    deviance = 2 * rel_entr(counts, np.outer(sizes, counts.sum(axis=0)) / len(events)).sum(axis=1)
    excess = np.where(deviance > _POOL_DEVIANCE, deviance / np.maximum(sizes, 1), 0)
    return int(excess.argmax()) if excess.max() > _POOL_DEVIANCE_PER_EVENT else None
