"""A fit as the tree of datasets that ArviZ reads, and as a netCDF file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nucalib.arrays import FloatArray, midpoints
from nucalib.bayes.associations import associations
from nucalib.bayes.conditions import fit_conditions
from nucalib.bayes.fitting import Fit
from nucalib.bayes.model import Model
from nucalib.bayes.predictive import PredictiveCheck, predictive_checks
from nucalib.bayes.quantities import shared_quantities, source_flux, source_quantities
from nucalib.bayes.stan.sampler import CHAINS
from nucalib.bayes.summary import source_summary, total_summary
from nucalib.io.files import written_whole
from nucalib.io.provenance import netcdf_stamp

_PRIOR_DRAWS = 4000
_FLUX_QUANTILES = [0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95]


def posterior_tree(
    fit: Fit,
    rng: np.random.Generator,
    estimates: Fit | None = None,
    summary: pd.DataFrame | None = None,
) -> xr.DataTree:
    """Return everything that figures need of a fit. docs/formats.md lists the groups.

    The log odds and the conditions of their calibration are those of `fit`. Draws, and all that
    follows from them, are those of `estimates`, which is by default `fit`. `summary` has a row for
    each source, and is by default their `source_summary`.
    """
    estimates = estimates or fit
    if summary is None:
        summary = source_summary(fit, estimates)
    model = estimates.model
    events = {
        field.name: ("event", getattr(fit.events, field.name)) for field in fields(fit.events)
    }
    observed = {"angle_units": "rad", "footprint": astuple(model.selection.region.within)}
    groups = {
        "posterior": posterior_draws(estimates),
        "sample_stats": sample_stats(estimates),
        "prior": _draws(model, model.draw_prior(rng, _PRIOR_DRAWS), 1),
        "observed_data": xr.Dataset(events, attrs=observed),
        "summary": _summary(fit, estimates, summary),
        "associations": _associations(estimates),
        "spectrum": _spectrum(estimates),
    }
    checks = predictive_checks(estimates, rng)
    groups |= {f"checks/{name}": _check(check) for name, check in checks.items()}
    return xr.DataTree.from_dict(groups)


def posterior_draws(fit: Fit) -> xr.Dataset:
    """Return the reported quantities, as [chain, draw] or [chain, draw, source]."""
    return _draws(fit.model, fit.theta, CHAINS)


def sample_stats(fit: Fit) -> xr.Dataset:
    """Return the sampler's record of each draw. `lp` and `energy` are in its own coordinates."""
    kinds = {"diverging": bool, "tree_depth": int, "n_steps": int}
    variables: dict[str, Any] = {
        name: (("chain", "draw"), values.reshape(CHAINS, -1).astype(kinds.get(name, float)))
        for name, values in fit.sample_stats.items()
    }
    return xr.Dataset(variables, {"chain": range(CHAINS), "draw": range(len(fit.theta) // CHAINS)})


def without_empty(tree: xr.DataTree) -> xr.DataTree:
    """Return the tree less its variables that are all NaN, as a luminosity without a redshift."""

    def filled(group: xr.Dataset) -> xr.Dataset:
        return group.drop_vars([k for k, own in group.items() if own.size and own.isnull().all()])

    return tree.map_over_datasets(filled)


def write_posterior(tree: xr.DataTree, path: Path, config: Mapping[str, Any]) -> None:
    """Write the tree as netCDF, with the `config` and versions that made it."""
    tree.attrs = netcdf_stamp(config)
    with written_whole(path) as partial:
        without_empty(tree).to_netcdf(partial, engine="netcdf4")


def _summary(fit: Fit, estimates: Fit, table: pd.DataFrame) -> xr.Dataset:
    model = fit.model
    summary = xr.Dataset.from_dataframe(table.set_index("name").rename_axis("source"))
    for name, column in summary.items():
        if column.dtype.kind == "O" and name in table:  # netCDF holds no pandas text
            summary[name] = "source", table[name].fillna("").to_numpy(str)
    summary["ra_deg"] = "source", np.degrees([source.ra for source in model.sources])
    summary["dec_deg"] = "source", np.degrees([source.dec for source in model.sources])
    # A lower bound claims a signal, which is for the priors of detection to do.
    totals = total_summary(estimates) | {"n_lower_bound": total_summary(fit)["n_lower_bound"]}
    summary = summary.assign({f"total_{name}": value for name, value in totals.items()})
    summary.attrs = asdict(estimates.diagnostics) | {
        "radius_deg": np.degrees(model.selection.region.radius),
        "conditions": json.dumps(fit_conditions(model)),
    }
    return summary


def _draws(model: Model, theta: FloatArray, n_chains: int) -> xr.Dataset:
    quantities = source_quantities(model, theta)
    quantities["n_total"] = quantities["n"].sum(axis=1)
    dimensions = ("chain", "draw", "source")
    variables = {
        name: (dimensions[: draws.ndim + 1], draws.reshape(n_chains, -1, *draws.shape[1:]))
        for name, draws in (quantities | shared_quantities(model, theta)).items()
        if not np.isnan(draws).all()
    }
    labels = range(n_chains), range(len(theta) // n_chains), [s.name for s in model.sources]
    return xr.Dataset(variables, dict(zip(dimensions, map(list, labels), strict=True)))


def _spectrum(fit: Fit) -> xr.Dataset:
    """Quantiles of dN/dE, and the true energies between which 90% of the expected events lie."""
    sources, edges = (
        fit.model.components[: len(fit.model.sources)],
        fit.model.detector.log_energy_edges,
    )
    energy = 10 ** edges[::2]
    bands = [np.quantile(source_flux(s, fit.theta, energy), _FLUX_QUANTILES, 0) for s in sources]
    counts = [np.cumsum(s.flux(fit.theta).mean(axis=0) * s.exposure) for s in sources]
    seen = [10 ** np.interp([0.05, 0.95], own / own[-1], edges[1:]) for own in counts]
    return xr.Dataset(
        {"flux": (("source", "quantile", "energy"), bands), "seen": (("source", "end"), seen)},
        {"quantile": _FLUX_QUANTILES, "energy": energy},
    )


def _associations(fit: Fit) -> xr.Dataset:
    found = associations(fit)
    return xr.Dataset(
        {
            "origin": (("event", "component"), found.origin),
            "energy": (("event", "log_energy_true"), found.energy.astype(np.float32)),
        },
        {
            "component": [component.name for component in fit.model.components],
            "log_energy_true": midpoints(fit.model.detector.log_energy_edges),
        },
    )


def _check(check: PredictiveCheck) -> xr.Dataset:
    return xr.Dataset(
        {
            "edges": ("edge", check.edges),
            "observed": ("bin", check.observed),
            "replicated": (("sky", "bin"), check.replicated),
            "bin_p_value": ("bin", check.bin_p_values),
            "p_value": check.p_value,
        }
    )
