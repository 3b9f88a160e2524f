"""What the commands do, as functions. docs/python.md describes them."""

from nucalib.analysis.methods.bayes.query import FitQuery, FitResult
from nucalib.analysis.methods.bayes.sources import fit_sources
from nucalib.analysis.methods.flares.query import FlareQuery, FlareResult
from nucalib.analysis.methods.llh.query import LlhQuery, LlhResult
from nucalib.analysis.methods.llh.sources import search_sources
from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.io.provenance import read_rows
from nucalib.plots.fit_folder import run_fit
from nucalib.plots.flare_folder import run_flares
from nucalib.plots.llh_folder import run_llh
from nucalib.plots.tracks_folder import run_tracks
from nucalib.study.simulated_release import simulate_release
from nucalib.study.stored_calibration import Calibration

__all__ = [
    "Calibration",
    "FitQuery",
    "FitResult",
    "FlareQuery",
    "FlareResult",
    "InputError",
    "LlhQuery",
    "LlhResult",
    "fit_sources",
    "load_config",
    "read_rows",
    "run_fit",
    "run_flares",
    "run_llh",
    "run_tracks",
    "search_sources",
    "simulate_release",
]
