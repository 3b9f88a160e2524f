"""SkyLLH's fits against this package's."""

import pandas as pd
from matplotlib.figure import Figure

from nucalib.plots.panels import with_legend
from nucalib.plots.style import GREY, METHOD_COLOURS, new_figure

_LABELS = {"ts": "TS", "ns": "$n_s$", "gamma": r"$\gamma$, where TS > 1"}


def skyllh_figure(fits: pd.DataFrame) -> Figure:
    """Return our TS, ns and γ against SkyLLH's, in a panel each; the line is equality."""
    figure = new_figure(height=3.1)
    groups = (False, "no source", GREY, "o"), (True, "source", METHOD_COLOURS["llh"], "*")
    for axes, (column, title) in zip(figure.subplots(1, 3), _LABELS.items(), strict=True):
        shown = fits[fits["skyllh_ts"] > 1] if column == "gamma" else fits
        axes.axline((1, 1), slope=1, color="k", lw=0.6)
        for is_source, label, colour, marker in groups:
            rows = shown[shown["is_source"] == is_source]
            ends = rows[f"skyllh_{column}"], rows[column]
            axes.plot(*ends, marker, color=colour, ms=8 if is_source else 3, label=label)
        axes.set(title=title, xlabel="SkyLLH", ylabel="nucalib")
    return with_legend(figure)
