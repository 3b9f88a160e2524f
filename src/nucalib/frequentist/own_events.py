"""A fit over a background from which the source's own events are taken out.

A background that is estimated from all events holds the source too, spread over right ascension.
Scrambles need just that, but it takes about a tenth off the ns of a bright source.
"""

from dataclasses import dataclass, replace
from typing import Self

from nucalib.arrays import FloatArray, IntArray
from nucalib.frequentist.background import Background
from nucalib.frequentist.likelihood import LikelihoodRatio
from nucalib.frequentist.search import Search

# A round takes away most of the bias that is left, but less near a pole, where rings are short.
_MOST_ROUNDS, _SETTLED = 8, 0.01


@dataclass(frozen=True, eq=False)
class OwnEvents:
    """The `probability` that each event at `rows` is signal, and the fit over what remains."""

    rows: IntArray
    probability: FloatArray
    background: Background
    ratio: LikelihoodRatio

    @classmethod
    def of(cls, search: Search) -> Self:
        """A sample whose background is not estimated from its events keeps it."""
        sample, first = search.sample, search.observed()
        ratio, background, paired = first, sample.background, sample.events[first.pairs.event]
        for _ in range(_MOST_ROUNDS):
            if sample.census is None or not ratio.best.ns:
                break
            rows, probability = ratio.signal_probabilities()
            census = sample.census.without(sample.events[rows], probability)
            background = census.estimate(background.likelihood)
            gain = sample.background.density(paired) / background.density(paired)
            pairs = replace(first.pairs, weight=first.pairs.weight * gain[:, None])
            before, ratio = ratio.best.ns, replace(first, pairs=pairs)
            if abs(ratio.best.ns - before) < _SETTLED * before:
                break
        return cls(*ratio.signal_probabilities(), background, ratio)
