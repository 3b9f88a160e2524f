from pathlib import Path
from typing import Annotated

from typer import Argument


def significance(
    calibration: Annotated[Path, Argument(help="From `nucalib calibrate`, or the target `tail`.")],
    posterior: Annotated[Path, Argument(help="The posterior.nc of a fit.")],
) -> None:
    """Give a fit its p-values from a calibration.nc, if that holds for the fit."""
    from nucalib.plots.answers.significance import significance_answer
    from nucalib.study.stored_calibration import Calibration

    print(*significance_answer(Calibration.read(calibration).significances(posterior)), sep="\n")
