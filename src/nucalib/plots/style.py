"""The look that all figures share, and how they are saved."""

import json
from collections.abc import Iterable, Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import seaborn as sns
from matplotlib.figure import Figure

from nucalib.config import Config
from nucalib.config.fields import BUILTIN
from nucalib.io.files import written_whole
from nucalib.io.provenance import stamp

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#6b6b6b"
METHOD_COLOURS = {"bayes": COLOURS[0], "llh": COLOURS[1], "paper": COLOURS[3], "flat": COLOURS[5]}
METHOD_COLOURS["bayes_factor"] = COLOURS[5]
_OWN_COLOURS = (COLOURS[2], COLOURS[4], COLOURS[6])
METHOD_NAMES = {
    "bayes": "Bayesian fit",
    "llh": "likelihood ratio",
    "paper": "the paper's model (Rayleigh)",
    "flat": "Bayesian fit, flat in γ",
    "bayes_factor": "Bayes factor",
}
COLUMN_WIDTH, PAGE_WIDTH = 4.2, 8.4
_DPI = 200


def method_name(method: str) -> str:
    """Return what pages and figures call a method; a user's own keeps its name."""
    return METHOD_NAMES.get(method, method)


def method_colours(methods: Iterable[str]) -> dict[str, str]:
    """Return each method's colour. A user's methods get theirs in the order of the study."""
    spare = cycle(_OWN_COLOURS)
    return {name: METHOD_COLOURS.get(name) or next(spare) for name in methods}


def new_figure(width: float = PAGE_WIDTH, height: float = 3.4) -> Figure:
    """An empty figure in the project's style, sized in inches; it needs no display."""
    sns.set_theme("paper", "ticks", list(COLOURS), rc={"legend.frameon": False, "pdf.fonttype": 42})
    return Figure(figsize=(width, height), layout="constrained")


def inputs_note(config: Config) -> str:
    """Which detector, atmosphere and simulator made a result."""
    detector = Path(config.detector).name
    if config.detector == BUILTIN:
        detector = "built-in fit to IC86"
    if config.analysis is not None:
        return f"Data: {detector}. Skies: {config.analysis.skies}. Likelihood: {config.likelihood}."
    atmosphere = Path(config.atmosphere).name
    if config.atmosphere == BUILTIN:
        atmosphere = "built-in fit to MCEq"
    return (
        f"Detector: {detector}. Atmosphere: {atmosphere}. Simulator: {config.simulator}. "
        f"Likelihood: {config.likelihood}."
    )


def save_figure(figure: Figure, path: Path, config: Config, note: str | None = None) -> None:
    """Write `path` as both PDF and PNG, with `note` (by default, `inputs_note`) at the foot."""
    save_stamped(figure, path, config.resolved(), inputs_note(config) if note is None else note)


def save_stamped(figure: Figure, path: Path, settings: Mapping[str, Any], footer: str) -> None:
    """`save_figure` for a command, which has its own settings in place of a study's config."""
    figure.text(1, 0, footer, ha="right", va="top", size=6, color=GREY, parse_math=False, wrap=True)
    # Left to `savefig`, the layout and the margins would be worked out twice for each format.
    figure.set_dpi(_DPI)
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    box = figure.get_tightbbox().padded(0.1)
    provenance = json.dumps(stamp(settings))
    for suffix, metadata in (
        (".pdf", {"Subject": provenance, "CreationDate": None}),
        (".png", {"Description": provenance}),
    ):
        with written_whole(path.with_suffix(suffix)) as partial:
            figure.savefig(partial, dpi=_DPI, bbox_inches=box, metadata=metadata)
