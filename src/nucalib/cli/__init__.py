"""The `nucalib` command. Each subcommand is a thin shell over a public function.

Subcommands import what they need when they run, so that `--help` answers at once.
"""

import sys

import typer

from nucalib.cli.llh import llh
from nucalib.cli.significance import significance
from nucalib.cli.simulate import simulate
from nucalib.cli.tracks import tracks
from nucalib.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (simulate, llh, significance, tracks):
    app.command()(command)


@app.callback()
def nucalib() -> None:
    """Calibrated point-source searches for neutrino telescopes."""


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(str(error))
