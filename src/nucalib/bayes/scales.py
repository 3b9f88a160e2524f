"""The energy scale and the angular scale, as weights on a few templates of the response.

With ε = log10(energy scale) and a = ln(angular scale / its prior's middle), a component's rate is

    Σ_j B(ε / h − j) R_j + a R′ + a² R″.

R_j is its rate with every Ê raised by j h dex, and B the quadratic B-spline. Those weights are
never negative and sum to 1. R′ and R″ fit a parabola through three angular scales; only sources
have them. Rates and expected counts are the same sums, so they agree at every scale.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.bayes.priors import Prior
from nucalib.detector.energy_resolution import RECO_STEP
from nucalib.simulate.reconstruction import Miscalibration

# h, in bins of log Ê.
SHIFT_STEP = 3
NODES_PER_E_FOLD = 1 / (math.log(10) * SHIFT_STEP * RECO_STEP)
_PARABOLA_STEP = 0.15
# The least share of a bin's events that the energy scale leaves, and that the angular scale does.
_LEAST_BY_ENERGY, _LEAST_BY_ANGLE = 0.1, 0.2


@dataclass(frozen=True)
class Scale:
    """The natural logarithm of a scale: `column` of theta, or else fixed at `middle`."""

    column: int | None
    middle: float
    bounds: tuple[float, float]

    @classmethod
    def laid_out(cls, prior: Prior | float, columns: list[Prior]) -> Self:
        """Return a free scale, whose `prior` joins the `columns`, or one fixed at a number."""
        if not isinstance(prior, Prior):
            return cls(None, math.log(prior), (math.log(prior), math.log(prior)))
        columns.append(prior)
        return cls(len(columns) - 1, prior.middle, (prior.low, prior.high))

    def at(self, theta: FloatArray) -> FloatArray:
        """Return its value in each row of theta."""
        return np.full(len(theta), self.middle) if self.column is None else theta[:, self.column]


@dataclass(frozen=True)
class Scales:
    """Factors on every Ê, and on every offset of a source's events, over the response's."""

    energy: Scale
    angular: Scale

    @property
    def columns(self) -> dict[str, int]:
        """The free ones' columns of theta, by their names in the config."""
        named = {"energy_scale": self.energy.column, "angular_scale": self.angular.column}
        return {name: column for name, column in named.items() if column is not None}

    @cached_property
    def nodes(self) -> IntArray:
        """The j that any allowed energy scale needs. One that is fixed at 1 needs no spline."""
        if self.energy.bounds == (0, 0):
            return np.zeros(1, np.intp)
        first, last = np.floor(np.array(self.energy.bounds) * NODES_PER_E_FOLD + 0.5).astype(int)
        return np.arange(first - 1, last + 2)

    @property
    def blur(self) -> float:
        """The B-spline's standard deviation in dex, for which the templates are sharpened."""
        return SHIFT_STEP * RECO_STEP / 2 if self.nodes.size > 1 else 0.0

    @property
    def stretch(self) -> float:
        """The angular scale of the templates R_j."""
        return math.exp(self.angular.middle)

    @property
    def parabola(self) -> tuple[FloatArray, FloatArray]:
        """Three angular scales, and the matrix that turns the rates at them into R′ and R″."""
        step = _PARABOLA_STEP
        derivatives = np.array([[-1, 0, 1], [1 / step, -2 / step, 1 / step]]) / (2 * step)
        return self.stretch * np.exp([-step, 0, step]), derivatives

    def sky_weights(self, theta: FloatArray) -> FloatArray:
        """Return a background's weights, as [draw, template]."""
        if self.nodes.size == 1:
            return np.ones((len(theta), 1))
        distance = abs(self.energy.at(theta)[:, None] * NODES_PER_E_FOLD - self.nodes)
        return np.where(distance < 0.5, 0.75 - distance**2, np.maximum(1.5 - distance, 0) ** 2 / 2)

    def source_weights(self, theta: FloatArray) -> FloatArray:
        """Return a source's weights, as [draw, template]."""
        if self.angular.column is None:
            return self.sky_weights(theta)
        change = self.angular.at(theta) - self.angular.middle
        return np.column_stack([self.sky_weights(theta), change, change**2])

    def floored(self, templates: FloatArray, counts: FloatArray) -> FloatArray:
        """Return a source's `templates[template, ..., bin]`, kept from emptying any bin.

        `counts[template, bin]` are their expected events. Under a cut at the end of the response,
        a low energy scale would leave none, or with R′ fewer than none, and n̄ would have no bound.
        """
        size = self.nodes.size
        middle = int(abs(self.nodes - self.energy.middle * NODES_PER_E_FOLD).argmin())
        own = np.maximum(counts[middle], 1e-300)
        lacking = np.maximum(_LEAST_BY_ENERGY * counts[middle] - counts[:size], 0)
        shape = (size, *[1] * (templates.ndim - 2), own.size)
        by_energy = templates[:size] + (lacking / own).reshape(shape) * templates[middle]
        if self.angular.column is None:
            return np.asarray(by_energy)
        change = np.linspace(*self.angular.bounds, 9)[:, None] - self.angular.middle
        loss = -(change * counts[size] + change**2 * counts[size + 1]).min(axis=0)
        allowed = (1 - _LEAST_BY_ANGLE) * (counts[:size] + lacking).min(axis=0)
        damping = np.divide(allowed, loss, out=np.ones(loss.size), where=loss > allowed)
        return np.concatenate([by_energy, damping * templates[size:]])

    def miscalibration(self, theta: FloatArray) -> Miscalibration:
        """Return the scales in one row of theta, for a simulator."""
        return Miscalibration(
            *(math.exp(s.at(theta[None])[0]) for s in (self.energy, self.angular))
        )
