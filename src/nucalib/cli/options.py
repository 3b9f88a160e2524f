"""The options of the commands that analyse a release. Each is a field of a query."""

from collections import Counter
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

from nucalib.errors import ArgumentError, InputError
from nucalib.sky.spectra import FORMULA_NAMES

# A script may set these and then override them, and no input is lost by that.
_OVERRIDABLE = ("cores", "out", "seed", "trials")


class SingleOptions(TyperCommand):
    """A command that refuses a repeated option, of which the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                problem = f"{option.opts[0]} is given {count} times"
                if option.name not in _OVERRIDABLE:
                    raise InputError(f"{problem}; give it once.")
                typer.echo(f"{problem}; the last counts.", err=True)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ArgumentError as error:
            raise InputError(error.for_command) from None


class Option(NamedTuple):
    """`shown` is what the help says of the default, which the query itself holds."""

    name: str
    kind: Any
    help: str
    shown: str | bool = False
    metavar: str | None = None


type Panels = dict[str | None, list[Option]]

Out = Annotated[Path, typer.Option(help="Folder to write.")]


def with_options(*groups: Panels) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options, and call it with those that are stated."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def stated(**options: Any) -> None:
            command(**{k: v for k, v in options.items() if v is not None and v is not False})

        out = signature(command).parameters["out"]
        out = out.replace(kind=Parameter.KEYWORD_ONLY, annotation=Out)
        first, *rest = (
            _parameter(option, panel)
            for group in groups
            for panel in group
            for option in group[panel]
        )
        stated.__signature__ = Signature([first.replace(default=Parameter.empty), out, *rest])  # type: ignore[attr-defined]
        stated.__annotations__ = {one.name: one.annotation for one in (first, out, *rest)}
        return stated

    return decorate


def _parameter(option: Option, panel: str | None) -> Parameter:
    name, is_flag = option.name, option.kind is bool
    settings = typer.Option(
        *[f"--{name.replace('_', '-')}"] * is_flag,
        help=option.help,
        show_default=option.shown,
        metavar=option.metavar,
        rich_help_panel=panel,
    )
    annotation = Annotated[option.kind, settings]  # type: ignore[name-defined]
    default = False if is_flag else None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


SHARED: Panels = {
    None: [
        Option("data", Path, "The release, as a folder or a zip."),
        Option("response", Path, "A release that lends the tables which --data lacks.", "built in"),
        Option(
            "cone",
            str,
            "Use only the events in this cone, which they fill.",
            metavar="RA,DEC,RADIUS",
        ),
        Option("seasons", str, "Such as IC40,IC86_I.", "all that have events"),
        Option("ra", str, "Right ascension: degrees, or 02:42:40.7.", metavar="ANGLE"),
        Option("dec", str, "Declination: degrees, or -00:00:48.", metavar="ANGLE"),
        Option("catalogue", Path, "A table of sources, in place of --ra --dec."),
        Option("trials", int, "Scrambles for the p-values; 0 for none.", "1000"),
        Option("seed", int, "Seed of all random draws.", "0"),
        Option("cores", int, "Processes to use; they change no result.", "up to 4"),
        Option("likelihood", str, "table, or rayleigh: the paper's and SkyLLH's.", "table"),
    ]
}
SPECTRUM: Panels = {
    "Model": [
        Option("config", Path, "A YAML file of priors and other settings."),
        Option("spectrum", str, f"{', '.join(FORMULA_NAMES)}, or a table's file."),
        Option(
            "spectrum_units",
            str,
            "Of a table's energy and flux, if it states none: 'GeV, erg/cm2/s'.",
        ),
        Option(
            "spectrum_column", str, "Which of a table's fluxes: a number, or a word of its heading."
        ),
    ]
}
FIT: Panels = {
    "Model": [
        Option("redshift", float, "Adds the luminosity."),
        Option("background", str, "data, or model: MCEq and diffuse.", "data"),
        Option("joint", str, "Fit the catalogue at once: independent, shared or partial."),
        Option("level", float, "Of the upper limits.", "0.9"),
    ],
    "Events": [
        Option("radius", float, "In degrees.", "5"),
        Option("min_energy", float, "Least Ê in GeV.", "100"),
        Option("systematic", float, "Degrees added to AngErr in quadrature."),
        Option("mjd_min", float, "Start of a time window."),
        Option("mjd_max", float, "End of a time window."),
    ],
}
CALIBRATION: Panels = {
    "Calibration": [
        Option(
            "replicates", int, "Empty skies for each source.", "2000, or at least 200 in a list"
        ),
        Option(
            "method", list[str], "A method of your own; repeat it for more.", metavar="FILE.py:NAME"
        ),
        Option("skies", str, "scrambled, or with --background model simulated.", "scrambled"),
        Option("profile", str, "A Snakemake profile, such as slurm or a folder."),
    ]
}
_LIMITS = "Sensitivity and limits"
LIKELIHOOD_RATIO: Panels = {
    "Fit": [
        Option("gamma", float, "Fix the index."),
        Option("gamma_min", float, "Hardest index.", "1"),
        Option("gamma_max", float, "Softest index.", "4"),
    ],
    _LIMITS: [
        Option(
            "limits", bool, "Add the sensitivity, the discovery potentials and the 90% upper limit."
        ),
        Option("inject_gamma", float, "Index of the injected signal.", "2"),
        Option("precision", float, "Relative error to aim at.", "0.03, and for flares 0.05"),
    ],
}
STEADY: Panels = {
    "Fit": [Option("stack", bool, "Fit the catalogue as one, by its weights.")],
    _LIMITS: [
        Option("differential", bool, "Add the sensitivity and the limit in each decade of energy.")
    ],
    "Scan": [
        Option("scan", int, "Fit every HEALPix pixel.", metavar="NSIDE"),
        Option("radius", float, "Only so many degrees about --ra --dec."),
        Option("min_dec", float, "Only north of this, in degrees."),
        Option("scan_trials", int, "Scrambled scans for a post-trial p-value.", "0"),
    ],
}
FLARES: Panels = {
    "Fit": [
        Option("sigma_min", float, "Least σ_T in days.", "a second"),
        Option("sigma_max", float, "Greatest σ_T in days.", "200"),
        Option("min_ts", float, "TS that a further flare needs.", "7.5"),
        Option("single_flare", bool, "Fit only the best flare."),
    ],
    _LIMITS: [
        Option("inject_t0", float, "MJD of a flare to inject in place of the fitted."),
        Option("inject_sigma", float, "That flare's σ_T in days."),
    ],
    "Tests against steady emission": [
        Option("variability", int, "Test so many of the best steady sources for it.", "0"),
        Option("posterior_trials", int, "Scrambles for the posterior binomial test.", "0"),
    ],
}
