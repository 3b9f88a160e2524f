"""The named quantities that are reported of theta."""

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.model import Model

_LN10 = np.log(10)


def source_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """n̄, log10(L / erg s⁻¹) and γ, each as [draw, source]."""
    sources = model.components[: len(model.sources)]
    return {
        "n": np.exp(np.column_stack([source.log_count(theta) for source in sources])),
        "log10_luminosity": theta[:, [source.norm for source in sources]] / _LN10,
        "gamma": theta[:, [source.shape[0] for source in sources]],
    }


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
