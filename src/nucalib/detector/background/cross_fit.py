"""A background estimate that leaves out each event from its own density, and subtracts sources.

An event raises the estimate where it lies, which matters where events are few: near a pole, or at a
rare Ê or AngErr. A source's events then look like background, and its ns comes out low. So the
events are dealt into folds, and each fold's density is estimated from the others (cross-fitting).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.background.estimate import DataBackground, EventCensus, Shape
from nucalib.detector.events import Events
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.detector.likelihood.folding import Selection
from nucalib.sky import Region

FOLDS = 5
# A round takes away most of the bias that is left, but less near a pole, where rings are short.
_MOST_ROUNDS, _SETTLED_SHARE, _SETTLED_EVENTS = 8, 0.01, 0.1


def fold_of(events: Events) -> IntArray:
    """Return each event's fold: a hash of its δ and Ê, which no scramble or reordering changes."""
    dec, energy = np.rint([1e3 * np.degrees(events.dec), 1e2 * events.log_energy_reco])
    bits = (1000 * dec + energy).astype(np.int64).view(np.uint64)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((bits >> np.uint64(32)).astype(np.intp) % FOLDS)


@dataclass(frozen=True, eq=False)
class _FoldedShape:
    """`shapes[k]` is estimated without fold k, and serves its events."""

    shapes: tuple[Shape, ...]

    def density(self, events: Events, likelihood: LikelihoodName) -> FloatArray:
        density, fold = np.empty(len(events)), fold_of(events)
        for number in np.unique(fold):
            own = np.flatnonzero(fold == number)
            density[own] = self.shapes[number].density(events[own], likelihood)
        return density

    def fraction(self, selection: Selection) -> float:
        return float(np.mean([shape.fraction(selection) for shape in self.shapes]))


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Histograms for cross-fitting: `parts[k]` counts all events but those of fold k."""

    parts: tuple[EventCensus, ...]

    @classmethod
    def of(cls, census: EventCensus, events: Events) -> Self:
        """Return the folds' histograms, given those of all `events` in `census`."""
        fold = fold_of(events)
        folds = (events[np.flatnonzero(fold == number)] for number in range(FOLDS))
        return cls(tuple(census.without(own, np.ones(len(own))) for own in folds))

    def without(self, events: Events, weights: FloatArray) -> Self:
        """Return the histograms less these events, each taken away with its weight in [0, 1]."""
        fold = fold_of(events)
        parts = (part.without(events, weights * (fold != k)) for k, part in enumerate(self.parts))
        return type(self)(tuple(parts))

    def estimate(
        self, likelihood: LikelihoodName, hidden: tuple[Region, Events] | None = None
    ) -> DataBackground:
        """Return `EventCensus.estimate`, with each event's density taken from the other folds."""
        estimates = []
        for fold, part in enumerate(self.parts):
            own = None
            if hidden is not None:
                region, inside = hidden
                own = region, inside[fold_of(inside) != fold]
            estimates.append(part.estimate(likelihood, own))
        by_season = list(zip(*(estimate.shapes for estimate in estimates), strict=True))
        pooled = {shapes: _FoldedShape(shapes) for shapes in by_season}
        counts = np.sum([estimate.counts for estimate in estimates], axis=0) / (FOLDS - 1)
        return DataBackground(tuple(pooled[shapes] for shapes in by_season), counts, likelihood)

    def without_sources(
        self, start: DataBackground, signal: Callable[[DataBackground], tuple[Events, FloatArray]]
    ) -> DataBackground:
        """Return the background less the sources' events, by fitting the two in turn.

        `signal` fits the sources over a background, and gives events with the probability that
        each is theirs. If it finds none over `start`, that is returned.
        """
        background, fitted = start, 0.0
        for _ in range(_MOST_ROUNDS):
            events, probability = signal(background)
            before, fitted = fitted, float(probability.sum())
            if abs(fitted - before) <= max(_SETTLED_SHARE * before, _SETTLED_EVENTS):
                break
            background = self.without(events, probability).estimate(start.likelihood)
        return background
