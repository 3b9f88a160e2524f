"""Figures of several panels, and the legend that they share."""

from collections.abc import Sequence

import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nucalib.plots.style import COLUMN_WIDTH, PAGE_WIDTH, new_figure

MARKERS = "os^Dv<>"


def panels(names: list[str], extra_height: float = 0.0) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes: a titled panel for each name, up to three in a row."""
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    height = 3.2 if len(names) == 1 else 2.6 * rows
    figure = new_figure(min(COLUMN_WIDTH * columns, PAGE_WIDTH), height + extra_height)
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(len(names))]
    for panel, name in zip(axes, names, strict=True):
        panel.set_title(name[:40], parse_math=False)
    sns.despine(figure)
    return figure, axes


def legend_above(figure: Figure, handles: Sequence[Artist] = (), title: str | None = None) -> None:
    """Add one legend above all panels: of `handles`, or else of everything with a label."""
    labelled = [handle for axes in figure.axes for handle in axes.get_legend_handles_labels()[0]]
    distinct = {handle.get_label(): handle for handle in handles or labelled}
    columns = (6 if title else 5) if figure.get_figwidth() > 5 else 3
    figure.legend(
        handles=list(distinct.values()), loc="outside upper center", ncols=columns, title=title
    )


def with_legend(figure: Figure, handles: Sequence[Artist] = ()) -> Figure:
    """Return the figure with `legend_above`, and without its top and right spines."""
    legend_above(figure, handles)
    sns.despine(figure)
    return figure
