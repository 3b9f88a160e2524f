"""The posterior of the backgrounds and the scales given the sources, which is nearly normal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import starmap

import numpy as np
from scipy.special import ndtr

from nucalib.arrays import FloatArray
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Model

_MOST_STEPS = 60
# A normal's probabilities round to 0 or 1 not far beyond this.
_FARTHEST_SCORE = 8.0
_LEAST_CURVATURE, _WIDEST = 0.05, 1.5
# How many standard deviations from its points a parabola is trusted.
_TRUSTED = 6.0

type Normal = tuple[FloatArray, FloatArray]


@dataclass(frozen=True, eq=False)
class BackgroundPosterior:
    """Its coordinates are `scores[point, parameter]`, in which every prior is a standard normal.

    The sources have their mean flux over the rows of theta in `sources`, or else are absent.
    """

    model: Model
    whole: Mixture
    sources: FloatArray | None = None

    @cached_property
    def mixture(self) -> Mixture:
        """The events with the backgrounds, after any sources as components of fixed shape."""
        count, whole = len(self.model.sources), self.whole
        if self.sources is None:
            return whole.only(list(range(count, len(whole.components))))
        fluxes = (c.in_bins(c.flux(self.sources).mean(axis=0)) for c in whole.components[:count])
        components, reaches = zip(*starmap(whole.held, enumerate(fluxes)), strict=True)
        return Mixture(
            components + whole.components[count:], reaches + whole.reaches[count:], whole.n_events
        )

    @property
    def columns(self) -> list[int]:
        return self.model.nuisance_columns

    def theta(self, scores: FloatArray) -> FloatArray:
        """Return rows of theta that are zero in every other column."""
        theta = np.zeros((len(scores), len(self.model.priors)))
        clipped = np.clip(scores, -_FARTHEST_SCORE, _FARTHEST_SCORE)
        for column, score in zip(self.columns, clipped.T, strict=True):
            theta[:, column] = self.model.priors[column].quantile(ndtr(score))
        return theta

    def log_density(self, scores: FloatArray) -> FloatArray:
        """Return the log likelihood less ½ scores²."""
        return np.asarray(
            self.mixture.log_likelihood(self.theta(scores)) - 0.5 * (scores**2).sum(axis=1)
        )

    def laplace(self, start: Normal | None = None) -> Normal:
        """Return the mode, and as columns the principal axes, each one standard deviation long."""
        if start is None or is_stuck(start[0]):
            # Thousands of events pin down the last component, whatever its priors.
            last, widths = self.model.components[-1], np.ones(len(self.columns))
            for place, column in enumerate(self.columns):
                if column in (last.norm, *last.shape) or (
                    last.templates and column == self._energy
                ):
                    spread = self.model.priors[column].spread
                    widths[place] /= np.sqrt(1 + self.mixture.n_events * spread**2)
            start = np.zeros(widths.size), np.diag(widths)
        return _newton(self.log_density, *start)

    @property
    def _energy(self) -> int | None:
        return self.model.scale_columns.get("energy_scale")


def is_stuck(scores: FloatArray) -> bool:
    """Return whether a very bright source has driven the backgrounds to their bounds."""
    return bool(abs(scores).max() > _FARTHEST_SCORE - 1)


def parabola_points(size: int) -> FloatArray:
    """Return the points, as [point, axis], whose values fix a quadratic form on `size` axes."""
    return _parabola_rule(size)[0]


def log_gaussian_integral(values: FloatArray, size: int) -> FloatArray:
    """Return ln ∫ exp f, up to a constant, for the quadratic f with `values[..., parabola point]`.

    Along a principal axis of slope g and curvature h, the integral gains g² / 2h − ½ ln h.
    """
    slope, curvature, _ = _principal_axes(values, size)
    peak = np.clip(slope / curvature, -_TRUSTED, _TRUSTED)
    gain = peak * (slope - curvature * peak / 2) - np.log(curvature) / 2
    return np.asarray(values[..., 0] + gain.sum(axis=-1))


def _newton(
    log_density: Callable[[FloatArray], FloatArray], centre: FloatArray, axes: FloatArray
) -> tuple[FloatArray, FloatArray]:
    points, height, move = parabola_points(centre.size), -np.inf, np.zeros(centre.size)
    for _ in range(_MOST_STEPS):
        values = log_density(centre + points @ axes.T)
        if values[0] < height - 1:  # the last step overshot
            centre, move = centre - move / 2, move / 2
            continue
        slope, curvature, directions = _principal_axes(values, centre.size)
        step, height = slope / np.sqrt(curvature), values[0]
        axes = axes @ directions / np.sqrt(curvature)
        # No posterior is much wider than its prior, though its parabola may be far from the mode.
        axes /= np.maximum(np.linalg.norm(axes, axis=0) / _WIDEST, 1)
        move = axes @ step
        move /= max(1, float(np.linalg.norm(move)) / 2.5)
        centre = centre + move
        if abs(step).max() < 2.5 and abs(np.log(curvature)).max() < 1:
            break
    return centre, axes


def _principal_axes(values: FloatArray, size: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The slope and the downward curvature along each axis of a parabola, and their directions."""
    terms = values @ _parabola_rule(size)[1].T
    half, (row, column) = np.zeros((*values.shape[:-1], size, size)), np.triu_indices(size)
    half[..., row, column] = terms[..., size + 1 :]
    curvature, directions = np.linalg.eigh(-half - half.mT)
    slope = (terms[..., 1 : size + 1, None] * directions).sum(axis=-2)
    return slope, np.maximum(curvature, _LEAST_CURVATURE), directions


@cache
def _parabola_rule(size: int) -> tuple[FloatArray, FloatArray]:
    """Points, and the matrix that turns values at them into a quadratic form's coefficients."""
    unit, (row, column) = np.eye(size), np.triu_indices(size)
    diagonals = (unit[row] + unit[column])[row < column] / np.sqrt(2)
    points = np.vstack([np.zeros(size), unit, -unit, diagonals])
    terms = np.column_stack([np.ones(len(points)), points, points[:, row] * points[:, column]])
    return points, np.linalg.inv(terms)
