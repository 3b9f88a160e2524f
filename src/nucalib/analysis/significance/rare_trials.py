"""A statistic's far tail under scrambles, by adaptive importance sampling.

Each round draws from a mixture of tilted skies, which it moves towards the proposals that explain
the trials beyond the threshold so far. All rounds are weighted as draws from the sum of their
mixtures (Cornuet et al. 2012).
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from nucalib.analysis.significance.tilting import Target, TiltedSkies
from nucalib.arrays import BoolArray, FloatArray
from nucalib.calibration.importance import LEAST_EFFECTIVE_TRIALS, WeightedTail, WeightedTrials
from nucalib.calibration.tails import BOUND, SAMPLED
from nucalib.detector.background.estimate import DataBackground
from nucalib.simulate import stream
from nucalib.simulate.null_skies import Keys, NullSkies, Placed
from nucalib.sky import Source

# About 10σ. A lower p-value is given as a bound.
DEEPEST_RATE = 1e-24
_ROUND, _FEWEST_ROUNDS, _MOST_ROUNDS = 200, 3, 15
# A p-value can fall back on a bound. A threshold can't, so it may take the rounds several times.
_THRESHOLD_ATTEMPTS = 4
# So many effective trials give a rate to about 15%. Beyond 5.2σ, 25% is only 0.05σ.
_ENOUGH_TRIALS, _ENOUGH_BEYOND, _FAR_RATE = 40, 15, 1e-7
_UNADAPTED_SHARE, _TEMPERING = 0.1, 0.7


class RareTrials:
    """Weighted trials of `statistic`, which all the quantities below share and add to."""

    def __init__(
        self,
        skies: TiltedSkies,
        statistic: Callable[[Keys, Placed], FloatArray],
        rng: np.random.Generator,
    ) -> None:
        self.skies, self.statistic, self.rng = skies, statistic, rng
        self._drawn = np.zeros(int(np.prod(skies.shape)))
        self._values: FloatArray = np.zeros(0)
        self._rounds: list[tuple[Keys, Placed]] = []
        self._log_ratios: FloatArray = np.zeros((0, self._drawn.size))

    def p_value(self, observed: float) -> tuple[float, str]:
        """How often scrambles reach `observed`, and whether that is an estimate or a bound."""
        below = float(np.nextafter(observed, -np.inf))
        for depth in (DEEPEST_RATE, _FAR_RATE):
            tail = self._resolve(depth, below)
            if (rate := tail.rate(below)).effective_trials >= LEAST_EFFECTIVE_TRIALS:
                return rate.value, SAMPLED
            # If no deep threshold is resolved, a shallower one still gives a bound that decides.
            if (bound := tail.bound(below)) < 10 * _FAR_RATE:
                break
        return bound, BOUND

    def threshold(self, rate: float) -> tuple[float, float]:
        """The statistic that scrambles exceed at `rate` and its error; NaN if it is unresolved."""
        for _ in range(_THRESHOLD_ATTEMPTS):
            tail = self._resolve(rate)
            value, (low, high) = tail.threshold(rate), tail.threshold_interval(rate)
            if tail.rate(value).effective_trials >= LEAST_EFFECTIVE_TRIALS:
                return value, (high - low) / 4  # a 95% interval spans about four errors
        return np.nan, np.nan

    def weighted(self, rates: Sequence[float], enough: int) -> WeightedTrials:
        """Return all trials, after aiming at `enough` effective ones for each of `rates`."""
        for rate in rates:
            self._resolve(rate, least=enough)
        return WeightedTrials(self._values, self._log_weight, np.zeros(self._values.size))

    def scramble(self, trial: int) -> tuple[np.uint64, Placed]:
        """Return the key and the moved events that make one of those trials again."""
        (keys, placed), number = self._rounds[trial // _ROUND], trial % _ROUND
        return keys[number], placed.of_trials(number, number + 1)

    @property
    def _log_weight(self) -> FloatArray:
        return -logsumexp(self._log_ratios, b=self._drawn / self._drawn.sum(), axis=1)

    def _resolve(self, depth: float, highest: float = np.inf, least: int = 0) -> WeightedTail:
        """Add trials at the threshold of the rate `depth`, or at `highest` if that is lower."""
        if not self._values.size:
            self._run(np.full(self._drawn.size, 1 / self._drawn.size))
        for rounds in range(1, _MOST_ROUNDS + 1):
            log_weight = self._log_weight
            tail = WeightedTail.of(self._values, log_weight)
            threshold = min(highest, tail.threshold(depth))
            rate = tail.rate(threshold)
            enough = _ENOUGH_TRIALS if rate.value > _FAR_RATE else _ENOUGH_BEYOND
            is_enough = rate.effective_trials >= max(enough, least)
            if rounds == _MOST_ROUNDS or (is_enough and rounds >= _FEWEST_ROUNDS):
                break
            self._run(self._mixture(log_weight, self._values >= min(threshold, tail.statistic[5])))
        return tail

    def _mixture(self, log_weight: FloatArray, beyond: BoolArray) -> FloatArray:
        """Each proposal's share of the trials beyond the threshold.

        The weights are tempered, so that no single trial steers the next round.
        """
        origin = softmax(self._log_ratios[beyond], axis=1)
        shares = softmax(_TEMPERING * log_weight[beyond]) @ origin
        return np.asarray((1 - _UNADAPTED_SHARE) * shares + _UNADAPTED_SHARE / shares.size)

    def _run(self, mixture: FloatArray) -> None:
        keys = self.rng.integers(2**64, size=_ROUND, dtype=np.uint64)
        placed = self.skies.draw(self.rng, self.rng.choice(mixture.size, _ROUND, p=mixture))
        self._drawn += mixture
        self._rounds.append((keys, placed))
        self._values = np.append(self._values, self.statistic(keys, placed))
        self._log_ratios = np.vstack([self._log_ratios, self.skies.log_ratios(keys, placed)])


def rare_trials(
    statistic: Callable[[Keys, Placed], FloatArray],
    skies: NullSkies,
    background: DataBackground,
    sources: Sequence[Source],
    seed: int,
    fluxes: FloatArray | None = None,
) -> Callable[[], RareTrials]:
    """Return what makes the `RareTrials` of a statistic that grows with these sources' events.

    `skies` give the real events, their cut and their neighbours. `fluxes` are a stack's weights.
    """

    def make() -> RareTrials:
        targets = [
            Target.of(skies.sky, background, source, skies.log_energy_min, skies.neighbours)
            for source in sources
        ]
        rng = stream(seed, "rare trials", *(f"{s.ra:.9f} {s.dec:.9f}" for s in sources))
        return RareTrials(TiltedSkies(targets, fluxes), statistic, rng)

    return make
