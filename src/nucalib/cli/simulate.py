from pathlib import Path
from typing import Annotated, Any

import typer


def simulate(
    out: Annotated[Path, typer.Option(help="Folder to write.", show_default=False)],
    config: Annotated[Path | None, typer.Option(help="YAML file of changed settings.")] = None,
    catalogue: Annotated[
        str | None,
        typer.Option(help="Sources: a table, paper (the default) or none.", metavar="FILE"),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="In place of the config's seed.")] = None,
) -> None:
    """Simulate a whole sky, and write it with its detector in the layout of IceCube's release."""
    from nucalib.config import load_config
    from nucalib.simulate import ATMOSPHERIC, DIFFUSE
    from nucalib.simulate.southern_filler import FILLER
    from nucalib.study.simulated_release import simulate_release

    changes: dict[str, Any] = {} if seed is None else {"seed": seed}
    if catalogue is not None:
        changes["population"] = {"sources": catalogue}
    events = simulate_release(load_config(config, **changes), out)
    origin = events.component
    print(
        f"Wrote {len(events):,} events to {out}: {(origin == ATMOSPHERIC).sum():,} atmospheric, "
        f"{(origin == DIFFUSE).sum():,} diffuse, {(origin >= 0).sum():,} from the sources in "
        f"truth.csv, and {(origin == FILLER).sum():,} of filler south of -10 degrees.\n"
        "Muons are not simulated, so south of -5 degrees the background is far too low."
    )
