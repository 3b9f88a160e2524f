"""What `nucalib tracks` does: from a file of hits to a folder of results."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from rich.console import Console
from rich.progress import Progress

from nucalib.analysis.methods.tracks import HitFile, Plan, event_streams, reconstruct_file
from nucalib.config import Config
from nucalib.errors import InputError, naming_arguments
from nucalib.io.files import written_whole
from nucalib.io.outputs import check_output_folder, prepare_output_folder, seal_output_folder
from nucalib.io.provenance import write_csv, write_provenance
from nucalib.tracks.display import display_table
from nucalib.tracks.reconstruct import Reconstructor

_DISPLAY = ["event_display.png", "event_display.pdf"]


@naming_arguments()
def run_tracks(
    hits: Path,
    medium: str,
    out: Path,
    config: Config,
    *,
    geometry: Path | None = None,
    plan: Plan = "auto",
    display: str | None = None,
    cores: int = 1,
) -> Counter[str]:
    """Write summary.csv. Returns how many events have each status, and as `signal` P_s > 0.5."""
    hits, out, geometry = Path(hits), Path(out), None if geometry is None else Path(geometry)
    names = ["summary.csv", *(_DISPLAY if display is not None else [])]
    check_output_folder(out, names)
    reconstructor = Reconstructor(config.tracks, medium)
    file = HitFile.checked(hits, geometry)
    shown = None if display is None else file.event(display)
    settings = config.resolved("seed", "tracks") | {
        "hits": str(hits),
        "geometry": geometry and str(geometry),
        "medium": medium,
        "integrate": file.resolved(plan),
    }
    try:
        # An earlier run's results stay until the new ones are whole.
        with written_whole(out / "summary.csv") as partial:
            batches = reconstruct_file(file, reconstructor, config.seed, plan, cores)
            counts = _write_batches(batches, partial, file.count)
            prepare_output_folder(out, names)
    except OSError as error:
        raise InputError(f"{out} can't be written: {error.strerror}.") from None
    write_provenance(out, settings)
    if shown is not None:
        # Matplotlib takes a second to import, and most runs draw nothing.
        from nucalib.plots.style import save_stamped
        from nucalib.plots.tracks_display import event_display

        result = reconstructor.reconstruct(shown, event_streams(config.seed))
        figure = event_display(display_table(shown, result, reconstructor.medium))
        save_stamped(figure, out / _DISPLAY[0], settings, f"{hits.name}, in {medium}.")
    seal_output_folder(out)
    return counts


def _write_batches(batches: Iterable[pd.DataFrame], path: Path, events: int) -> Counter[str]:
    counts, console = Counter[str](), Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with path.open("wb") as summary, TemporaryDirectory() as scratch, progress:
        task, part = progress.add_task("Fitting", total=events), Path(scratch) / "batch.csv"
        for batch in batches:
            write_csv(batch, part)
            header, _, rows = part.read_bytes().partition(b"\n")
            summary.write(rows if counts else header + b"\n" + rows)
            counts.update(batch["status"])
            counts["signal"] += int((batch["p_signal"] > 0.5).sum())
            progress.advance(task, len(batch))
    return counts
