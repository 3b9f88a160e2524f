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
class Templates:
    """How a component's response depends on the energy and angular scales; see `scales`.

    `fold[cell, bin]` turns its flux into that of the likelihood's bins of true energy, which
    `exposure[template, bin]` turns into counts. `weights` gives [draw, template] from theta.
    """

    fold: FloatArray
    exposure: FloatArray
    weights: Callable[[FloatArray], FloatArray]
    is_signed: bool = False


@dataclass(frozen=True, eq=False)
class Component:
    """A source or a background, with its columns `norm` and `shape` of theta.

    `cell_flux` turns shape parameters [draw, shape] into the flux [draw, cell] of a unit
    normalisation. Its product with `exposure` is n̄, the expected count if the response is right.
    A component of fixed shape has one cell and no `emission`: a background estimated from data, or
    the paper's atmosphere. Without `templates`, its bins are its cells, and it has one template.
    """

    name: str
    norm: int
    shape: tuple[int, ...]
    cell_flux: Callable[[FloatArray], FloatArray]
    exposure: FloatArray
    emission: Emission | None = None
    templates: Templates | None = None

    @classmethod
    def emitting(
        cls, name: str, norm: int, shape: tuple[int, ...], exposure: FloatArray, emission: Emission
    ) -> Self:
        """Return a component with a spectrum, whose `exposure[cell]` is in cm² s."""
        return cls(name, norm, shape, emission.cell_flux, exposure, emission)

    @classmethod
    def of_fixed_shape(cls, name: str, norm: int, count_per_norm: float) -> Self:
        """Return a background that has only a normalisation."""
        return cls(name, norm, (), lambda s: np.ones((len(s), 1)), np.array([count_per_norm]))

    def count_per_norm(self, shape: FloatArray) -> FloatArray:
        """Return n̄ at a normalisation of one, for each row of spectral parameters."""
        return self.cell_flux(shape) @ self.exposure

    def shape_at(self, index: float) -> FloatArray:
        """Return a row of spectral parameters with this index, and the spectrum's own others."""
        assert self.emission is not None
        return self.emission.shape_at(index)

    def flux(self, theta: FloatArray) -> FloatArray:
        """Return the flux in each cell of true energy, as [draw, cell]; a source's in /cm²/s."""
        return np.exp(theta[:, self.norm, None]) * self.cell_flux(theta[:, self.shape])

    def log_count(self, theta: FloatArray) -> FloatArray:
        """Return ln n̄ at the nominal response, as [draw] (equation A1)."""
        return theta[:, self.norm] + np.log(self.count_per_norm(theta[:, self.shape]))

    def in_bins(self, flux: FloatArray) -> FloatArray:
        """Return a flux [..., cell] as [..., bin]."""
        return flux if self.templates is None else flux @ self.templates.fold

    def template_weights(self, theta: FloatArray) -> FloatArray:
        """Return them as [draw, template], or as one row if all draws have the same."""
        if self.templates is None or len(self.templates.exposure) == 1:
            return np.ones((1, 1))
        return self.templates.weights(theta)

    @property
    def template_exposure(self) -> FloatArray:
        """The counts of a unit flux, as [template, bin]."""
        return self.exposure[None] if self.templates is None else self.templates.exposure

    @property
    def is_signed(self) -> bool:
        """Whether any of its templates may be negative."""
        return self.templates is not None and self.templates.is_signed

    def coefficients(self, theta: FloatArray) -> FloatArray:
        """Return the weights of its per-event response, as [draw, template × bin]."""
        flux = self.in_bins(self.flux(theta))
        products = self.template_weights(theta)[:, :, None] * flux[:, None]
        return np.asarray(products.reshape(len(theta), self.template_exposure.size))

    def expected(self, theta: FloatArray) -> FloatArray:
        """Return the expected count at each draw's own energy and angular scales."""
        return self.coefficients(theta) @ self.template_exposure.ravel()


@dataclass(frozen=True, eq=False)
class Reach:
    """A component's per-event response, at the `events` (in rising order) that it can have made.

    `rows[event, template × bin]` are their rates at a unit flux.
    """

    events: IntArray
    rows: FloatArray


@dataclass(frozen=True, eq=False)
class Mixture:
    """A model's components and what each makes of one sky's `n_events`."""

    components: tuple[Component, ...]
    reaches: tuple[Reach, ...]
    n_events: int

    def component_rates(self, number: int, theta: FloatArray) -> FloatArray:
        """Return one component's rate r_j, as [event that it can have made, draw]."""
        rates = self.reaches[number].rows @ self.components[number].coefficients(theta).T
        # The angular scale's terms can outweigh the rest, at an extreme of the energy scale.
        return np.maximum(rates, 0, out=rates)

    def rates(self, theta: FloatArray) -> FloatArray:
        """Return Σ_j r_j, the sum of all components' rates, as [event, draw]."""
        rates = np.zeros((self.n_events, len(theta)))
        for number, reach in enumerate(self.reaches):
            if not (reach.events.size and len(theta)):
                continue
            if reach.events.size == self.n_events and not self.components[number].is_signed:
                # BLAS adds in place, with no array between.
                flux = self.components[number].coefficients(theta)
                dgemm(1, flux.T, reach.rows.T, beta=1, c=rates.T, trans_a=True, overwrite_c=True)
            else:
                _add_rows(rates, reach.events, self.component_rates(number, theta))
        return rates

    def log_counts(self, theta: FloatArray) -> FloatArray:
        """Return ln n̄ of every component, as [draw, component]."""
        return np.column_stack([component.log_count(theta) for component in self.components])

    def expected(self, theta: FloatArray) -> FloatArray:
        """Return n̄_tot, the expected number of all events, as [draw]."""
        return np.asarray(sum(component.expected(theta) for component in self.components))

    def log_likelihood(self, theta: FloatArray) -> FloatArray:
        """Return ln L = Σ_i ln Σ_j r_j − n̄_tot, as [draw]: equation 5 of Capel et al. (2024)."""
        parts = np.array_split(theta, 1 + len(theta) * self.n_events // _LARGEST_RATE_TABLE)
        events = np.concatenate([_log_products(self.rates(part)) for part in parts])
        return np.asarray(events - self.expected(theta))

    def only(self, numbers: list[int]) -> Self:
        """Return the same events with only these components."""
        components = tuple(self.components[number] for number in numbers)
        return replace(self, components=components, reaches=tuple(self.reaches[n] for n in numbers))

    def held(self, number: int, flux: FloatArray) -> tuple[Component, Reach]:
        """Return a component whose shape is fixed, and whose unit normalisation is `flux[bin]`."""
        component, reach = self.components[number], self.reaches[number]
        exposure = component.template_exposure @ flux[:, None]
        rows = reach.rows.reshape(reach.events.size, *component.template_exposure.shape) @ flux
        fixed = Component.of_fixed_shape(component.name, component.norm, 1.0)
        templates = Templates(
            np.ones((1, 1)), exposure, component.template_weights, component.is_signed
        )
        return replace(fixed, templates=templates), Reach(reach.events, rows)

    def subset(self, events: IntArray) -> Self:
        """Return the same components with only these events, given in rising order."""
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
