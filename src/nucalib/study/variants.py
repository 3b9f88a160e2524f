"""A wrong model: the world that skies come from, and the one that the fit assumes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.bayes import Model
from nucalib.bayes.mixture import Component
from nucalib.bayes.predictive import simulate_at
from nucalib.config.checks import Variant
from nucalib.detector import Detector
from nucalib.detector.smearing import Smearing
from nucalib.simulate import SimulatedEvents, Simulator
from nucalib.simulate.reconstruction import Miscalibration, SimulatorKind


@dataclass(frozen=True, eq=False)
class World:
    """Simulates the skies of a `model` as a variant distorts them."""

    model: Model
    kind: SimulatorKind
    variant: Variant

    def simulate(
        self, rng: np.random.Generator, theta: FloatArray, counts: IntArray | None = None
    ) -> SimulatedEvents:
        """A sky at one row of theta, with Poisson signal or just `counts` events of each source."""
        tilt, fixed = self.variant.atmospheric_tilt, None if counts is None else counts.tolist()
        events = simulate_at(self._emitting, self._simulator, theta, rng, fixed, tilt)
        return replace(events, ang_err=events.ang_err * self.variant.ang_err_factor)

    @cached_property
    def _simulator(self) -> Simulator:
        variant, model, detector = self.variant, self.model, self.model.detector
        if variant.exposure_factor != 1:
            detector = detector.with_livetime(detector.livetime * variant.exposure_factor)
        scales = Miscalibration(energy_scale=variant.energy_factor)
        return Simulator(detector, model.selection, self.kind, model.sky, scales=scales)

    @cached_property
    def _emitting(self) -> Model:
        """The model whose sources have the cutoff, and still give the same number of events."""
        if self.variant.source_cutoff is None:
            return self.model
        energy = 10 ** midpoints(self.model.detector.log_energy_edges)
        cutoff = np.exp(-np.minimum(energy / self.variant.source_cutoff, 500))

        def cut_off(source: Component) -> Component:
            def cell_flux(shape: FloatArray) -> FloatArray:
                flux = source.cell_flux(shape) * cutoff
                return flux * (source.count_per_norm(shape) / (flux @ source.exposure))[:, None]

            return replace(source, cell_flux=cell_flux)

        components, n_sources = self.model.components, len(self.model.sources)
        sources = map(cut_off, components[:n_sources])
        return replace(self.model, components=(*sources, *components[n_sources:]))


def with_sampled_tables(detector: Detector, size: int, rng: np.random.Generator) -> Detector:
    """The detector as a release would describe it, with `size` events in a smearing table."""
    return detector.with_smearing(lambda smearing: _sampled(smearing, size, rng))


def _sampled(smearing: Smearing, size: int, rng: np.random.Generator) -> Smearing:
    blocks = np.split(smearing.probability, smearing.starts[1:-1])
    each = max(size // len(blocks), 1)
    counts = np.concatenate([rng.multinomial(each, block / block.sum()) for block in blocks])
    filled = counts > 0
    return replace(
        smearing,
        starts=np.append(0, filled.cumsum())[smearing.starts],
        lower=smearing.lower[filled],
        upper=smearing.upper[filled],
        probability=counts[filled] / each,
    )
