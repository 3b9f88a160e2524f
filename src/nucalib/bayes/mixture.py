"""The exact likelihood: a Poisson process whose rate is a sum of components (equation 5).

`theta` is always [draw, parameter]. Its columns are log normalisations and spectral parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba import njit
from scipy.linalg.blas import dgemm

from nucalib.arrays import FloatArray, IntArray
from nucalib.sky.emission import Emission

_LARGEST_RATE_TABLE = 4_000_000


@dataclass(frozen=True, eq=False)
class Component:
    """A source or a background, with its columns `norm` and `shape` of theta.

    `cell_flux` turns shape parameters [draw, shape] into the flux [draw, cell] of a unit
    normalisation. Its product with `exposure` is the expected count. The last component has no
    `emission`: it is the atmosphere, or a background estimated from data, as one cell.
    """

    name: str
    norm: int
    shape: tuple[int, ...]
    cell_flux: Callable[[FloatArray], FloatArray]
    exposure: FloatArray
    emission: Emission | None = None

    @classmethod
    def emitting(
        cls, name: str, norm: int, shape: tuple[int, ...], exposure: FloatArray, emission: Emission
    ) -> Self:
        return cls(name, norm, shape, emission.cell_flux, exposure, emission)

    @classmethod
    def of_fixed_shape(cls, name: str, norm: int, count_per_norm: float) -> Self:
        return cls(name, norm, (), lambda s: np.ones((len(s), 1)), np.array([count_per_norm]))

    def count_per_norm(self, shape: FloatArray) -> FloatArray:
        return self.cell_flux(shape) @ self.exposure

    def shape_at(self, index: float) -> FloatArray:
        assert self.emission is not None
        return self.emission.shape_at(index)

    def flux(self, theta: FloatArray) -> FloatArray:
        return np.exp(theta[:, self.norm, None]) * self.cell_flux(theta[:, self.shape])

    def log_count(self, theta: FloatArray) -> FloatArray:
        return theta[:, self.norm] + np.log(self.count_per_norm(theta[:, self.shape]))


@dataclass(frozen=True, eq=False)
class Reach:
    """The events, in rising order, that a component can have made, and their [event, cell] rows."""

    events: IntArray
    rows: FloatArray


@dataclass(frozen=True, eq=False)
class Mixture:
    """A model's components and what each makes of one sky's `n_events`."""

    components: tuple[Component, ...]
    reaches: tuple[Reach, ...]
    n_events: int

    def component_rates(self, number: int, theta: FloatArray) -> FloatArray:
        """One component's rate, as [event within its reach, draw]."""
        return self.reaches[number].rows @ self.components[number].flux(theta).T

    def rates(self, theta: FloatArray) -> FloatArray:
        """The sum of all components' rates, as [event, draw]."""
        rates = np.zeros((self.n_events, len(theta)))
        for number, reach in enumerate(self.reaches):
            if not (reach.events.size and len(theta)):
                continue
            if reach.events.size == self.n_events:  # BLAS adds in place, with no array between
                flux = self.components[number].flux(theta)
                dgemm(1, flux.T, reach.rows.T, beta=1, c=rates.T, trans_a=True, overwrite_c=True)
            else:
                _add_rows(rates, reach.events, self.component_rates(number, theta))
        return rates

    def log_counts(self, theta: FloatArray) -> FloatArray:
        """The log of every component's expected count, as [draw, component]."""
        return np.column_stack([component.log_count(theta) for component in self.components])

    def log_likelihood(self, theta: FloatArray) -> FloatArray:
        parts = np.array_split(theta, 1 + len(theta) * self.n_events // _LARGEST_RATE_TABLE)
        events = np.concatenate([_log_products(self.rates(part)) for part in parts])
        return np.asarray(events - np.exp(self.log_counts(theta)).sum(axis=1))

    def only(self, numbers: list[int]) -> Self:
        """The same events with only these components."""
        components = tuple(self.components[number] for number in numbers)
        return replace(self, components=components, reaches=tuple(self.reaches[n] for n in numbers))

    def subset(self, events: IntArray) -> Self:
        """The same components with only these events, given in rising order."""
        if events.size == self.n_events:
            return self
        position = np.full(self.n_events, -1)
        position[events] = np.arange(events.size)
        reaches = []
        for reach in self.reaches:
            kept = position[reach.events] >= 0
            reaches.append(Reach(position[reach.events[kept]], reach.rows[kept]))
        return replace(self, reaches=tuple(reaches), n_events=events.size)


@njit(cache=True)
def _add_rows(total: FloatArray, rows: IntArray, values: FloatArray) -> None:
    for i in range(rows.size):
        row, added = total[rows[i]], values[i]
        for k in range(row.size):
            row[k] += added[k]


def _log_products(rates: FloatArray) -> FloatArray:
    return np.asarray(np.log(rates, out=rates).sum(axis=0))
