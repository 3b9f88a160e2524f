"""The `nucalib` command. Each subcommand is a thin shell over a public function.

Subcommands import what they need when they run, so that `--help` answers at once.
"""

import gc
import sys

import typer

from nucalib.cli.analyses import calibrate, fit, flares, llh
from nucalib.cli.data import data
from nucalib.cli.options import SingleOptions
from nucalib.cli.significance import significance
from nucalib.cli.simulate import simulate
from nucalib.cli.study import init, run
from nucalib.cli.tracks import tracks
from nucalib.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(init)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
for command in (simulate, fit, calibrate, llh, flares, significance, tracks):
    app.command(cls=SingleOptions)(command)
app.add_typer(data, name="data")


@app.callback()
def nucalib() -> None:
    """Calibrated point-source searches for neutrino telescopes."""


def main() -> None:
    gc.set_threshold(100_000)  # or a fifth of the time to import and to draw goes on collecting
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for σ, in any locale
    try:
        app()
    except InputError as error:
        sys.exit(str(error))
