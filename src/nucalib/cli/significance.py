from pathlib import Path
from typing import Annotated

from typer import Argument


def significance(
    calibration: Annotated[Path, Argument(help="calibration.nc, from the target `tail`.")],
    posterior: Annotated[Path, Argument(help="The stored posterior of a single-source fit.")],
) -> None:
    """Turn a fit's Pr(n̄ ≥ 1) into a p-value, if the calibration holds for that fit."""
    from nucalib.study.stored_calibration import Calibration

    found = Calibration.read(calibration).significance(posterior)
    if found.is_bound:
        print(f"p < {found.p_value:.2g} (over {found.sigma:.2f}σ): beyond this calibration's reach")
    else:
        interval = f"95% interval {found.p_lo:.2g} to {found.p_hi:.2g}"
        print(f"p = {found.p_value:.2g} ({interval}), or {found.sigma:.2f}σ")
