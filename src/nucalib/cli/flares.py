from pathlib import Path
from typing import Annotated

from typer import Option

from nucalib.cli import options

_FIT, _LIMITS, _TESTS = "Fit", "Sensitivity and limits", "Tests against steady emission"
_USUAL_TRIALS = 1000


def flares(
    data: options.Data,
    out: options.Out = Path("nucalib_flares"),
    response: options.Response = None,
    cone: options.Cone = None,
    seasons: options.Seasons = None,
    ra: options.Ra = None,
    dec: options.Dec = None,
    catalogue: options.Catalogue = None,
    trials: options.Trials = _USUAL_TRIALS,
    seed: options.Seed = 0,
    cores: options.Cores = options.USUAL_CORES,
    likelihood: options.Likelihood = None,
    gamma: Annotated[float | None, Option(help="Fix the index.", rich_help_panel=_FIT)] = None,
    gamma_min: Annotated[float, Option(help="Hardest index.", rich_help_panel=_FIT)] = 1.0,
    gamma_max: Annotated[float, Option(help="Softest index.", rich_help_panel=_FIT)] = 4.0,
    sigma_min: Annotated[
        float | None,
        Option(help="Least σ_T in days.", show_default="a second", rich_help_panel=_FIT),
    ] = None,
    sigma_max: Annotated[float, Option(help="Greatest σ_T in days.", rich_help_panel=_FIT)] = 200.0,
    min_ts: Annotated[
        float | None,
        Option(help="TS that a further flare needs.", show_default="7.5", rich_help_panel=_FIT),
    ] = None,
    single_flare: Annotated[
        bool, Option("--single-flare", help="Fit only the best flare.", rich_help_panel=_FIT)
    ] = False,
    limits: Annotated[
        bool,
        Option(
            "--limits",
            help="Add the sensitivity, the discovery potentials and the 90% upper limit.",
            rich_help_panel=_LIMITS,
        ),
    ] = False,
    inject_gamma: Annotated[
        float, Option(help="Index of the injected flares.", rich_help_panel=_LIMITS)
    ] = 2.0,
    inject_t0: Annotated[
        float | None,
        Option(help="MJD of a flare to inject in place of the fitted.", rich_help_panel=_LIMITS),
    ] = None,
    inject_sigma: Annotated[
        float | None, Option(help="That flare's σ_T in days.", rich_help_panel=_LIMITS)
    ] = None,
    precision: Annotated[
        float, Option(help="Relative error to aim at.", rich_help_panel=_LIMITS)
    ] = 0.05,
    variability: Annotated[
        int,
        Option(help="Test so many of the best steady sources for it.", rich_help_panel=_TESTS),
    ] = 0,
    posterior_trials: Annotated[
        int, Option(help="Scrambles for the posterior binomial test.", rich_help_panel=_TESTS)
    ] = 0,
) -> None:
    """Search a release for any number of Gaussian flares from each source."""
    settings = {name: value for name, value in locals().items() if value is not None}
    from nucalib.analysis.methods.flares.query import FlareQuery
    from nucalib.plots.answers.flares import flare_answer
    from nucalib.plots.flare_folder import run_flares

    del settings["out"]
    query = FlareQuery(**settings)
    print(*flare_answer(query, *run_flares(query, out)), sep="\n")
    print(f"All results are in {out}.")
