from functools import partial
from pathlib import Path
from typing import Annotated

import typer

data = typer.Typer(no_args_is_help=True, help="Get public data.")


@data.command()
def fetch(
    release: Annotated[str, typer.Argument(help="dr1 (10 years) or dr2 (14 years).")],
    out: Annotated[Path, typer.Option(help="Folder to put the zip in.")] = Path("data"),
    server: Annotated[
        str | None, typer.Option(help="A mirror of Harvard Dataverse.", metavar="URL")
    ] = None,
) -> None:
    """Download one of IceCube's public point-source releases, and check its members."""
    from nucalib.detector.formats.download import DATAVERSE, RELEASES, fetch_release

    path = fetch_release(release, out, server or DATAVERSE, announce=partial(print, flush=True))
    public = RELEASES[release.lower()]
    print(f"The release is whole ({path.stat().st_size / 1e6:,.1f} MB); use it with --data {path}")
    print(f"Cite it as IceCube Collaboration, doi:{public.doi}, version {public.version}.")
