"""The table likelihood as a model's components read it: by template and by bin of true energy.

A component's flux in a bin is its cells', weighted by its exposure. The rows hold the area under a
reference spectrum, so the spectrum within a bin matters only where events differ in their areas'
slopes: between the seasons of a source, and across the region of the diffuse flux.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from nucalib.arrays import FloatArray, midpoints
from nucalib.bayes.mixture import Component, Reach, Templates
from nucalib.bayes.scales import NODES_PER_E_FOLD, SHIFT_STEP, Scales
from nucalib.detector import Events, Selection
from nucalib.detector.likelihood.table import TableLikelihood
from nucalib.sky import Source
from nucalib.sky.angles import separation
from nucalib.sky.declination_table import DeclinationTable

# Tails further out than this, and than the region's radius, are far below the background's density.
_TAIL_RADIUS = np.radians(15)
_REFERENCE_INDEX = 2.5


@dataclass(frozen=True, eq=False)
class TableResponse:
    """Gives a model's components their expected counts and per-event response from the table.

    `atmosphere` is the intensity in each cell at Φ_a = 1 /cm²/s.
    """

    likelihood: TableLikelihood
    selection: Selection
    scales: Scales
    atmosphere: DeclinationTable

    def source(self, component: Component, source: Source) -> Component:
        """Return a source's component with its templates."""
        counts = self._source_counts(source)
        return self._with_templates(
            component,
            self._reference,
            self.scales.floored(counts, counts),
            self.scales.source_weights,
        )

    def diffuse(self, component: Component) -> Component:
        """Return the diffuse flux's component with its templates."""
        counts = (self._sky_exposures(None) * self._reference) @ self.likelihood.in_bin
        return self._with_templates(component, self._reference, counts, self.scales.sky_weights)

    def atmospheric(self, component: Component) -> Component:
        """Return the atmosphere's component with its templates. Untilted, its flux is 1 /GeV."""
        assert component.emission is not None
        counts = self._sky_exposures(self.atmosphere) @ self.likelihood.in_bin
        widths = component.emission.cells[1]
        return self._with_templates(component, widths, counts, self.scales.sky_weights)

    def source_reach(self, events: Events, source: Source) -> Reach:
        """Return the events that a source can have made, and its response at each of them."""
        offset = separation(source.ra, source.dec, events.ra, events.dec)
        near = np.flatnonzero(offset <= max(_TAIL_RADIUS, self.selection.region.radius))
        terms = partial(self._sharpened.source_terms, events[near], source, offset[near])
        rows = self._source_templates(lambda *scales: terms(*scales)[1])
        rows = self.scales.floored(rows, self._source_counts(source)).swapaxes(0, 1)
        areas = self.likelihood.spectrum_table(source, self._reference[None])[0]
        own = areas[self.likelihood.detector.response_of_season[events.season[near]]]
        return Reach(near, _flat(rows * own[:, None]))

    def sky_reaches(self, events: Events) -> list[Reach]:
        """Return the per-event response to the diffuse flux, and that to the atmosphere."""
        densities = self._sharpened.sky_densities(events, self._shifts)
        exposure, everyone = self.likelihood.local_exposure(events), np.arange(len(events))
        return [
            Reach(
                everyone, _flat(densities * ((exposure * flux) @ self.likelihood.in_bin)[:, None])
            )
            for flux in (self._reference, self.atmosphere.at(np.sin(events.dec)))
        ]

    def _source_counts(self, source: Source) -> FloatArray:
        """The expected events of the reference flux, as [template, bin]."""
        if (place := (source.ra, source.dec)) not in self._counts:
            exposure = partial(self._sharpened.source_exposure, self.selection, source)
            in_cells = self._source_templates(lambda *scales: exposure(*scales) * self._reference)
            self._counts[place] = in_cells @ self.likelihood.in_bin
        return self._counts[place]

    def _source_templates(self, at_scales: Callable[[int, float], FloatArray]) -> FloatArray:
        """Along the first axis, from a function of the shift and the stretch."""
        scales = self.scales
        templates = [at_scales(shift, scales.stretch) for shift in self._shifts]
        if scales.angular.column is not None:
            shift = round(scales.energy.middle * NODES_PER_E_FOLD * SHIFT_STEP)
            stretches, derivatives = scales.parabola
            values = np.array([at_scales(shift, stretch) for stretch in stretches])
            templates += list(np.tensordot(derivatives, values, 1))
        return np.array(templates)

    def _sky_exposures(self, intensity: DeclinationTable | None) -> FloatArray:
        exposure = partial(self._sharpened.sky_exposure, self.selection, intensity)
        return np.array([exposure(shift) for shift in self._shifts])

    def _with_templates(
        self,
        component: Component,
        reference: FloatArray,
        counts: FloatArray,
        weights: Callable[[FloatArray], FloatArray],
    ) -> Component:
        """`counts[template, bin]` are the expected events of the `reference` flux."""
        in_bin = self.likelihood.in_bin
        expected = (component.exposure * reference) @ in_bin
        fold = component.exposure[:, None] * in_bin / np.where(expected > 0, expected, 1)
        is_signed = len(counts) > self.scales.nodes.size
        return replace(component, templates=Templates(fold, counts, weights, is_signed))

    @cached_property
    def _counts(self) -> dict[tuple[float, float], FloatArray]:
        region, cut = self.selection.region, self.selection.log_energy_min
        circles = region.ra.tobytes(), region.dec.tobytes(), region.radius, region.within
        return _counts_of(self.likelihood, self.scales, circles, cut)

    @cached_property
    def _sharpened(self) -> TableLikelihood:
        return replace(self.likelihood, blur=self.scales.blur)

    @cached_property
    def _shifts(self) -> list[int]:
        return [SHIFT_STEP * int(node) for node in self.scales.nodes]

    @cached_property
    def _reference(self) -> FloatArray:
        log_energy = midpoints(self.likelihood.detector.log_energy_edges)
        return np.asarray(10 ** ((1 - _REFERENCE_INDEX) * log_energy))


@lru_cache(maxsize=4)
def _counts_of(*settings: Hashable) -> dict[tuple[float, float], FloatArray]:
    """The sources' counts so far. Each scramble has a model of its own, and they share these."""
    return {}


def _flat(rows: FloatArray) -> FloatArray:
    """[event, template, bin] as [event, column], even with no event."""
    return np.ascontiguousarray(rows).reshape(len(rows), rows.shape[1] * rows.shape[2])
