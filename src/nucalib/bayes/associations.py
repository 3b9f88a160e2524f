"""Each event's origin and true energy, whose distributions given theta are exact."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from nucalib.arrays import FloatArray
from nucalib.bayes.fitting import Fit

_DRAWS_AT_ONCE = 128
_HOPELESS = 1e-3
_DEEPEST = 60.0


@dataclass(frozen=True, eq=False)
class Associations:
    """Posterior probabilities of `origin[event, component]` and `energy[event, cell]`."""

    origin: FloatArray
    energy: FloatArray


def associations(fit: Fit, most_draws: int = 2000) -> Associations:
    """Return each event's posterior probabilities of origin and of true energy."""
    return Associations(
        origin_probabilities(fit, most_draws), _energy_probabilities(fit, most_draws)
    )


def origin_probabilities(fit: Fit, most_draws: int) -> FloatArray:
    """Return Pr(λ_i = j) = r_j / Σ_l r_l averaged over the posterior, as [event, component].

    This is equation 6 of Capel et al. (2024).
    """
    mixture = fit.mixture
    origin = np.zeros((mixture.n_events, len(mixture.components)))
    for theta, weight in _weighted_draws(fit, most_draws):
        for number, reach in enumerate(mixture.reaches):
            rates = mixture.component_rates(number, theta)
            origin[reach.events, number] += np.vecdot(rates, weight[reach.events])
    return origin


def source_probabilities(fit: Fit, most_draws: int) -> FloatArray:
    """Return the first source's `origin_probabilities`, with zero where they are negligible.

    Those stay below `_HOPELESS` even with the greatest flux that any draw has at each energy.
    """
    mixture, source = fit.mixture, fit.model.components[0]
    brightest = abs(source.coefficients(fit.theta[:: -(-len(fit.theta) // most_draws)])).max(axis=0)
    rest = mixture.only([len(mixture.components) - 1]).rates(fit.theta[:1])[:, 0]
    reach = mixture.reaches[0]
    hopeful = reach.events[abs(reach.rows) @ brightest > _HOPELESS * rest[reach.events]]
    probability = np.zeros(mixture.n_events)
    fewer = replace(fit, mixture=mixture.subset(hopeful))
    probability[hopeful] = origin_probabilities(fewer, most_draws)[:, 0]
    return probability


def _energy_probabilities(fit: Fit, most_draws: int) -> FloatArray:
    model, mixture = fit.model, fit.mixture
    sums = [np.zeros(reach.rows.shape) for reach in mixture.reaches]
    for theta, weight in _weighted_draws(fit, most_draws):
        for total, component, reach in zip(sums, mixture.components, mixture.reaches, strict=True):
            total += reach.rows * (weight[reach.events] @ component.coefficients(theta))
    energy = np.zeros((mixture.n_events, model.detector.log_energy_edges.size - 1))
    for number, (total, component) in enumerate(zip(sums, mixture.components, strict=True)):
        by_bin = total.reshape(len(total), *component.template_exposure.shape).sum(axis=1)
        energy[mixture.reaches[number].events] += _in_cells(fit, number, np.maximum(by_bin, 0))
    return energy


def _in_cells(fit: Fit, number: int, probability: FloatArray) -> FloatArray:
    """Spread a component's `probability[event, bin]` over the cells of true energy."""
    model, component = fit.model, fit.model.components[number]
    if component.emission is None:
        # A background estimated from data has no spectrum, so its events count as atmospheric here.
        rows = model.atmospheric_rows(fit.events, model.likelihood.sky_rows(fit.events))
        probability = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300) * probability
        probability = probability @ model.table.likelihood.in_bin if model.table else probability
    if model.table is None:
        return probability
    if number < len(model.sources):
        sin_dec = np.sin(model.sources[number].dec)
    else:
        sin_dec = np.sin(model.selection.region.dec).mean()
    areas = [response.area.at(sin_dec) for response in model.detector.responses]
    spectrum = model.detector.response_livetimes @ areas
    if component.emission:
        spectrum = spectrum * component.flux(fit.theta).mean(axis=0)
    if number == len(model.components) - 1:
        widths = component.emission.cells[1] if component.emission else 1
        spectrum = spectrum * model.atmosphere.at(sin_dec) / np.maximum(widths, 1e-300)
    return _interpolated(probability, spectrum, model.table.likelihood.in_bin)


def _interpolated(probability: FloatArray, spectrum: FloatArray, in_bin: FloatArray) -> FloatArray:
    """The table gives an event one likelihood in each wide bin: its `probability` over the prior's.

    Its logarithm is interpolated between the bins' centres, and multiplies the `spectrum[cell]` of
    all events. Each event keeps its total probability.
    """
    cells, prior = np.arange(len(in_bin)), spectrum @ in_bin
    centres = (cells @ in_bin / in_bin.sum(axis=0))[prior > 0]
    if centres.size < 2 or not len(probability):
        return np.asarray(probability.sum(axis=1)[:, None] * spectrum / max(prior.sum(), 1e-300))
    log_ratio = np.log(np.maximum(probability[:, prior > 0] / prior[prior > 0], 1e-300))
    log_ratio = np.maximum(log_ratio - log_ratio.max(axis=1, keepdims=True), -_DEEPEST)
    smooth = PchipInterpolator(centres, log_ratio, axis=1)(np.clip(cells, *centres[[0, -1]]))
    density = np.exp(smooth) * spectrum
    return np.asarray(density * (probability.sum(axis=1) / density.sum(axis=1))[:, None])


def _weighted_draws(fit: Fit, most_draws: int) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Blocks of draws, each with 1 / (number of draws × total rate) as [event, draw]."""
    theta = fit.theta[:: -(-len(fit.theta) // most_draws)]
    for block in np.array_split(theta, -(-len(theta) // _DRAWS_AT_ONCE)):
        yield block, 1 / (len(theta) * fit.mixture.rates(block))
