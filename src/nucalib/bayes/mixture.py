"""The exact likelihood: a Poisson process whose rate is a sum of components (equation 5).

`theta` is always [draw, parameter]. Its columns are log normalisations and spectral indices.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.sky import PowerLaw

_LARGEST_RATE_TABLE = 4_000_000


@dataclass(frozen=True, eq=False)
class Component:
    """A source or a background, with its columns `norm` and `shape` of theta.

    `cell_flux` turns shape parameters [draw, shape] into the flux [draw, cell] of a unit
    normalisation. Its product with `exposure` is the expected count. `spectrum` is None for a
    fixed shape; `by_energy` says that the normalisation is of energy, not of particles.
    """

    name: str
    norm: int
    shape: tuple[int, ...]
    cell_flux: Callable[[FloatArray], FloatArray]
    exposure: FloatArray
    spectrum: PowerLaw | None = None
    by_energy: bool = False

    def count_per_norm(self, shape: FloatArray) -> FloatArray:
        return self.cell_flux(shape) @ self.exposure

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
            if reach.events.size == self.n_events:
                rates += self.component_rates(number, theta)
            elif reach.events.size:
                rates[reach.events] += self.component_rates(number, theta)
        return rates

    def log_counts(self, theta: FloatArray) -> FloatArray:
        """The log of every component's expected count, as [draw, component]."""
        return np.column_stack([component.log_count(theta) for component in self.components])

    def log_likelihood(self, theta: FloatArray) -> FloatArray:
        parts = np.array_split(theta, 1 + len(theta) * self.n_events // _LARGEST_RATE_TABLE)
        events = np.concatenate([np.log(self.rates(part)).sum(axis=0) for part in parts])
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
