"""The named quantities that are reported of theta."""

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.building import luminosity_measure
from nucalib.bayes.mixture import Component
from nucalib.bayes.model import Model
from nucalib.sky import Source
from nucalib.sky.emission import FLUX_ENERGY, is_logged

_LN10 = np.log(10)


def source_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """n̄, log10(L / erg s⁻¹), the spectrum's free parameters, and dN/dE at 1 TeV in /GeV/cm²/s.

    Each is [draw, source]. A source with no redshift has NaN for its luminosity.
    """
    own = [
        _quantities(model, source, component, theta)
        for source, component in zip(model.sources, model.components, strict=False)
    ]
    return {name: np.column_stack([values[name] for values in own]) for name in own[0]}


def shape_names(model: Model) -> list[str]:
    """The reported names of the sources' free spectral parameters. Energies are in GeV."""
    emission = model.components[0].emission
    assert emission is not None
    names = (name.replace("index", "gamma") for name in emission.free)
    return [f"log10_{name}" if is_logged(name) else name for name in names]


def varied_names(model: Model) -> list[str]:
    """Those of `source_quantities` that a fit estimates; the flux follows from them."""
    has_distance = all(source.redshift for source in model.sources)
    return ["n", *["log10_luminosity"] * has_distance, *shape_names(model)]


def source_flux(component: Component, theta: FloatArray, energy: FloatArray) -> FloatArray:
    """dN/dE in /GeV/cm²/s, as [draw, energy]; zero beyond the spectrum's bounds."""
    emission = component.emission
    assert emission is not None
    flux = emission.flux(energy, theta[:, component.shape]) * emission.spectrum.contains(energy)
    return np.asarray(np.exp(theta[:, component.norm, None]) * flux)


def _quantities(
    model: Model, source: Source, component: Component, theta: FloatArray
) -> dict[str, FloatArray]:
    emission = component.emission
    assert emission is not None
    shape, log_luminosity = theta[:, component.shape], np.full(len(theta), np.nan)
    if source.redshift:
        measure = luminosity_measure(model.sky, source, emission.spectrum)
        log_luminosity = theta[:, component.norm] + np.log(emission.measured(measure, shape))
    return {
        "n": np.exp(component.log_count(theta)),
        "log10_luminosity": log_luminosity / _LN10,
        **{
            name: values / (_LN10 if is_logged(name) else 1)
            for name, values in zip(shape_names(model), shape.T, strict=True)
        },
        "flux_1tev": source_flux(component, theta, np.array([FLUX_ENERGY]))[:, 0],
    }


def shared_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """The backgrounds' parameters and, with partial pooling, the population's, each as [draw]."""
    last = np.exp(theta[:, model.components[-1].norm])
    quantities = {"background_scale": last}
    if model.measured is None:
        diffuse = model.components[-2]
        quantities = {
            "diffuse_flux": np.exp(theta[:, diffuse.norm]),
            "diffuse_gamma": theta[:, diffuse.shape[0]],
            "atmospheric_flux": last,
        }
    pooled = [(f"log10_{model.normalisation}", _LN10), ("gamma", 1)]
    for pool, (name, unit) in zip(model.pools, pooled, strict=False):
        quantities[f"population_{name}"] = theta[:, pool.mean] / unit
        quantities[f"population_{name}_spread"] = np.exp(theta[:, pool.log_spread]) / unit
    return quantities
