"""The commands that analyse a release. Their defaults are those of their queries."""

from pathlib import Path
from typing import Any

from nucalib.cli.options import (
    CALIBRATION,
    FIT,
    FLARES,
    LIKELIHOOD_RATIO,
    SHARED,
    SPECTRUM,
    STEADY,
    with_options,
)


@with_options(SHARED, SPECTRUM, FIT)
def fit(out: Path = Path("nucalib_fit"), **options: Any) -> None:
    """Fit a source in a release: is it there, how bright, and which events are its?

    Without --trials, each source gets as many scrambles as its p-value needs.
    """
    from nucalib.api import FitQuery, run_fit
    from nucalib.plots.answers.fit import fit_answer

    print(*fit_answer(run_fit(FitQuery(**options), out)), sep="\n")
    print(f"Open {out / 'report.html'} for the plots.")


@with_options(SHARED, SPECTRUM, FIT, CALIBRATION)
def calibrate(out: Path = Path("nucalib_calibration"), **options: Any) -> None:
    """Calibrate the analysis that `nucalib fit` runs with these options, and any method of yours.

    It gives thresholds out to 5σ, false-detection rates, power, bias and coverage. The same command
    resumes or extends an earlier run.
    """
    from nucalib.api import CalibrationQuery, run_calibration

    print(*run_calibration(CalibrationQuery(**options), out).notes, sep="\n")
    print(f"Open {out / 'report.html'} for the tables and plots.")


@with_options(SHARED, SPECTRUM, LIKELIHOOD_RATIO, STEADY)
def llh(out: Path = Path("nucalib_llh"), **options: Any) -> None:
    """Search a release for steady point sources with the unbinned likelihood ratio.

    A scan has no --trials by default, since every ring of pixels needs its own.
    """
    from nucalib.api import LlhQuery, run_llh
    from nucalib.plots.answers.llh import llh_answer

    print(*llh_answer(run_llh(LlhQuery(**options), out)), sep="\n")
    print(f"All results are in {out}.")


@with_options(SHARED, LIKELIHOOD_RATIO, FLARES)
def flares(out: Path = Path("nucalib_flares"), **options: Any) -> None:
    """Search a release for any number of Gaussian flares from each source."""
    from nucalib.api import FlareQuery, run_flares
    from nucalib.plots.answers.flares import flare_answer

    print(*flare_answer(run_flares(FlareQuery(**options), out)[0]), sep="\n")
    print(f"All results are in {out}.")
