"""What the commands do, as functions. docs/python.md describes them.

Each analysis has a query, a function that computes its result, and one that writes a folder too.
"""

from pathlib import Path

from nucalib.analysis.methods.bayes.query import FitQuery, FitResult
from nucalib.analysis.methods.bayes.sources import fit_sources
from nucalib.analysis.methods.calibration_query import CalibrationQuery
from nucalib.analysis.methods.flares.query import FlareQuery, FlareResult
from nucalib.analysis.methods.flares.sources import search_flares
from nucalib.analysis.methods.llh.query import LlhQuery, LlhResult
from nucalib.analysis.methods.llh.sources import search_sources
from nucalib.analysis.methods.own.stan import StanMethod
from nucalib.analysis.queries.arguments import as_path
from nucalib.config import load_config
from nucalib.errors import InputError, naming_arguments
from nucalib.io.provenance import read_rows
from nucalib.plots.fit_folder import fit_files, write_fit
from nucalib.plots.flare_folder import flare_files, write_flares
from nucalib.plots.folder import checked_folder
from nucalib.plots.llh_folder import run_llh, write_llh
from nucalib.stages.calibration.run import run_calibration
from nucalib.stages.tracks.command import run_tracks
from nucalib.study.simulated_release import simulate_release
from nucalib.study.stored_calibration import Calibration

__all__ = [
    "Calibration",
    "CalibrationQuery",
    "FitQuery",
    "FitResult",
    "FlareQuery",
    "FlareResult",
    "InputError",
    "LlhQuery",
    "LlhResult",
    "StanMethod",
    "fit_sources",
    "load_config",
    "read_rows",
    "run_calibration",
    "run_fit",
    "run_flares",
    "run_llh",
    "run_tracks",
    "search_flares",
    "search_sources",
    "simulate_release",
    "write_result",
]


@naming_arguments()
def write_result(result: FitResult | LlhResult | FlareResult, folder: Path) -> None:
    """Write the folder that the result's command would."""
    folder = as_path("folder", folder)
    match result:
        case FitResult():
            write_fit(result, folder)
        case LlhResult():
            write_llh(result, folder)
        case FlareResult():
            write_flares(result, folder)
        case _:
            raise InputError("Give the result of fit_sources, search_sources or search_flares.")


@naming_arguments()
def run_fit(query: FitQuery, folder: Path) -> FitResult:
    """All of `nucalib fit`."""
    folder = checked_folder(query, FitQuery, folder, fit_files)
    write_fit(result := fit_sources(query), folder)
    return result


@naming_arguments()
def run_flares(query: FlareQuery, folder: Path) -> tuple[FlareResult, str]:
    """All of `nucalib flares`. Returns the result, and its notes as one text."""
    folder = checked_folder(query, FlareQuery, folder, flare_files)
    write_flares(result := search_flares(query), folder)
    return result, "\n".join(result.notes)
