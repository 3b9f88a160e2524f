"""A source's upper limits, drawn as limits."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nucalib.plots.style import COLUMN_WIDTH, METHOD_COLOURS, new_figure

_STYLES = ("-", "--", "-.", ":")


def limits_figure(limits: pd.DataFrame) -> Figure:
    """Return the figure of one source's upper limits, from the limits.csv of `nucalib fit`."""
    figure = new_figure(1.3 * COLUMN_WIDTH, 3.4)
    draw_limits(figure.add_subplot(), limits, METHOD_COLOURS["bayes"])
    figure.legend(loc="outside upper center", ncols=2)
    sns.despine(figure)
    return figure


def draw_limits(axes: Axes, limits: pd.DataFrame, colour: str) -> None:
    """Draw the first four limits of a limits.csv as E² dΦ/dE, in GeV/cm²/s.

    Each spans the energies that hold 90% of its events. A power law is a line. Any other spectrum
    is an arrow at its pivot energy, on a flat bar.
    """
    axes.set(xscale="log", yscale="log", xlabel="neutrino energy $E$ (GeV)")
    for style, row in zip(_STYLES, limits.dropna(subset="events").to_dict("records"), strict=False):
        pivot, is_law = row["pivot_energy_gev"], row["spectrum"] == "power_law"
        energy = np.geomspace(row["energy_lo_gev"], row["energy_hi_gev"], 5)
        flux = (
            pivot**2 * row["flux_pivot"] * (energy / pivot) ** (2 - row["gamma"] if is_law else 0)
        )
        name = (
            f"$E^{{-{row['gamma']:g}}}$"
            if is_law
            else f"{row['spectrum'].replace('_', ' ')}, at the arrow"
        )
        axes.plot(energy, flux, style, color=colour, label=f"{100 * row['level']:g}% limit, {name}")
        x, y = (energy[1:-1], flux[1:-1]) if is_law else (pivot, flux[0])
        axes.errorbar(x, y, 0.3 * y, uplims=True, fmt="none", color=colour, lw=0.8)
    low, high = axes.get_ylim()
    axes.set_ylim(low / 3, high * 3)  # at least a decade, even for one flat limit
    axes.set_ylabel(r"$E^2\,$d$\Phi_{\nu_\mu + \bar\nu_\mu}$/d$E$ (GeV cm$^{-2}$ s$^{-1}$)")
