"""Importance sampling: skies with sources of many kinds, weighted back to background alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes import Model
from nucalib.bayes.conditional import Conditional
from nucalib.bayes.detection import log_sum_exp
from nucalib.bayes.mixture import Mixture
from nucalib.config.checks import TailConfig

# Plain background in the mixture keeps every weight below 1 / this.
BACKGROUND_SHARE = 0.1
# The sources whose power is found by weighting the same skies.
REACH_INDEX, REACH_EVENTS = 2.0, np.geomspace(1, 64, 25)


@dataclass(frozen=True, eq=False)
class SourceMixture:
    """No source, or one of each strength and index with equal chance; counts are Poisson.

    `background` is the true theta with no source.
    """

    model: Model
    background: FloatArray
    settings: TailConfig

    def draw(self, rng: np.random.Generator) -> tuple[float, float] | None:
        """A source's expected events and index, or None."""
        if rng.random() < BACKGROUND_SHARE:
            return None
        return float(rng.choice(self.settings.events)), float(rng.choice(self.settings.indices))

    def log_weights(self, mixture: Mixture) -> dict[str, float]:
        """The sky's density over the mixture's: with no source, and with each of `REACH_EVENTS`."""
        conditional = Conditional.given(mixture, self.model.groups[0], self.background[None])
        shape, log_norm = self._nodes
        ratios = conditional.log_likelihood(shape, log_norm)[0]
        drawn = ratios[:-1, : len(self.settings.events)].ravel()
        with_source = np.log((1 - BACKGROUND_SHARE) / drawn.size) + log_sum_exp(drawn)
        log_weight = -float(np.logaddexp(np.log(BACKGROUND_SHARE), with_source))
        reach = log_weight + ratios[-1, len(self.settings.events) :]
        return {"log_weight": log_weight} | {f"log_weight_{k}": w for k, w in enumerate(reach)}

    @cached_property
    def _nodes(self) -> tuple[FloatArray, FloatArray]:
        source = self.model.components[0]
        shape = np.array([source.shape_at(i) for i in (*self.settings.indices, REACH_INDEX)])
        events = np.append(self.settings.events, REACH_EVENTS)
        return shape, np.log(events / source.count_per_norm(shape)[:, None])
