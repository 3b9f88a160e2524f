from pathlib import Path
from typing import Annotated

from typer import Option

from nucalib.cli import options

_MODEL, _EVENTS = "Model", "Events"


def fit(
    data: options.Data,
    out: options.Out = Path("nucalib_fit"),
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
    redshift: Annotated[
        float | None, Option(help="Adds the luminosity.", rich_help_panel=_MODEL)
    ] = None,
    background: Annotated[
        str | None,
        Option(
            help="data, or model: MCEq and diffuse.", show_default="data", rich_help_panel=_MODEL
        ),
    ] = None,
    joint: Annotated[
        str | None,
        Option(
            help="Fit the catalogue at once: independent, shared or partial.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    level: Annotated[float, Option(help="Of the upper limits.", rich_help_panel=_MODEL)] = 0.9,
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

    Without --trials, each source gets as many scrambles as its p-value needs.
    """
    settings = {name: value for name, value in locals().items() if value is not None}
    from nucalib.analysis.methods.bayes.query import FitQuery
    from nucalib.plots.answers.fit import fit_answer
    from nucalib.plots.fit_folder import run_fit

    del settings["out"]
    settings["stop_early"] = trials is None
    print(*fit_answer(run_fit(FitQuery(**settings), out)), sep="\n")
    print(f"Open {out / 'report.html'} for the plots.")
