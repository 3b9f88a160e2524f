"""A source among its neighbours: their fit, and its test against null skies that hold them.

What one source takes from another lies in the tail of the point-spread function, so all have the
smearing table's. A neighbour's spectrum is any sum of a few power laws, which keeps the likelihood
concave and assumes nothing of the spectrum that the user is testing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from nucalib.analysis.neighbours.blend import Blend, LightCurve, SourceDensity
from nucalib.analysis.neighbours.finding import FARTHEST_TAIL
from nucalib.analysis.significance.p_values import ScrambleTest
from nucalib.analysis.significance.rare_trials import rare_trials
from nucalib.arrays import FloatArray
from nucalib.detector import Selection
from nucalib.detector.likelihood.choice import likelihood_of
from nucalib.frequentist import unit_flux
from nucalib.simulate.null_skies import NullSkies, fixed_reach
from nucalib.simulate.real_sky import RealSky
from nucalib.sky import Region, Source
from nucalib.sky.angles import separation

_INDICES = np.array([1.25, 2.0, 2.5, 3.0, 4.0])
# TS takes the events within the first of each source. Neighbours' events are looked for within the
# second, or as far out as they could be turned into the first.
_TESTED_RADIUS, _FITTED_RADIUS = np.radians([3, 8])
_RESOLUTION = np.radians(0.25)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A source and its neighbours, with the fits that its p-value and estimates rest on.

    `flares` are any light curves that sources have besides a steady one, by their names.
    """

    sky: RealSky
    source: Source
    neighbours: Sequence[Source]
    log_energy_min: float = 0.0
    flares: Mapping[str, Sequence[LightCurve]] = field(default_factory=dict)

    @cached_property
    def null(self) -> Blend:
        """The neighbours as they are if the source is not there: for its p-value."""
        return self._fitted(self.neighbours).within(self.selection)

    @cached_property
    def beside(self) -> Blend:
        """The neighbours as they are when the source takes its share: for its estimates."""
        return self.together.without(self.source).within(self.selection)

    @cached_property
    def together(self) -> Blend:
        """The source and any neighbours, each with its share of the events."""
        return self._fitted([self.source, *self.neighbours])

    @cached_property
    def selection(self) -> Selection:
        """The events that TS takes: those above the cut within 3° of any of the sources."""
        return self._around(_TESTED_RADIUS)

    def target(self, cell_flux: FloatArray) -> SourceDensity:
        """Return the source's density for each of the spectra `cell_flux[spectrum, cell]`."""
        return self._density(self.source, self.selection, cell_flux)

    def test(self, target: SourceDensity, seed: int, cores: int = 1) -> tuple[float, ScrambleTest]:
        """Return the source's TS, and its distribution in skies that hold only the neighbours."""
        null, skies = self.null, self.null.skies
        statistic = partial(skies.evaluate, partial(null.ts, target))
        rare = rare_trials(statistic, skies, null.background, [self.source], seed)
        return float(null.ts(target, skies.observed())[0]), ScrambleTest(
            statistic, seed, rare, cores
        )

    @property
    def is_resolved(self) -> bool:
        """Whether the source lies far enough from its neighbours for its events to be its own."""
        return bool(self._offsets.min() > _RESOLUTION)

    @cached_property
    def _offsets(self) -> FloatArray:
        ra, dec = np.array([(other.ra, other.dec) for other in self.neighbours]).reshape(-1, 2).T
        return separation(self.source.ra, self.source.dec, ra, dec)

    def _fitted(self, sources: Sequence[Source]) -> Blend:
        farthest = self._offsets[self._offsets <= FARTHEST_TAIL].max(initial=0)
        selection = self._around(max(_FITTED_RADIUS, farthest + _TESTED_RADIUS))
        flux = unit_flux(self.sky.detector.log_energy_edges, _INDICES)
        densities = [
            self._density(source, selection, flux, light_curve)
            for source in sources
            for light_curve in (None, *self.flares.get(source.name, ()))
        ]
        reach = fixed_reach(selection.region.radius)
        skies = NullSkies(self.sky, [self.source, *self.neighbours], reach, self.log_energy_min)
        return Blend.fitted(skies, densities)

    def _around(self, radius: float) -> Selection:
        ra, dec = np.array([(s.ra, s.dec) for s in (self.source, *self.neighbours)]).T
        return Selection(Region(ra, dec, float(radius), self.sky.footprint), self.log_energy_min)

    def _density(
        self,
        source: Source,
        selection: Selection,
        cell_flux: FloatArray,
        light_curve: LightCurve | None = None,
    ) -> SourceDensity:
        likelihood = likelihood_of(self.sky.detector, "table")
        return SourceDensity(likelihood, selection, source, cell_flux, light_curve)
