"""A fit over a background from which the source's own events are taken out.

A background that is estimated from all events holds the source too, spread over right ascension.
Scrambles need just that, but it takes about a tenth off the ns of a bright source.
"""

from dataclasses import dataclass, replace
from typing import Self

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Events
from nucalib.detector.background.estimate import DataBackground
from nucalib.frequentist.background import Background
from nucalib.frequentist.likelihood import LikelihoodRatio
from nucalib.frequentist.search import Search


@dataclass(frozen=True, eq=False)
class OwnEvents:
    """The `probability` that each event at `rows` is signal, and the fit over what remains."""

    rows: IntArray
    probability: FloatArray
    background: Background
    ratio: LikelihoodRatio

    @classmethod
    def of(cls, search: Search) -> Self:
        """Return the fit with the source out of its background, if that comes from the data."""
        sample, first = search.sample, search.observed()
        paired, background = sample.events[first.pairs.event], sample.background
        density = background.density(paired)

        def ratio_over(other: Background) -> LikelihoodRatio:
            gain = density / other.density(paired)
            weight = first.pairs.weight * gain[:, None]
            return replace(first, pairs=replace(first.pairs, weight=weight))

        def signal(other: DataBackground) -> tuple[Events, FloatArray]:
            rows, probability = ratio_over(other).signal_probabilities()
            return sample.events[rows], probability

        if sample.census is not None and first.best.ns:
            assert isinstance(background, DataBackground)
            subtracted = sample.cross_fit.without_sources(background, signal)
            if (ratio := ratio_over(subtracted)).best.ns:
                return cls(*ratio.signal_probabilities(), subtracted, ratio)
        return cls(*first.signal_probabilities(), background, first)
