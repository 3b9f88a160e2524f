"""The Bayes factor of a source or a list on a fixed grid, which ranks a sky among its scrambles.

    B = Σ_h w_h Π_k Σ_g w_khg exp(−n_kg) Π_i (1 + n_kg s_ki / b_i)

sums over the hypotheses h that tie the sources k together, and over each one's grid g of spectra
and counts. It orders skies nearly as the log odds of n̄ ≥ 1 do, and stays finite when the prior
rules out n̄ < 1. Ranks give exact p-values whatever the grid's own error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtr

from nucalib.analysis.neighbours.amplitudes import log_likelihoods
from nucalib.analysis.neighbours.blend import SourceDensity
from nucalib.analysis.significance.p_values import ScrambleTest
from nucalib.analysis.significance.rare_trials import RareTrials, rare_trials
from nucalib.arrays import FloatArray, bin_index, midpoints
from nucalib.bayes.model import Model
from nucalib.bayes.priors import Prior
from nucalib.bayes.zoom import grid_points
from nucalib.calibration.thresholds import tied
from nucalib.detector import Events
from nucalib.detector.background.estimate import DataBackground
from nucalib.simulate.null_skies import Keys, NullSkies, Placed, SkyBatch
from nucalib.simulate.real_sky import RealSky

# Along each axis of shape, by the number of such axes.
_SHAPE_NODES = (0, 10, 6, 4)
# Fewer events change no likelihood, and more are beyond any scramble.
_LOG_COUNT_EDGES = np.linspace(-5.0, 6.0, 33)
# A population's means and spreads of strength. Its members' indices are left unpooled.
_MEANS, _SPREADS = 24, 3


@dataclass(frozen=True, eq=False)
class SourceGrid:
    """One source's `counts[spectrum, column]`, and their prior `weights[hypothesis, point]`.

    Without weights, each point of the grid is a hypothesis.
    """

    skies: NullSkies
    density: SourceDensity
    background: DataBackground
    counts: FloatArray
    weights: FloatArray | None

    def ratios(self, events: Events) -> FloatArray:
        """s / b, as [spectrum, event]."""
        return np.asarray(self.density(events) / self.background.rate(events))

    def log_factors(self, batch: SkyBatch) -> FloatArray:
        """The log of the source's factor in B, as [sky, hypothesis]."""
        values = log_likelihoods(self.ratios(batch.events), batch.starts, self.counts)
        values = values.reshape(batch.size, -1)
        if self.weights is None:
            return values
        peak = values.max(axis=1, keepdims=True)
        return np.asarray(peak + np.log(np.exp(values - peak) @ self.weights.T))


@dataclass(frozen=True, eq=False)
class BayesFactor:
    """ln B of a model's sources against none. `weights` are the hypotheses'."""

    grids: Sequence[SourceGrid]
    weights: FloatArray

    @classmethod
    def of(cls, model: Model, sky: RealSky, background: DataBackground) -> Self:
        """The sources are tied as in the model. `background` must not depend on the scramble."""
        is_shared = len(model.groups[0].members) > 1
        leader = model.groups[0].members[0]
        radius, grids, weights = model.selection.region.radius, [], np.ones(1)

        def reach(ang_err: FloatArray) -> FloatArray:
            """Farther events hardly bear on a source, and would take most of the time."""
            return np.minimum(model.likelihood.search_radius(ang_err), radius)

        for number, source in enumerate(model.sources):
            component, shape = model.components[number], _shape_nodes(model, number)
            log_per_norm = np.log(component.count_per_norm(shape))
            log_counts = np.tile(midpoints(_LOG_COUNT_EDGES), (len(shape), 1))
            if is_shared:
                log_leader = np.log(model.components[leader].count_per_norm(shape))
                log_counts += (log_per_norm - log_leader)[:, None]
                own, weights = None, _weights(*_strengths(model.priors[0]), log_leader)
            elif model.pools:
                own = np.array([_weights(*one, log_per_norm) for one in _populations(model)])
                weights = np.full(len(own), 1 / len(own))
            else:
                own = _weights(*_strengths(model.priors[component.norm]), log_per_norm)[None]
            skies = NullSkies(sky, [source], reach, model.selection.log_energy_min)
            flux = component.cell_flux(shape)
            density = SourceDensity(model.likelihood, model.selection, source, flux)
            grids.append(SourceGrid(skies, density, background, np.exp(log_counts), own))
        return cls(grids, weights)

    def observed(self) -> float:
        return float(self._total(sum(g.log_factors(g.skies.observed()) for g in self.grids))[0])

    def scrambled(self, keys: Keys, placed: Placed | None = None) -> FloatArray:
        return self._total(sum(g.skies.evaluate(g.log_factors, keys, placed) for g in self.grids))

    def test(self, seed: int, cores: int = 1) -> ScrambleTest:
        return ScrambleTest(self.scrambled, seed, self.rare_trials(seed), cores)

    def rare_trials(self, seed: int) -> Callable[[], RareTrials]:
        """Return what makes the importance-sampled scrambles of the far tail."""
        first, sources = self.grids[0], [grid.density.source for grid in self.grids]
        return rare_trials(self.scrambled, first.skies, first.background, sources, seed)

    def _total(self, log_factors: FloatArray | int) -> FloatArray:
        return tied(logsumexp(log_factors + np.log(self.weights), axis=1))


def _shape_nodes(model: Model, number: int) -> FloatArray:
    """Equally likely spectra, as [node, parameter]."""
    columns = model.components[number].shape
    levels = midpoints(np.linspace(0, 1, _SHAPE_NODES[len(columns)] + 1))
    return grid_points([model.priors[column].quantile(levels) for column in columns])


def _strengths(prior: Prior) -> tuple[FloatArray, FloatArray]:
    """Log normalisations that reach far into the prior's tails, and their probabilities."""
    levels = ndtr(np.linspace(-6, 6, 601))
    return prior.quantile(midpoints(levels)), np.diff(levels)


def _populations(model: Model) -> list[tuple[FloatArray, FloatArray]]:
    """A member's `_strengths` in each of some equally likely populations."""
    pool, scores = model.pools[0], np.linspace(-4, 4, 161)
    means, log_spreads = (
        model.priors[column].quantile(midpoints(np.linspace(0, 1, nodes + 1)))
        for column, nodes in ((pool.mean, _MEANS), (pool.log_spread, _SPREADS))
    )
    return [
        (mean + spread * midpoints(scores), np.diff(ndtr(scores)))
        for mean in means
        for spread in np.exp(log_spreads)
    ]


def _weights(log_norm: FloatArray, probability: FloatArray, log_per_norm: FloatArray) -> FloatArray:
    """The prior's share at each point of the grid; what lies beyond it goes to its ends."""
    columns = bin_index(_LOG_COUNT_EDGES, log_norm + log_per_norm[:, None])
    shares = [np.bincount(own, probability, _LOG_COUNT_EDGES.size - 1) for own in columns]
    return np.asarray(np.concatenate(shares) / len(shares) + 1e-300)
