"""A simulated sky at a glance: Figure 3 of Capel et al. (2024)."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from nucalib.detector import Events
from nucalib.plots.style import COLOURS, new_figure
from nucalib.sky import Source

_MOST_LABELS = 20


def sky_map(events: Events, sources: Sequence[Source]) -> Figure:
    """Return a map of the events with the sources numbered from 1, beside Ê against sin δ."""
    figure = new_figure(height=3.3)
    grid = figure.add_gridspec(1, 2, width_ratios=[1.3, 1])
    left, right = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    _directions(left.add_subplot(projection="hammer"), events, sources)
    _energies(right.add_subplot(), events)
    return figure


def _directions(axes: Axes, events: Events, sources: Sequence[Source]) -> None:
    # Pixels of equal area. Right ascension grows to the left, as on the sky.
    x_edges = np.linspace(-np.pi, np.pi, 121)
    sin_edges = np.linspace(np.sin(events.dec.min(initial=0)), 1, 41)
    counts = np.histogram2d(np.sin(events.dec), np.pi - events.ra, [sin_edges, x_edges])[0]
    pixel = np.diff(x_edges)[0] * np.diff(sin_edges)[0] * np.degrees(1) ** 2
    # The projection bends a pixel's sides only at its corners, which lie far apart near the pole.
    fine = np.interp(np.linspace(0, 40, 161), np.arange(41), np.arcsin(sin_edges))
    density = np.ma.masked_equal(counts, 0).repeat(4, axis=0) / pixel
    mesh = axes.pcolormesh(x_edges, fine, density, cmap="Blues", vmin=0, rasterized=True)
    axes.figure.colorbar(
        mesh, ax=axes, location="bottom", shrink=0.7, aspect=30, label="Events per square degree"
    )
    halo = [withStroke(linewidth=2, foreground="white")]
    positions = np.array([(np.pi - source.ra, source.dec) for source in sources]).reshape(-1, 2)
    axes.plot(*positions.T, "*", ms=10, color=COLOURS[1], mec="white", mew=0.5)
    for number, (x, y) in enumerate(positions if len(sources) <= _MOST_LABELS else [], start=1):
        axes.annotate(f"#{number}", (x, y), (5, 0), textcoords="offset points", path_effects=halo)
    ra, dec = np.arange(60, 360, 60), np.arange(-60, 90, 30)
    axes.set_xticks(np.radians(180 - ra), [])
    axes.set_yticks(np.radians(dec), [f"{value}°".replace("-", "−") for value in dec])
    for value in ra:
        x, y = np.radians(180 - value), np.radians(-20)
        axes.text(x, y, f"{value}°", ha="center", size=8, path_effects=halo)
    axes.grid(color="grey", linewidth=0.3)
    axes.set(xlabel="Right ascension", ylabel=r"Declination $\delta$")


def _energies(axes: Axes, events: Events) -> None:
    sin_dec, log_energy = np.sin(events.dec), events.log_energy_reco
    if len(events):
        mesh = axes.hist2d(
            sin_dec, log_energy, 45, norm=LogNorm(), cmap="viridis", rasterized=True
        )[3]
        axes.figure.colorbar(mesh, ax=axes, label="Events per bin")
    axes.set(xlabel=r"$\sin\delta$", ylabel=r"$\log_{10}(\hat{E}$ / GeV$)$")
