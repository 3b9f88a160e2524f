from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from nucalib.cli import options


def tracks(
    hits: Annotated[Path, Option(help="Table of hits: .csv, .csv.gz or .parquet.")],
    medium: Annotated[Literal["ice", "water"], Option(help="What surrounds the modules.")],
    out: options.Out,
    geometry: Annotated[
        Path | None, Option(help="Table of sensor_id, x, y, z, if the hits have no positions.")
    ] = None,
    prior: Annotated[
        Path | None, Option(help="Table of cos_zenith, rate, in place of the built-in prior.")
    ] = None,
    integrate: Annotated[
        Literal["auto", "all", "survivors", "none"],
        Option(help="Which events get the full integral; auto is all of up to 2,000 events."),
    ] = "auto",
    display: Annotated[str | None, Option(help="Draw this event.", metavar="EVENT")] = None,
    config: Annotated[Path | None, Option(help="YAML file of changed settings.")] = None,
    seed: Annotated[int | None, Option(help="In place of the config's seed.")] = None,
    cores: Annotated[
        int, Option(help="Threads to use; they change no result.", min=1, max=256)
    ] = 1,
) -> None:
    """Fit muon tracks to optical modules' hits, and give each its probability of going up."""
    from nucalib.config import load_config

    changes: dict[str, Any] = {} if seed is None else {"seed": seed}
    if prior is not None:
        changes["tracks"] = {"prior": {"table": str(prior.absolute())}}
    settings = load_config(config, **changes)
    from nucalib.stages.tracks.command import run_tracks
    from nucalib.tracks.hits import hits_note, read_geometry

    counts = run_tracks(
        hits, medium, out, settings, geometry=geometry, plan=integrate, display=display, cores=cores
    )
    signal = counts.pop("signal")
    print(
        f"Wrote {counts.total():,} events to {out / 'summary.csv'}; {signal:,} have p_signal > 0.5."
    )
    for status, count in counts.most_common():
        print(f"{count:>9,}  {status}")
    print(hits_note(hits, None if geometry is None else read_geometry(geometry)))
