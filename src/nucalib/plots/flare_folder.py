"""The folder that `nucalib flares` writes: tables, trials and figures."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from nucalib.analysis.methods.flares.query import FlareQuery, FlareResult
from nucalib.analysis.methods.flares.sources import search_flares
from nucalib.analysis.methods.llh.query import read_sample
from nucalib.analysis.queries import arguments
from nucalib.errors import naming_arguments
from nucalib.frequentist.flares import FlareSample
from nucalib.io.outputs import check_output_folder
from nucalib.plots import flare_search as plots
from nucalib.plots.folder import Drawings, Writers, figure_names, write_folder, write_trials


@naming_arguments()
def run_flares(query: FlareQuery, folder: Path) -> tuple[FlareResult, str]:
    """All of `nucalib flares`. Returns the result, and a line on the events that were used."""
    arguments.require_query(query, FlareQuery)
    folder, sources = (
        arguments.as_path("folder", folder),
        [entry.source for entry in query.entries()],
    )
    query.require_affordable(len(sources))
    check_output_folder(folder, _file_names(query))
    sample, settings, note, response_check = read_sample(query)
    result = search_flares(FlareSample(sample), sources, query)
    result.tables["response_check"] = response_check
    files: Writers = {}
    if query.trials:
        names = [source.name for source in sources]
        files["trials.nc"] = partial(write_trials, names, result.trials, settings)
    write_folder(folder, settings, result.tables, search_figures(result.tables), files, query.cores)
    return result, note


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


def _file_names(query: FlareQuery) -> list[str]:
    tables, figures = (
        ["summary", "weaker_flares", "events", "seasons", "response_check"],
        ["weights"],
    )
    if query.trials and query.catalogue is not None:
        tables += ["hemispheres", "population", "binomial", "binomial_trials"]
        figures += ["catalogue", "significances", "cumulative", "binomial", "binomial_trials"]
    tables += ["limits"] * query.limits + ["variability"] * bool(query.variability)
    trials = ["trials.nc"] * bool(query.trials)
    return [*(f"{name}.csv" for name in tables), *figure_names(figures), *trials]
