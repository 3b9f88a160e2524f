from pathlib import Path
from typing import Annotated

from typer import Option

from nucalib.cli import options

_MODEL, _EVENTS = "Model", "Events"


def fit(
    data: options.Data,
    out: options.Out = Path("nucalib_fit"),
    seasons: options.Seasons = None,
    ra: options.Ra = None,
    dec: options.Dec = None,
    catalogue: options.Catalogue = None,
    trials: options.Trials = None,
    seed: options.Seed = 0,
    cores: options.Cores = options.USUAL_CORES,
    config: options.Config = None,
    spectrum: options.Spectrum = None,
    redshift: Annotated[
        float | None, Option(help="Adds the luminosity.", rich_help_panel=_MODEL)
    ] = None,
    background: Annotated[
        str | None,
        Option(
            help="data, or model: MCEq and diffuse.", show_default="data", rich_help_panel=_MODEL
        ),
    ] = None,
    likelihood: Annotated[
        str | None, Option(help="rayleigh or table.", rich_help_panel=_MODEL)
    ] = None,
    joint: Annotated[
        str | None,
        Option(
            help="Fit the catalogue at once: independent, shared or partial.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    radius: Annotated[
        float | None, Option(help="In degrees.", show_default="5", rich_help_panel=_EVENTS)
    ] = None,
    min_energy: Annotated[
        float | None, Option(help="Least Ê in GeV.", show_default="100", rich_help_panel=_EVENTS)
    ] = None,
    systematic: Annotated[
        float | None,
        Option(help="Degrees added to AngErr in quadrature.", rich_help_panel=_EVENTS),
    ] = None,
    mjd_min: Annotated[
        float | None, Option(help="Start of a time window.", rich_help_panel=_EVENTS)
    ] = None,
    mjd_max: Annotated[
        float | None, Option(help="End of a time window.", rich_help_panel=_EVENTS)
    ] = None,
) -> None:
    """Fit a source in a release: is it there, how bright, and which events are its?

    Without --trials, each source gets as many of 1000 scrambles as its p-value needs.
    """
    settings = {name: value for name, value in locals().items() if value is not None}
    from nucalib.plots.fit_folder import SUMMARY_COLUMNS, answer, run_fit
    from nucalib.study.fit_query import FitQuery

    del settings["out"]
    settings |= {"seasons": options.season_names(seasons), "stop_early": trials is None}
    result = run_fit(FitQuery(**settings), out)
    print(*result.notes, sep="\n")
    best = result.summary.nlargest(options.MOST_PRINTED, "log_odds")
    options.print_table(best.filter(SUMMARY_COLUMNS))
    first = best.to_dict("records")[0]
    print(f"\n{first['name']}: {answer(first)}\nOpen {out / 'report.html'} for the plots.")
