"""Skies simulated from the model's parameters, and checks of a fit against them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.bayes.associations import origin_probabilities
from nucalib.bayes.fitting import Fit
from nucalib.bayes.model import Model
from nucalib.detector import Events
from nucalib.simulate import SimulatedEvents, Simulator
from nucalib.simulate.reconstruction import CALIBRATED, Miscalibration, SimulatorKind

_ENERGY_STEP, _OFFSET_BINS = 0.25, 12


def simulate_at(
    model: Model,
    simulator: Simulator,
    theta: FloatArray,
    rng: np.random.Generator,
    counts: Sequence[int] | None = None,
    further_tilt: float = 0.0,
) -> SimulatedEvents:
    """Return a sky at one row of theta, with Poisson signal or `counts` events of each source.

    A source whose normalisation is NaN is absent. The simulator's own scales multiply theta's.
    """
    if (scales := model.miscalibration(theta)) != CALIBRATED:
        products = np.multiply(astuple(scales), astuple(simulator.scales))
        simulator = replace(simulator, scales=Miscalibration(*products))
    if model.measured is None:
        backgrounds = model.backgrounds(theta)
        tilt = backgrounds.atmospheric_tilt + further_tilt
        parts = [simulator.background(rng, replace(backgrounds, atmospheric_tilt=tilt))]
    else:
        parts = [model.measured.simulate(rng, np.exp(theta[model.components[-1].norm]))]
    for number, (source, component) in enumerate(
        zip(model.sources, model.components, strict=False)
    ):
        if np.isnan(theta[component.norm]):
            continue
        flux = component.flux(theta[None])[0]
        if counts is None:
            parts.append(simulator.poisson_signal(rng, source, flux, number))
        else:
            parts.append(simulator.fixed_signal(rng, source, flux, counts[number], number))
    return SimulatedEvents.concatenate(parts)


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """A histogram of the data, and the same of skies simulated from the posterior.

    `parameters[sky, k]` are the main ones that each sky was simulated with.
    """

    edges: FloatArray
    observed: IntArray
    replicated: IntArray
    parameters: FloatArray

    @property
    def bin_p_values(self) -> FloatArray:
        """How often a simulated sky has more events in each bin, with ties counted half."""
        more, equal = self.replicated > self.observed, self.replicated == self.observed
        return np.asarray((more + equal / 2).mean(axis=0))

    @property
    def p_value(self) -> float:
        """How often a sky would lie as far from its own fit, by Freeman and Tukey's χ².

        About the fit's prediction, simulated skies scatter by the noise plus the posterior's own
        spread M. The data were fitted, and scatter by the noise less M. So each sky's noise is
        shrunk to that, or the p-value would crowd towards 1 (Robins et al. 2000).
        """
        roots, centred = np.sqrt(self.replicated), self.parameters - self.parameters.mean(axis=0)
        mean, size = roots.mean(axis=0), len(roots)
        slopes, _, rank, _ = np.linalg.lstsq(centred / (centred.std(axis=0) + 1e-300), roots - mean)
        fitted = centred / (centred.std(axis=0) + 1e-300) @ slopes
        noise = (roots - mean - fitted) * np.sqrt(size / max(size - int(rank) - 1, 1))
        unit = noise.std(axis=0) + 1e-9
        # The regression itself takes rank / size of the noise for spread.
        spread, axes = np.linalg.eigh((fitted / unit).T @ (fitted / unit) / size)
        left = np.sqrt(np.clip(1 - spread + rank / size, 0, 1))
        distances = (((noise / unit) @ (axes * left) @ axes.T * unit) ** 2).sum(axis=1)
        observed = ((np.sqrt(self.observed) - mean) ** 2).sum()
        return float((1 + np.sum(distances >= observed - 1e-9)) / (1 + size))


def predictive_checks(
    fit: Fit, rng: np.random.Generator, n_skies: int = 200
) -> dict[str, PredictiveCheck]:
    """Return checks of log Ê, the offset in degrees from the nearest source, and declination."""
    model, region = fit.model, fit.model.selection.region
    if model.measured and np.array_equal(model.measured.observed.ra, fit.events.ra):
        # Or else the sources' events would be in each sky twice: scrambled, and simulated.
        signal = origin_probabilities(fit, n_skies)[:, : len(model.sources)].sum(axis=1)
        model = replace(model, measured=model.measured.without_signal(signal))
    lowest = model.selection.log_energy_min
    highest = max(fit.events.log_energy_reco.max(initial=lowest), lowest + 3) + 2 * _ENERGY_STEP
    south, north = np.degrees(region.dec_range)
    edges = {
        "log_energy_reco": np.arange(lowest, highest, _ENERGY_STEP),
        "offset_deg": np.linspace(0, np.degrees(region.radius), _OFFSET_BINS + 1),
        "dec_deg": np.linspace(south, north, _OFFSET_BINS + 1),
    }

    def histograms(events: Events) -> list[IntArray]:
        offset = region.nearest(events.ra, events.dec)[1]
        values = events.log_energy_reco, np.degrees(offset), np.degrees(events.dec)
        return [
            np.histogram(np.clip(value, bins[0], bins[-1]), bins)[0]
            for value, bins in zip(values, edges.values(), strict=True)
        ]

    kind: SimulatorKind = "detector" if model.table else "rayleigh"
    simulator = Simulator(model.detector, model.selection, kind, model.sky)
    thetas = rng.choice(fit.theta, n_skies)
    skies = [histograms(simulate_at(model, simulator, theta, rng)) for theta in thetas]
    signal = np.exp(fit.mixture.log_counts(thetas)[:, : len(model.sources)]).sum(axis=1)
    parameters = np.column_stack(
        [signal, thetas[:, [*model.components[0].shape, *model.nuisance_columns]]]
    )
    return {
        name: PredictiveCheck(edges[name], observed, np.array(replicated), parameters)
        for name, observed, *replicated in zip(edges, histograms(fit.events), *skies, strict=True)
    }
