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
    from nucalib.config.loading import configured_site
    from nucalib.config.population import NONE, PAPER

    changes: dict[str, Any] = {} if seed is None else {"seed": seed}
    if catalogue is not None:
        changes["population"] = {"sources": catalogue}
    settings = load_config(config, **changes)  # a mistake in it is told before the slow imports
    from nucalib.simulate import ATMOSPHERIC, DIFFUSE
    from nucalib.simulate.southern_filler import FILLER
    from nucalib.study.simulated_release import simulate_release
    from nucalib.study.sources import population_note

    origin = simulate_release(settings, out).component
    if (sources := settings.population.sources) not in (PAPER, NONE):
        print(population_note(Path(sources), settings.whole_sky.population))
    print(
        f"Wrote {len(origin):,} events to {out}: {(origin == ATMOSPHERIC).sum():,} atmospheric, "
        f"{(origin == DIFFUSE).sum():,} diffuse, {(origin >= 0).sum():,} from the sources in "
        f"truth.csv, and {(origin == FILLER).sum():,} of southern filler.\n"
        f"No muons are simulated, and {configured_site(settings.detector).atmospheric_rule}."
    )
