from pathlib import Path
from typing import Annotated

from typer import Option

from nucalib.cli import options

_FIT, _LIMITS, _TESTS = "Fit", "Sensitivity and limits", "Tests against steady emission"
_PRINTED = ["name", "ts", "ns", "gamma", "t0_mjd", "sigma_t_days"]
_USUAL_TRIALS = 1000


def flares(
    data: options.Data,
    out: options.Out = Path("nucalib_flares"),
    seasons: options.Seasons = None,
    ra: options.Ra = None,
    dec: options.Dec = None,
    catalogue: options.Catalogue = None,
    trials: options.Trials = _USUAL_TRIALS,
    seed: options.Seed = 0,
    cores: options.Cores = options.USUAL_CORES,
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
    from nucalib.plots.flare_folder import run_flares
    from nucalib.study.flare_query import FlareQuery, best_first

    del settings["out"]
    settings["seasons"] = options.season_names(seasons)
    result, events_note = run_flares(FlareQuery(**settings), out)
    print(events_note)
    best = best_first(result.summary)[: options.MOST_PRINTED]
    best = best.assign(t0_mjd=best["t0_mjd"].map("{:.4f}".format, na_action="ignore"))
    tables = [best.filter([*_PRINTED, "p_value", "p_value_basis", "p_post_trial"])]
    if limits:
        tables.append(best[["name"]].drop_duplicates()[:3].merge(result.tables["limits"]))
    if "hemispheres" in result.tables:
        tables.append(result.tables["hemispheres"].drop(columns="names"))
    if variability:
        tables.append(result.tables["variability"][: options.MOST_PRINTED])
    for table in tables:
        options.print_table(table)
    print(f"\nFluences are in TeV/cm2 at 1 TeV. All results are in {out}.")
