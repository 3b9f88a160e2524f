"""The options that every analysis of a release shares."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from nucalib.errors import ArgumentError, InputError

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


def _angle_option(coordinate: str, description: str) -> Any:
    def degrees(text: str | None) -> float | None:
        if text is None:
            return None
        from nucalib.sky.positions import typed_angle

        return typed_angle(text, coordinate)

    return typer.Option(help=description, parser=str, callback=degrees, metavar="ANGLE")


Data = Annotated[Path, typer.Option(help="The release, as a folder or a zip.", show_default=False)]
Response = Annotated[
    Path | None,
    typer.Option(
        help="A release that lends the tables which --data lacks.", show_default="built in"
    ),
]
Cone = Annotated[
    str | None,
    typer.Option(
        help="Use only the events in this cone, which they fill.", metavar="RA,DEC,RADIUS"
    ),
]
Seasons = Annotated[
    str | None, typer.Option(help="Such as IC40,IC86_I; by default all that have events.")
]
Ra = Annotated[float | None, _angle_option("ra", "Right ascension: degrees, or 02:42:40.7.")]
Dec = Annotated[float | None, _angle_option("dec", "Declination: degrees, or -00:00:48.")]
Catalogue = Annotated[Path | None, typer.Option(help="A table of sources, in place of --ra --dec.")]
Trials = Annotated[int | None, typer.Option(help="Scrambles for the p-values; 0 for none.")]
Seed = Annotated[int, typer.Option(help="Seed of all random draws.")]
Cores = Annotated[int, typer.Option(help="Processes to use; they change no result.")]
Out = Annotated[Path, typer.Option(help="Folder to write.")]
Config = Annotated[Path | None, typer.Option(help="A YAML file of priors and other settings.")]
Likelihood = Annotated[
    str | None,
    typer.Option(help="table, or rayleigh: the paper's and SkyLLH's.", show_default="table"),
]
Spectrum = Annotated[
    str | None,
    typer.Option(help="power_law, cutoff, broken_power_law, log_parabola, or a table's file."),
]
SpectrumUnits = Annotated[
    str | None,
    typer.Option(help="Of a table's energy and flux, if it states none: 'GeV, erg/cm2/s'."),
]
SpectrumColumn = Annotated[
    str | None, typer.Option(help="Which of a table's fluxes: a number, or a word of its heading.")
]

USUAL_CORES = min(os.cpu_count() or 1, 4)
