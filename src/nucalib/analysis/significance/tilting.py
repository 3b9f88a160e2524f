"""Scrambles that are tilted towards a source, and their exact weights.

A scramble puts each event at a uniform angle about an axis: the Earth's, or a neighbour's. Tilting
multiplies that distribution by 1 + n g, where g is roughly the event's signal over background for
one signal event. As g falls off like exp((cos ψ − 1) / σ²) with the offset ψ, it is a von Mises
distribution along any circle. So the tilted sky's density over the scramble's is known:

    Π_i (1 + n g_i) / (1 + n ⟨g_i⟩).

In a cut-out, both distributions end at the footprint's edge. A g that is rough costs efficiency,
and never biases a weighted rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import i0e, logsumexp

from nucalib.analysis.neighbours.amplitudes import log_likelihoods
from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector import Events
from nucalib.detector.background.estimate import DataBackground
from nucalib.detector.events import Columns
from nucalib.detector.likelihood.choice import Likelihood, likelihood_of, summed_terms
from nucalib.frequentist import SpectrumFamily, signal_model, unit_flux
from nucalib.frequentist.search import WHOLE_SKY
from nucalib.simulate.null_skies import Keys, NeighbourEvents, NullSkies, Placed
from nucalib.simulate.real_sky import RealSky
from nucalib.sky import Source
from nucalib.sky.angles import bearing, displaced, separation
from nucalib.sky.footprint import Footprint

INDICES = np.array([1.0, 1.8, 2.4, 3.0, 4.0])
STRENGTHS = 2.0 ** np.arange(-1.5, 9.1, 0.5)
# σ in units of AngErr, a little wide since real offsets have tails; and where g ends, in σ.
_WIDTH, _TILT_CUT = 1.15, 5.0
# In AngErr: where g takes its height from the likelihood, which may peak above a Gaussian.
_TYPICAL_OFFSET = 0.8
# An event with less than this share of ⟨g⟩ under every spectrum is left untilted.
_LEAST_SHARE = 1e-6
# Points at which a circle about a neighbour is compared with a footprint.
_ANGLES = midpoints(np.linspace(-np.pi, np.pi, 1441))


@dataclass(frozen=True, eq=False)
class _Circles(Columns):
    """Circles on which events can pass a source, nearest to it at the position angle `towards`.

    `concentration` is the von Mises κ there, and `mean[circle, index]` the circle's part of ⟨g⟩.
    """

    row: IntArray
    axis_ra: FloatArray
    axis_dec: FloatArray
    radius: FloatArray
    towards: FloatArray
    concentration: FloatArray
    mean: FloatArray


@dataclass(frozen=True, eq=False)
class Target:
    """A source's g: `peak[event, index]` at no offset, for the real events at `rows`.

    `acceptance[index]` is the number of its events at a unit flux.
    """

    skies: NullSkies
    rows: IntArray
    peak: FloatArray
    circles: _Circles
    acceptance: FloatArray

    @classmethod
    def of(
        cls,
        sky: RealSky,
        background: DataBackground,
        source: Source,
        log_energy_min: float = 0.0,
        neighbours: NeighbourEvents | None = None,
    ) -> Self:
        """Return the g of a source, for the events above the cut that a scramble can bring near."""
        every = sky.events
        in_band = abs(every.dec - source.dec) < _radius(every.ang_err)
        in_band[neighbours.rows if neighbours else []] = True
        rows = np.flatnonzero(in_band & (every.log_energy_reco >= log_energy_min))
        events = every[rows]
        # Each event's chance to be turned about each neighbour; otherwise it is scrambled.
        hosted = np.zeros((rows.size, len(neighbours.sources) if neighbours else 0))
        axes = [(0.0, np.pi / 2)]
        if neighbours:
            hosted[np.searchsorted(rows, neighbours.rows)] = neighbours.probability
            axes += [(other.ra, other.dec) for other in neighbours.sources]
        free = 1 - hosted.sum(axis=1)
        chances = np.column_stack([free * sky.share[events.season], hosted])
        density, acceptance = _peak_density(
            likelihood_of(sky.detector, background.likelihood), source, events
        )
        peak = density * (free / background.rate(events))[:, None]
        circles = _Circles.concatenate(
            [
                _inside(sky.footprint, _circles(source, axis, rows, events, peak * chance[:, None]))
                for axis, chance in zip(axes, chances.T, strict=True)
            ]
        )
        telling = (circles.mean > _LEAST_SHARE * circles.mean.sum(axis=0)).any(axis=1)
        kept = np.isin(rows, circles.row[telling])
        circles = circles[np.isin(circles.row, rows[kept]) & circles.mean.any(axis=1)]
        skies = NullSkies(sky, [source], _radius, log_energy_min, neighbours)
        return cls(skies, rows[kept], peak[kept], circles, acceptance)

    def heights(self, keys: Keys, placed: Placed) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the trial, the row and g[event, index] of each tilted event near the source."""
        batch, (source,) = self.skies.draw(keys, placed), self.skies.sources
        own = np.flatnonzero(np.isin(batch.row, self.rows))
        events, row = batch.events[own], batch.row[own]
        offset = separation(source.ra, source.dec, events.ra, events.dec)
        fall = np.exp((np.cos(offset) - 1) / (_WIDTH * events.ang_err) ** 2)
        return batch.trial[own], row, self.peak[np.searchsorted(self.rows, row)] * fall[:, None]


@dataclass(frozen=True, eq=False)
class _Tilt:
    """A tilt towards one or more sources at once. `circles` are in order of their rows."""

    circles: _Circles
    footprint: Footprint

    @cached_property
    def firsts(self) -> IntArray:
        """Each event's first circle."""
        return np.unique(self.circles.row, return_index=True)[1]

    @cached_property
    def mean(self) -> FloatArray:
        """⟨g⟩ as [index, event]."""
        return np.ascontiguousarray(np.add.reduceat(self.circles.mean, self.firsts).T)

    @cached_property
    def log_normaliser(self) -> FloatArray:
        """Σ ln(1 + n ⟨g⟩) as [index, strength]."""
        return np.asarray(_log_products(self.mean, np.array([0, self.mean.shape[1]]))[0])

    def draw(self, rng: np.random.Generator, trial: int, index: int, strength: float) -> Placed:
        """An event is drawn from g itself with probability n ⟨g⟩ / (1 + n ⟨g⟩)."""
        odds = strength * self.mean[index]
        drawn = np.flatnonzero(rng.random(odds.size) * (1 + odds) < odds)
        chosen, left = self.firsts[drawn], rng.random(drawn.size) * self.mean[index, drawn]
        last = np.append(self.firsts[1:], len(self.circles))[drawn] - 1
        while (on := (left > (own := self.circles.mean[chosen, index])) & (chosen < last)).any():
            chosen, left = chosen + on, left - own * on
        circles = self.circles[chosen]

        def draw(k: IntArray) -> tuple[FloatArray, FloatArray]:
            angle = rng.vonmises(circles.towards[k], circles.concentration[k])
            return displaced(circles.axis_ra[k], circles.axis_dec[k], circles.radius[k], angle)

        ra, dec = self.footprint.drawn_inside(drawn.size, draw)
        return Placed(np.full(drawn.size, trial), circles.row, ra, dec)

    def log_ratios(self, trial: IntArray, heights: FloatArray, size: int) -> FloatArray:
        """ln of the tilted density over the scramble's, as [trial, index, strength]."""
        starts = np.searchsorted(trial, np.arange(size + 1))
        return np.asarray(_log_products(heights.T, starts) - self.log_normaliser)


@dataclass(frozen=True, eq=False)
class TiltedSkies:
    """Proposals for importance sampling, as [kind, index, strength].

    The first kind tilts towards one of the sources, picked at random. With several, the second
    tilts towards all: by their relative `fluxes`, or else with equal numbers of events.
    """

    targets: Sequence[Target]
    fluxes: FloatArray | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of kinds, spectral indices and strengths of the proposals."""
        return min(len(self.targets), 2), INDICES.size, STRENGTHS.size

    def draw(self, rng: np.random.Generator, proposals: IntArray) -> Placed:
        """Return the moved events of a trial for each of `proposals`: flat indices of `shape`."""
        parts = []
        for trial, (kind, index, n) in enumerate(
            np.transpose(np.unravel_index(proposals, self.shape))
        ):
            tilt = self._together if kind else self._alone[rng.integers(len(self._alone))]
            parts.append(tilt.draw(rng, trial, index, STRENGTHS[n]))
        return Placed.concatenate(parts)

    def log_ratios(self, keys: Keys, placed: Placed) -> FloatArray:
        """Return ln of each proposal's density over the scramble's, as [trial, proposal]."""
        near = [target.heights(keys, placed) for target in self.targets]
        alone = [
            tilt.log_ratios(trial, heights, keys.size)
            for tilt, (trial, _, heights) in zip(self._alone, near, strict=True)
        ]
        kinds = [logsumexp(alone, axis=0) - np.log(len(alone))]
        if len(self.targets) > 1:
            stride = len(self.targets[0].skies.sky.events)
            labels = np.concatenate([trial * stride + row for trial, row, _ in near])
            distinct, event = np.unique(labels, return_inverse=True)
            heights = np.zeros((distinct.size, INDICES.size))
            shared = [own * share for (*_, own), share in zip(near, self._shares, strict=True)]
            np.add.at(heights, event, np.concatenate(shared))
            kinds.append(self._together.log_ratios(distinct // stride, heights, keys.size))
        return np.stack(kinds, axis=1).reshape(keys.size, -1)

    @cached_property
    def _shares(self) -> FloatArray:
        """Of the signal's events, as [source, index]."""
        shares = np.ones((len(self.targets), INDICES.size))
        if self.fluxes is not None:
            shares = np.array([target.acceptance for target in self.targets]) * self.fluxes[:, None]
        return np.asarray(shares / shares.sum(axis=0))

    @cached_property
    def _alone(self) -> list[_Tilt]:
        return [self._tilt([target.circles]) for target in self.targets]

    @cached_property
    def _together(self) -> _Tilt:
        pairs = zip(self.targets, self._shares, strict=True)
        return self._tilt([replace(t.circles, mean=t.circles.mean * share) for t, share in pairs])

    def _tilt(self, parts: Sequence[_Circles]) -> _Tilt:
        circles, footprint = _Circles.concatenate(parts), self.targets[0].skies.sky.footprint
        return _Tilt(circles[np.argsort(circles.row, kind="stable")], footprint)


def _log_products(heights: FloatArray, starts: IntArray) -> FloatArray:
    """Σ ln(1 + n g) as [trial, index, strength], of g[index, event] in order of trial."""
    strengths = np.tile(STRENGTHS, (INDICES.size, 1))
    return np.asarray(log_likelihoods(np.ascontiguousarray(heights), starts, strengths) + strengths)


def _radius(ang_err: FloatArray) -> FloatArray:
    return _TILT_CUT * _WIDTH * ang_err


def _peak_density(
    likelihood: Likelihood, source: Source, events: Events
) -> tuple[FloatArray, FloatArray]:
    """A signal event's density near no offset as [event, index], and the events per unit flux."""
    flux = unit_flux(likelihood.detector.log_energy_edges, INDICES)
    signal = signal_model(likelihood, WHOLE_SKY, SpectrumFamily(INDICES, flux), [source])
    row, weight = signal.terms(0, events, _TYPICAL_OFFSET * events.ang_err)
    density = summed_terms(row, weight, np.ascontiguousarray(np.moveaxis(signal.table, 0, -1)))
    return density / _WIDTH**2 * np.exp(_TYPICAL_OFFSET**2 / 2), signal.events_per_flux


def _circles(
    source: Source, axis: tuple[float, float], rows: IntArray, events: Events, peak: FloatArray
) -> _Circles:
    """The events' circles about one axis. `peak` includes each event's chance to be on its own."""
    radius = separation(*axis, events.ra, events.dec)
    distance = separation(*axis, source.ra, source.dec)
    variance, ones = (_WIDTH * events.ang_err) ** 2, np.ones(rows.size)
    concentration = np.sin(radius) * np.sin(distance) / variance
    fall = np.exp((np.cos(radius - distance) - 1) / variance) * i0e(concentration)
    return _Circles(
        row=rows,
        axis_ra=axis[0] * ones,
        axis_dec=axis[1] * ones,
        radius=radius,
        towards=bearing(*axis, source.ra, source.dec) * ones,
        concentration=concentration,
        mean=peak * fall[:, None],
    )


def _inside(footprint: Footprint, circles: _Circles) -> _Circles:
    """The same circles about one axis, with ⟨g⟩ taken over their parts in a footprint."""
    if not (footprint.is_cut and len(circles)):
        return circles
    from scipy.stats import vonmises

    gain, kappa = np.zeros(len(circles)), np.maximum(circles.concentration, 1e-9)
    if circles.axis_dec[0] == np.pi / 2:  # about the pole, right ascension is π less the angle
        width = footprint.half_width(np.pi / 2 - circles.radius)
        source = footprint.from_centre(np.pi - circles.towards)
        mass = vonmises.cdf(width - source, kappa) - vonmises.cdf(-width - source, kappa)
        gain = mass * np.pi / width
    else:
        for k in np.flatnonzero(circles.mean.any(axis=1)):
            axis, angles = (circles.axis_ra[k], circles.axis_dec[k]), circles.towards[k] + _ANGLES
            inside = footprint.contains(*displaced(*axis, circles.radius[k], angles))
            height = np.exp(kappa[k] * (np.cos(_ANGLES) - 1))
            gain[k] = height[inside].mean() / height.mean() if inside.any() else 0
    return replace(circles, mean=circles.mean * gain.clip(0)[:, None])
