"""The posterior of the backgrounds' parameters given the sources, which is very nearly normal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from scipy.special import ndtr

from nucalib.arrays import FloatArray
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Model

_MOST_STEPS = 60
# A normal's probabilities round to 0 or 1 not far beyond this.
FARTHEST_SCORE = 8.0
_LEAST_CURVATURE = 0.05
# How many standard deviations from its points a parabola is trusted.
_TRUSTED = 6.0


@dataclass(frozen=True, eq=False)
class BackgroundPosterior:
    """Its coordinates are `scores[point, parameter]`, in which every prior is a standard normal."""

    model: Model
    whole: Mixture

    @cached_property
    def mixture(self) -> Mixture:
        """The events with the backgrounds as their only components."""
        return self.whole.only(list(range(len(self.model.sources), len(self.model.components))))

    @cached_property
    def columns(self) -> list[int]:
        """The backgrounds' columns of theta."""
        return [column for c in self.mixture.components for column in (c.norm, *c.shape)]

    def theta(self, scores: FloatArray) -> FloatArray:
        """Return rows of theta that are zero in every other column."""
        theta = np.zeros((len(scores), len(self.model.priors)))
        clipped = np.clip(scores, -FARTHEST_SCORE, FARTHEST_SCORE)
        for column, score in zip(self.columns, clipped.T, strict=True):
            theta[:, column] = self.model.priors[column].quantile(ndtr(score))
        return theta

    def log_density(self, scores: FloatArray, signal: FloatArray | float = 0.0) -> FloatArray:
        """Return Σ_i ln(signal_i + rate_i) − expected count − ½ scores², for `signal[event, 1]`."""
        theta = self.theta(scores)
        events = np.log(self.mixture.rates(theta) + signal).sum(axis=0)
        counts = np.exp(self.mixture.log_counts(theta)).sum(axis=1)
        return np.asarray(events - counts - 0.5 * (scores**2).sum(axis=1))

    def laplace(
        self, signal: FloatArray | float = 0.0, start: tuple[FloatArray, FloatArray] | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mode, and as columns the principal axes, each one standard deviation long."""
        if start is None:
            # Nearly all events are the last component's, so their number fixes its normalisation.
            widths, spread = np.ones(len(self.columns)), self.model.priors[self.columns[-1]].spread
            widths[-1] /= np.sqrt(1 + self.mixture.n_events * spread**2)
            start = np.zeros(widths.size), np.diag(widths)
        return _newton(partial(self.log_density, signal=signal), *start)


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
    points = parabola_points(centre.size)
    for _ in range(_MOST_STEPS):
        values = log_density(centre + points @ axes.T)
        slope, curvature, directions = _principal_axes(values, centre.size)
        step = slope / np.sqrt(curvature)
        axes = axes @ directions / np.sqrt(curvature)
        move = axes @ step
        centre = centre + move / max(1, float(np.linalg.norm(move)) / 2.5)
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
