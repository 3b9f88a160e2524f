"""The folder that `nucalib fit` writes: tables, the posterior, figures and a page of them all."""

from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from nucalib.bayes.posterior import write_posterior
from nucalib.outputs import check_output_folder, file_stems
from nucalib.plots.folder import Drawings, Writers, data_note, figure_names, write_folder
from nucalib.plots.posterior_density import LABELS
from nucalib.plots.posterior_events import associations_figure, predictive_figure
from nucalib.plots.posterior_parameters import corner, count_figure, flux_figure
from nucalib.plots.report import Chapter, Item, Picture, Table, Text, write_page
from nucalib.plots.wording import probability
from nucalib.study.fit_query import FitQuery, FitResult
from nucalib.study.fit_sources import fit_sources

SUMMARY_COLUMNS = ["name", "p_detect", "log_odds", "n_mean", "n_lo", "n_hi", "gamma_mean"]
SUMMARY_COLUMNS += ["p_value", "p_post_trial", "converged"]
_CAPTIONS = {
    "corner": "The posterior of the source's expected events and its spectrum, against the priors.",
    "region": "The region's events and their true energies, by the probability that they are the "
    "source's.",
    "flux": "The source's flux. Beyond the dotted lines it rests on the spectrum's assumed form.",
    "checks": "The data against skies simulated from the posterior. A small p-value says that the "
    "model does not describe the data.",
}


def run_fit(query: FitQuery, folder: Path) -> FitResult:
    """All of `nucalib fit`."""
    names = [source.name for source in query.sources()]
    prefixes = {
        name: f"figures/{stem}_" for name, stem in zip(names, file_stems(names), strict=True)
    }
    tables = [f"{name}.csv" for name in ("summary", "associations", "prior_sensitivity")]
    possible = figure_names([prefix + kind for prefix in prefixes.values() for kind in _CAPTIONS])
    check_output_folder(folder, [*tables, "posterior.nc", "report.html", *possible])
    result = fit_sources(query)
    figures: Drawings = {
        prefixes[name] + kind: draw
        for name, detail in result.details.items()
        for kind, draw in _figures(*detail).items()
    }
    files: Writers = {
        "posterior.nc": partial(write_posterior, result.posterior, config=result.settings),
        "report.html": partial(_write_page, result, prefixes),
    }
    write_folder(folder, result.settings, result.tables, figures, files, query.cores)
    return result


def answer(row: dict[Any, Any]) -> str:
    """One row of the summary, in sentences."""
    text = (
        f"Pr(n̄ ≥ 1) = {probability(row['p_detect'])}, with n̄ = {row['n_mean']:.3g} "
        f"(90% interval {row['n_lo']:.1f} to {row['n_hi']:.1f}). At 1 TeV its flux is below "
        f"{row['flux_1tev_limit']:.2g} /GeV/cm²/s with 95% probability."
    )
    if "p_value" in row:
        relation = "≤" if row["p_value_basis"] == "upper bound" else "="
        text += (
            f" Background alone looks like this with p {relation} {row['p_value']:.2g} "
            f"({row['n_trials']:,} scrambles)."
        )
    return text if row["converged"] else f"{text} This fit did not converge; don't quote it."


def _figures(tree: xr.DataTree, source: int) -> Drawings:
    shapes = [n for n in LABELS if n in tree["posterior"] and n not in ("n", "log10_luminosity")]
    return {
        "corner": partial(corner, tree, source, None, "n", shapes[0])
        if shapes
        else partial(count_figure, tree, source),
        "region": partial(associations_figure, tree, source),
        "flux": partial(flux_figure, tree, source),
        "checks": partial(predictive_figure, tree),
    }


def _write_page(result: FitResult, prefixes: dict[str, str], path: Path) -> None:
    summary = result.summary.sort_values("log_odds", ascending=False, kind="stable")
    overview: list[Item] = [Text(text=note) for note in result.notes]
    overview.append(Table.of(summary.filter(SUMMARY_COLUMNS), "Intervals hold 90%."))
    chapters = [Chapter(title="The fit", findings=[], body=overview)]
    for row in summary[summary["name"].isin(result.details)].to_dict("records"):
        name = row["name"]
        body: list[Item] = [
            Picture(path=path.parent / f"{prefixes[name]}{kind}.png", caption=caption)
            for kind, caption in _CAPTIONS.items()
        ]
        events, priors = (
            table[table["name"] == name].drop(columns="name")
            for table in (result.tables["associations"], result.tables["prior_sensitivity"])
        )
        events = events[:10].astype({"mjd": str, "ra_deg": str, "dec_deg": str})
        body.append(Table.of(events, "The events that are likeliest to be the source's."))
        body.append(Table.of(priors, "The source alone, with these priors and then with others."))
        chapters.append(Chapter(title=name, findings=[answer(row)], body=body))
    write_page(path, "nucalib fit", chapters, result.settings, data_note(result.settings))
