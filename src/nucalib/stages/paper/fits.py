"""The fits of the paper's one sky. With no source to fit, a posterior is a tree with no groups."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.sample import Sample
from nucalib.bayes import Fit, Model, fit
from nucalib.bayes.posterior import posterior_tree
from nucalib.bayes.quantities import source_quantities
from nucalib.bayes.stan.latent import fit_latent
from nucalib.config import Config
from nucalib.config.paper import Case
from nucalib.simulate import SimulatedEvents, stream
from nucalib.sky.catalogue import Entry
from nucalib.study.joint.models import joint_analysis
from nucalib.study.observatory import Observatory


def joint_posterior(
    config: Config,
    observatory: Observatory,
    entries: Sequence[Entry],
    events: SimulatedEvents,
    case: Case,
    executable: Path,
) -> xr.DataTree:
    if not entries:
        return xr.DataTree()
    rng = stream(config.seed, "paper", "joint", case)
    model = joint_analysis(config, observatory, entries, case).model
    return posterior_tree(fit(model, events, rng, executable), rng)


def single_source_posterior(
    config: Config,
    observatory: Observatory,
    entries: Sequence[Entry],
    events: SimulatedEvents,
    programs: Mapping[str, Path],
) -> xr.DataTree:
    """The first source's posterior. Its group `kept_events` holds the fits of Figure 5."""
    if not entries:
        return xr.DataTree()
    settings, rng = config.paper.single_source, stream(config.seed, "paper", "single source")
    source = entries[0].source
    sample, priors = Sample(observatory.detector), {source.name: config.priors}
    model = Analysis(sample, (source,), config, observatory.sky, priors=priors).model
    events = events[model.selection.passes(events)]
    engine = fit_latent if settings.program == "latent_energies" else fit
    whole = engine(model, events, rng, programs[settings.program])
    tree, own = posterior_tree(whole, rng), int(np.sum(events.component == 0))
    fits = {
        count: _fit_keeping(config, model, events, count, programs["point_sources"])
        for count in sorted(settings.kept_events)
        if count < own
    }
    for count, result in (fits | {own: whole}).items():
        tree[f"kept_events/{count}"] = xr.Dataset(
            {
                "n": ("draw", source_quantities(model, result.theta)["n"][:, 0]),
                "p_detect": expit(result.log_odds[0]),
                "converged": result.diagnostics.converged,
            }
        )
    return tree


def first_source_events(events: SimulatedEvents, count: int) -> SimulatedEvents:
    """The events without any of the first source's after its earliest `count`."""
    own = events.component == 0
    return events[~own | (np.cumsum(own) <= count)]


def _fit_keeping(
    config: Config, model: Model, events: SimulatedEvents, count: int, executable: Path
) -> Fit:
    rng = stream(config.seed, "paper", "kept events", count)
    return fit(model, first_source_events(events, count), rng, executable)


def summary_table(trees: Mapping[str, xr.DataTree]) -> pd.DataFrame:
    """A row for each fit and source, with that fit's totals and diagnostics."""
    tables = [
        summary.to_dataframe().reset_index(names="name").assign(**summary.attrs)
        for tree in trees.values()
        if tree.children
        for summary in [tree["summary"].to_dataset()]
    ]
    if not tables:
        return pd.DataFrame(columns=["fit", "name"])
    return pd.concat(tables, keys=list(trees), names=["fit"]).reset_index("fit")
