"""The named quantities that are reported of theta."""

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.model import Model

_LN10 = np.log(10)


def source_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """n̄, log10(L / erg s⁻¹), γ and the flux at 1 TeV in /GeV/cm²/s, each as [draw, source]."""
    sources = model.components[: len(model.sources)]
    return {
        "n": np.exp(np.column_stack([source.log_count(theta) for source in sources])),
        "log10_luminosity": theta[:, [source.norm for source in sources]] / _LN10,
        "gamma": theta[:, [source.shape[0] for source in sources]],
        "flux_1tev": np.column_stack([_flux(model, n, theta, 1e3) for n in range(len(sources))]),
    }


def _flux(model: Model, number: int, theta: FloatArray, energy: float) -> FloatArray:
    source, component = model.sources[number], model.components[number]
    index = theta[:, component.shape[0]]
    particles = np.exp(theta[:, component.norm]) * model.sky.flux_per_luminosity(source, index)
    return np.asarray(particles * model.sky.spectrum_at_earth(source).density(energy, index))


def shared_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """The backgrounds' parameters and, with partial pooling, the population's, each as [draw]."""
    diffuse, atmospheric = model.components[-2:]
    quantities = {
        "diffuse_flux": np.exp(theta[:, diffuse.norm]),
        "diffuse_gamma": theta[:, diffuse.shape[0]],
        "atmospheric_flux": np.exp(theta[:, atmospheric.norm]),
    }
    for pool, (name, unit) in zip(
        model.pools, [("log10_luminosity", _LN10), ("gamma", 1)], strict=False
    ):
        quantities[f"population_{name}"] = theta[:, pool.mean] / unit
        quantities[f"population_{name}_spread"] = np.exp(theta[:, pool.log_spread]) / unit
    return quantities
