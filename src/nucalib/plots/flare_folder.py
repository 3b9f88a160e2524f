"""The folder that `nucalib flares` writes: tables, trials and figures."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from nucalib.analysis.methods.flares.query import FlareQuery, FlareResult
from nucalib.plots import flare_search as plots
from nucalib.plots.folder import Drawings, Writers, figure_names, write_folder, write_trials


def write_flares(result: FlareResult, folder: Path) -> None:
    names = [source.name for source in result.query.sources()]
    files: Writers = {}
    if result.query.trials:
        files["trials.nc"] = partial(write_trials, names, result.trials, result.settings)
    write_folder(result, folder, search_figures(result.tables), files)


def search_figures(tables: Mapping[str, pd.DataFrame]) -> Drawings:
    """Every figure that these tables of a search allow."""
    summary, seasons = tables["summary"], tables["seasons"]
    figures: Drawings = {
        "weights": partial(plots.weights_figure, summary, tables["events"], seasons)
    }
    if "hemispheres" in tables:
        tests = tables["binomial_trials"], tables["hemispheres"]
        figures |= {
            "catalogue": partial(plots.catalogue_figure, summary),
            "significances": partial(plots.significance_figure, summary, seasons),
            "cumulative": partial(plots.cumulative_figure, tables["binomial"]),
            "binomial": partial(plots.binomial_figure, tables["binomial"]),
            "binomial_trials": partial(plots.posterior_binomial_figure, *tests),
        }
    return figures


def flare_files(query: FlareQuery) -> list[str]:
    """Return the files that the search may write, besides those of every command."""
    tables, figures = ["weaker_flares", "events", "seasons"], ["weights"]
    if query.trials and query.catalogue is not None:
        tables += ["hemispheres", "population", "binomial", "binomial_trials"]
        figures += ["catalogue", "significances", "cumulative", "binomial", "binomial_trials"]
    tables += ["limits"] * query.limits + ["variability"] * bool(query.variability)
    trials = ["trials.nc"] * bool(query.trials)
    return [*(f"{name}.csv" for name in tables), *figure_names(figures), *trials]
