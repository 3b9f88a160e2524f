"""The folder that `nucalib llh` writes: tables, trials, a HEALPix file and figures."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
from astropy.table import Table

from nucalib.analysis.methods.llh.query import LlhQuery, LlhResult
from nucalib.analysis.methods.llh.sources import search_sources
from nucalib.analysis.queries.query import FEWEST_TRIALS_FOR_LIMITS
from nucalib.errors import naming_arguments
from nucalib.io.files import written_whole
from nucalib.io.provenance import stamp
from nucalib.plots import llh_search as plots
from nucalib.plots.answers.llh import spectrum_name
from nucalib.plots.answers.sentences import title_of
from nucalib.plots.folder import Drawings, Writers, checked_folder, write_folder, write_trials


@naming_arguments()
def run_llh(query: LlhQuery, folder: Path) -> LlhResult:
    """All of `nucalib llh`."""
    folder = checked_folder(query, LlhQuery, folder, _file_names)
    write_llh(result := search_sources(query), folder)
    return result


def write_llh(result: LlhResult, folder: Path) -> None:
    query = result.query
    files: Writers = {}
    if query.scan is not None:
        files["scan.fits"] = partial(_write_healpix, result, query.scan)
    if result.trials.size:
        names = list(result.summary["name"])
        files["trials.nc"] = partial(write_trials, names, result.trials, result.settings)
    write_folder(result, folder, _figures(query, result), files)


def _file_names(query: LlhQuery) -> list[str]:
    def with_figure(name: str, suffix: str) -> list[str]:
        return [f"{name}.{kind}" for kind in (suffix, "png", "pdf")]

    if query.scan is not None:
        return ["scan.fits", *with_figure("scan", "csv")]
    return [
        *with_figure("contours", "csv"),
        *(with_figure("trials", "nc") if query.trials else []),
        *(["population.csv"] if query.trials and query.catalogue else []),
        *(with_figure("limits", "csv") if query.trials >= FEWEST_TRIALS_FOR_LIMITS else []),
        *(with_figure("differential", "csv") if query.differential else []),
    ]


def _figures(query: LlhQuery, result: LlhResult) -> Drawings:
    tables, summary = result.tables, result.summary
    if (nside := query.scan) is not None:
        return {
            "scan": lambda: plots.scan_figure(
                tables["scan"], summary, nside, query.scan_region(result.footprint)
            )
        }
    figures: Drawings = {}
    summary = summary.assign(title=[title_of(row) for row in summary.to_dict("records")])
    if "contours" in tables and tables["contours"]["gamma"].nunique() > 1:
        figures["contours"] = lambda: plots.contours_figure(summary, tables["contours"])
    if query.trials and summary["p_value"].notna().any():
        figures["trials"] = lambda: plots.trials_figure(summary, result.trials)
    if "limits" in tables:
        limits = tables["limits"].query("quantity == 'upper_limit' and events > 0")
        if len(limits := limits.assign(spectrum=spectrum_name(result))):
            figures["limits"] = lambda: plots.limits_figure(summary, limits)
    if query.differential:
        figures["differential"] = lambda: plots.differential_figure(summary, tables["differential"])
    return figures


def _write_healpix(result: LlhResult, nside: int, path: Path) -> None:
    """A partial-sky HEALPix file, whose first column numbers the pixels."""
    columns: pd.DataFrame = result.tables["scan"].select_dtypes("number")
    table = Table.from_pandas(columns.drop(columns=["ra_deg", "dec_deg"]).rename(columns=str.upper))
    table.meta.update(
        PIXTYPE="HEALPIX",
        ORDERING="RING",
        COORDSYS="C",
        NSIDE=nside,
        INDXSCHM="EXPLICIT",
        OBJECT="PARTIAL",
        NUCALIB=json.dumps(stamp(result.settings)),
    )
    with written_whole(path) as unfinished:
        table.write(unfinished, format="fits")
