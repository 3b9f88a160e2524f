"""The folder that `nucalib fit` writes: tables, the posterior, figures and a page of them all."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from nucalib.analysis.methods.bayes.query import FitQuery, FitResult
from nucalib.analysis.queries.query import best_first
from nucalib.analysis.significance.p_values import AT_POLE, is_excess
from nucalib.bayes.posterior import write_posterior
from nucalib.io.outputs import file_stems
from nucalib.plots.answers.fit import SUMMARY_COLUMNS, joint_lines, source_lines
from nucalib.plots.answers.sentences import Row, shown, title_of, unresolved_lines
from nucalib.plots.folder import Drawings, Writers, data_note, figure_names, write_folder
from nucalib.plots.limits import limits_figure
from nucalib.plots.posterior.density import LABELS, plain
from nucalib.plots.posterior.events import associations_figure, predictive_figure
from nucalib.plots.posterior.parameters import corner, count_figure, flux_figure
from nucalib.plots.report import Chapter, Item, Picture, Table, Text, write_page

_TABLES = ("limits", "associations", "prior_sensitivity", "population")
_CAPTIONS = {
    "corner": "The posterior of the source's expected events and its spectrum, against the priors.",
    "region": "The region's events and their true energies, by the probability that they are the "
    "source's.",
    "flux": "The source's flux, or without an excess its upper limits. Beyond the energies of its "
    "events, either rests on the spectrum's assumed form.",
    "checks": "The data against skies simulated from the posterior. A small p-value says that the "
    "model does not describe the data.",
}
# Without a p-value, a flux is drawn from these log odds up.
_CLEAR_LOG_ODDS = 5.0


def fit_files(query: FitQuery) -> list[str]:
    """Return the files that the fit may write, besides those of every command."""
    stems = [prefix + kind for prefix in _prefixes(query).values() for kind in _CAPTIONS]
    return [
        *(f"{name}.csv" for name in _TABLES),
        "posterior.nc",
        "report.html",
        *figure_names(stems),
    ]


def write_fit(result: FitResult, folder: Path) -> None:
    query, prefixes = result.query, _prefixes(result.query)
    ends = {"from": query.mjd_min, "to": query.mjd_max}
    stated = [f"{word} {mjd:.12g}" for word, mjd in ends.items() if mjd is not None]
    window = f"\nMJD {' '.join(stated)}" * bool(stated)
    figures: Drawings = {
        prefixes[row["name"]] + kind: partial(_titled, draw, plain(title_of(row)) + window)
        for row in _detailed(result)
        for kind, draw in _figures(result, row).items()
    }
    files: Writers = {
        "posterior.nc": partial(write_posterior, result.posterior, config=result.settings),
        "report.html": partial(_write_page, result, prefixes),
    }
    write_folder(result, folder, figures, files)


def _prefixes(query: FitQuery) -> dict[str, str]:
    names = [source.name for source in query.sources()]
    return {name: f"figures/{stem}_" for name, stem in zip(names, file_stems(names), strict=True)}


def _detailed(result: FitResult) -> list[Row]:
    ranked = best_first(result.summary, "log_odds")
    return list(ranked[ranked["name"].isin(result.details)].to_dict("records"))


def _figures(result: FitResult, row: Row) -> Drawings:
    (tree, source), limits = result.details[row["name"]], result.tables["limits"]
    shapes = [n for n in LABELS if n in tree["posterior"] and n not in ("n", "log10_luminosity")]
    shapes = [name for name in shapes if row[f"{name}_lo"] < row[f"{name}_hi"]]
    is_seen = is_excess(row) if "p_value" in row else row["log_odds"] > _CLEAR_LOG_ODDS
    figures: Drawings = {
        "corner": partial(corner, tree, source, None, "n", shapes[0])
        if shapes
        else partial(count_figure, tree, source),
        "region": partial(associations_figure, tree, source),
        "flux": partial(flux_figure, tree, source)
        if is_seen
        else partial(limits_figure, limits[limits["name"] == row["name"]]),
        "checks": partial(predictive_figure, tree),
    }
    return {"checks": figures["checks"]} if math.isnan(row["n_median"]) else figures


def _titled(draw: Callable[[], Figure], title: str) -> Figure:
    """The source's name goes above the legend, or without one above the topmost panel."""
    figure = draw()
    if figure.legends:
        figure.legends[0].set_title(title)
    else:
        next((axes for axes in figure.axes if axes.get_title()), figure.axes[0]).set_title(title)
    return figure


def _write_page(result: FitResult, prefixes: dict[str, str], path: Path) -> None:
    summary = shown(best_first(result.summary, "log_odds"), SUMMARY_COLUMNS)
    overview: list[Item] = [Text(text=note) for note in result.notes]
    if result.summary["n_median"].isna().any():
        overview.append(Text(text=f"An empty row has no p-value, estimate or limit: {AT_POLE}."))
    overview.append(Table.of(summary, "Intervals hold 90%. Fluxes are in /GeV/cm²/s at 1 TeV."))
    findings = joint_lines(result) + unresolved_lines(result.summary)
    chapters = [Chapter(title="The fit", findings=findings, body=overview)]
    for row in _detailed(result):
        name = row["name"]
        body: list[Item] = [
            Picture(path=path.parent / f"{prefixes[name]}{kind}.png", caption=_CAPTIONS[kind])
            for kind in _figures(result, row)
        ]
        events, priors = (
            table[table["name"] == name].drop(columns="name")
            for table in (result.tables["associations"], result.tables["prior_sensitivity"])
        )
        events = events[:10].astype({"mjd": str, "ra_deg": str, "dec_deg": str})
        body.append(Table.of(events, "The events that are likeliest to be the source's."))
        caption = "The source alone, with the priors of detection and then with others."
        body.append(Table.of(priors, caption))
        first, *rest = source_lines(row, result.tables["limits"])
        findings = [first[0].upper() + first[1:], *rest]
        chapters.append(Chapter(title=title_of(row), findings=findings, body=body))
    write_page(path, "nucalib fit", chapters, result.settings, data_note(result.settings))
