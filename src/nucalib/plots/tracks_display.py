"""Events in three dimensions, with their fits."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nucalib.plots.style import COLOURS, COLUMN_WIDTH, GREY, new_figure

_XYZ = ["x_m", "y_m", "z_m"]
_ABOVE: Any = "outside upper center"  # which Matplotlib's type hints leave out
_TRACKS = {
    "true": ("true track", "black", "-", 0.8),
    "ml": ("likelihood fit", COLOURS[1], "-", 2.6),
    "up": ("best upgoing", COLOURS[0], "--", 1.3),
    "down": ("best downgoing", COLOURS[2], "--", 1.3),
}


def event_display(table: pd.DataFrame) -> Figure:
    """Return a panel for each event of a `display_table`; a dot's area grows with its photons."""
    events = table.groupby("event", sort=False)
    figure = new_figure(max(COLUMN_WIDTH * events.ngroups, 5.5), 3.9)
    legend: dict[str, Any] = {}
    for number, (name, rows) in enumerate(events, 1):
        axes = figure.add_subplot(1, events.ngroups, number, projection="3d", computed_zorder=False)
        _draw_event(figure, axes, rows)
        odds = rows["log_odds"].iloc[0]
        verdict = (
            "not fitted" if np.isnan(odds) else f"ln odds of signal {odds:.1f}".replace("-", "−")
        )
        axes.set_title(f"Event {str(name)[:40]}: {verdict}", parse_math=False)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    if legend:
        figure.legend(legend.values(), legend, loc=_ABOVE, ncols=2 + events.ngroups)
    return figure


def _draw_event(figure: Figure, axes: Any, rows: pd.DataFrame) -> None:
    lit, faint = (rows[rows["part"] == part] for part in ("triggered", "untriggered"))
    points = pd.concat([lit, faint])[_XYZ].to_numpy()
    centre, half = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0).max() * 0.55 + 20
    floor = centre[2] - half
    for x, y in lit[["x_m", "y_m"]].round(-1).drop_duplicates().to_numpy():
        axes.plot([x, x], [y, y], [floor, floor + 2 * half], color=GREY, linewidth=0.3)
    axes.scatter(*faint[_XYZ].to_numpy().T, s=5, color=GREY, depthshade=False)
    times, sizes = lit["t_ns"] - lit["t_ns"].min(), 14 * np.sqrt(lit["photons"])
    dots = axes.scatter(*lit[_XYZ].to_numpy().T, s=sizes, c=times, cmap="viridis", depthshade=False)
    figure.colorbar(dots, ax=axes, shrink=0.55, pad=0.12, label="Time of first photon (ns)")

    for _, track in rows[rows["part"].isin(_TRACKS)].iterrows():
        label, colour, dashes, width = _TRACKS[track["part"]]
        point, direction = track[_XYZ].to_numpy(float), track[["ux", "uy", "uz"]].to_numpy(float)
        along = (centre - point) @ direction + np.linspace(-1.8, 1.8, 400) * half
        line = point + along[:, None] * direction
        line = line[(abs(line - centre) < half).all(axis=1)]
        if len(line):
            axes.plot(*line.T, dashes, color=colour, linewidth=width, label=label, zorder=5 - width)
            head = direction * half / 7
            axes.quiver(*(line[-1] - head), *head, color=colour, arrow_length_ratio=1)
    limits = {f"{axis}lim": (c - half, c + half) for axis, c in zip("xyz", centre, strict=True)}
    axes.set(xlabel="x (m)", ylabel="y (m)", zlabel="z (m)", **limits)
    axes.set_box_aspect((1, 1, 1), zoom=0.92)
    axes.locator_params(nbins=3)
    # Look across the hits' longest horizontal extent.
    east, north = np.linalg.eigh(np.cov(points[:, :2].T, bias=True))[1][:, 1]
    axes.view_init(elev=16, azim=-60 if abs(east) > abs(north) else -30)
