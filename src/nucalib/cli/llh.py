from pathlib import Path
from typing import Annotated

from typer import Option

from nucalib.cli import options

_FIT, _LIMITS, _SCAN = "Fit", "Sensitivity and limits", "Scan"
_USUAL_TRIALS = 1000


def llh(
    data: options.Data,
    out: options.Out = Path("nucalib_llh"),
    response: options.Response = None,
    cone: options.Cone = None,
    seasons: options.Seasons = None,
    ra: options.Ra = None,
    dec: options.Dec = None,
    catalogue: options.Catalogue = None,
    trials: options.Trials = None,
    seed: options.Seed = 0,
    cores: options.Cores = options.USUAL_CORES,
    likelihood: options.Likelihood = None,
    config: options.Config = None,
    spectrum: options.Spectrum = None,
    spectrum_units: options.SpectrumUnits = None,
    spectrum_column: options.SpectrumColumn = None,
    gamma: Annotated[float | None, Option(help="Fix the index.", rich_help_panel=_FIT)] = None,
    gamma_min: Annotated[float, Option(help="Hardest index.", rich_help_panel=_FIT)] = 1.0,
    gamma_max: Annotated[float, Option(help="Softest index.", rich_help_panel=_FIT)] = 4.0,
    stack: Annotated[
        bool,
        Option("--stack", help="Fit the catalogue as one, by its weights.", rich_help_panel=_FIT),
    ] = False,
    limits: Annotated[
        bool,
        Option(
            "--limits",
            help="Add the sensitivity, the discovery potentials and the 90% upper limit.",
            rich_help_panel=_LIMITS,
        ),
    ] = False,
    differential: Annotated[
        bool,
        Option(
            "--differential",
            help="Add the sensitivity and the limit in each decade of energy.",
            rich_help_panel=_LIMITS,
        ),
    ] = False,
    inject_gamma: Annotated[
        float, Option(help="Index of the injected signal.", rich_help_panel=_LIMITS)
    ] = 2.0,
    precision: Annotated[
        float, Option(help="Relative error to aim at.", rich_help_panel=_LIMITS)
    ] = 0.03,
    scan: Annotated[
        int | None, Option(help="Fit every HEALPix pixel.", metavar="NSIDE", rich_help_panel=_SCAN)
    ] = None,
    radius: Annotated[
        float | None, Option(help="Only so many degrees about --ra --dec.", rich_help_panel=_SCAN)
    ] = None,
    min_dec: Annotated[
        float | None, Option(help="Only north of this, in degrees.", rich_help_panel=_SCAN)
    ] = None,
    scan_trials: Annotated[
        int, Option(help="Scrambled scans for a post-trial p-value.", rich_help_panel=_SCAN)
    ] = 0,
) -> None:
    """Search a release for steady point sources with the unbinned likelihood ratio.

    --trials is 1000 by default, but 0 for a scan, where every ring of pixels needs its own.
    """
    if trials is None:
        trials = _USUAL_TRIALS if scan is None else 0
    settings = dict(locals())
    from nucalib.analysis.methods.llh.query import LlhQuery
    from nucalib.plots.answers.llh import llh_answer
    from nucalib.plots.llh_folder import run_llh

    del settings["out"]
    print(*llh_answer(run_llh(LlhQuery(**settings), out)), sep="\n")
    print(f"All results are in {out}.")
