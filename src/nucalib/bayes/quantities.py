"""The named quantities that are reported of theta."""

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.building import luminosity_measure
from nucalib.bayes.mixture import Component
from nucalib.bayes.model import Model
from nucalib.sky import Source
from nucalib.sky.emission import FLUX_ENERGY
from nucalib.sky.spectra import Parameter, TabulatedSpectrum

_LN10 = np.log(10)
_PIVOT_NODES = 101


def source_quantities(
    model: Model, theta: FloatArray, place: int | None = None
) -> dict[str, FloatArray]:
    """Return n̄, log10(L / erg s⁻¹), the `shape_names`, and dN/dE at 1 TeV in /GeV/cm²/s.

    Each is [draw, source], for all sources or the one at `place`. A source with no redshift has NaN
    for its luminosity, and a spectrum that does not reach 1 TeV for its flux. A table adds
    `table_multiple`, the flux over its own.
    """
    parameters = _reported_parameters(model)
    own = [
        _quantities(model, model.sources[number], model.components[number], theta, parameters)
        for number in (range(len(model.sources)) if place is None else [place])
    ]
    return {name: np.column_stack([values[name] for values in own]) for name in own[0]}


def shape_names(model: Model) -> list[str]:
    """Return the reported names of the spectral parameters that vary. Energies are in GeV.

    One that is fixed for some sources, or at several values, is among them.
    """
    return [parameter.column for parameter in _reported_parameters(model)]


def varied_names(model: Model) -> list[str]:
    """Return those of `source_quantities` that a fit estimates; the flux follows from them."""
    has_distance = all(source.redshift for source in model.sources)
    return ["n", *["log10_luminosity"] * has_distance, *shape_names(model)]


def source_flux(component: Component, theta: FloatArray, energy: FloatArray) -> FloatArray:
    """Return dN/dE in /GeV/cm²/s at energies in GeV, as [draw, energy]; zero out of bounds."""
    emission = component.emission
    assert emission is not None
    flux = emission.flux(energy, theta[:, component.shape]) * emission.spectrum.contains(energy)
    return np.asarray(np.exp(theta[:, component.norm, None]) * flux)


def pivot_energy(component: Component, theta: FloatArray) -> float:
    """Return the energy in GeV at which ln dN/dE varies least over the draws.

    It lies within the central 90% of the true energies of the source's events. With a fixed
    spectrum all energies are measured alike, and it is their median.
    """
    emission = component.emission
    assert emission is not None
    counts = component.flux(theta).mean(axis=0) * component.exposure
    low, median, high = emission.energy_quantiles(counts, np.array([0.05, 0.5, 0.95]))
    energy = np.geomspace(low, high, _PIVOT_NODES)
    energy = energy[emission.emits_at(energy)]
    if not (emission.free and energy.size):
        return float(median)
    log_flux = np.log(np.maximum(source_flux(component, theta, energy), 1e-300))
    return float(energy[log_flux.var(axis=0).argmin()])


def component_quantities(
    model: Model, source: Source, component: Component, theta: FloatArray
) -> dict[str, FloatArray]:
    """Return those of `source_quantities` that measure one source's strength, each as [draw]."""
    emission = component.emission
    assert emission is not None
    shape, log_luminosity = theta[:, component.shape], np.full(len(theta), np.nan)
    if source.redshift:
        measure = luminosity_measure(model.sky, source, emission.spectrum)
        log_luminosity = theta[:, component.norm] + np.log(emission.measured(measure, shape))
    flux = source_flux(component, theta, np.array([FLUX_ENERGY]))[:, 0]
    quantities = {
        "n": np.exp(component.log_count(theta)),
        "log10_luminosity": log_luminosity / _LN10,
        "flux_1tev": np.where(emission.emits_at(FLUX_ENERGY), flux, np.nan),
    }
    if isinstance(table := emission.spectrum_at(shape), TabulatedSpectrum):
        energy, width = emission.cells
        from_table = table.stated_flux(energy) @ (width * component.exposure)
        quantities["table_multiple"] = quantities["n"] / np.where(from_table, from_table, np.nan)
    return quantities


def _quantities(
    model: Model,
    source: Source,
    component: Component,
    theta: FloatArray,
    parameters: list[Parameter],
) -> dict[str, FloatArray]:
    emission = component.emission
    assert emission is not None
    strengths = component_quantities(model, source, component, theta)
    quantities = {name: strengths.pop(name) for name in ("n", "log10_luminosity")}
    for parameter in parameters:
        if (name := parameter.name) in emission.free:
            values = theta[:, component.shape[emission.free.index(name)]]
        else:
            value = parameter.to_theta(getattr(emission.spectrum, name))
            values = np.full(len(theta), value, float)
        quantities[parameter.column] = values / (_LN10 if parameter.is_logged else 1)
    return quantities | strengths


def _reported_parameters(model: Model) -> list[Parameter]:
    emissions = [c.emission for c in model.components[: len(model.sources)] if c.emission]
    return [
        parameter
        for parameter in model.sky.source_spectrum.declared
        if any(parameter.name in emission.free for emission in emissions)
        or len({getattr(emission.spectrum, parameter.name) for emission in emissions}) > 1
    ]


def shared_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """Return the parameters of the backgrounds, the scales and any population, each as [draw]."""
    last = np.exp(theta[:, model.components[-1].norm])
    quantities = {"background_scale": last}
    if model.measured is None:
        diffuse = model.components[-2]
        quantities = {
            "diffuse_flux": np.exp(theta[:, diffuse.norm]),
            "diffuse_gamma": theta[:, diffuse.shape[0]],
            "atmospheric_flux": last,
        }
        if tilt := model.components[-1].shape:
            quantities["atmospheric_tilt"] = -theta[:, tilt[0]]
    quantities |= {name: np.exp(theta[:, column]) for name, column in model.scale_columns.items()}
    pooled = [(f"log10_{model.normalisation}", _LN10), ("gamma", 1)]
    for pool, (name, unit) in zip(model.pools, pooled, strict=False):
        quantities[f"population_{name}"] = theta[:, pool.mean] / unit
        quantities[f"population_{name}_spread"] = np.exp(theta[:, pool.log_spread]) / unit
    return quantities
