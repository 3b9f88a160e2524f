"""A fit's events, from a tree of `nucalib.bayes.posterior.posterior_tree`.

Simulated events carry their true origin, and those of the source are then marked.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from nucalib.arrays import FloatArray, midpoints
from nucalib.calibration import equal_tailed_interval
from nucalib.plots.posterior.density import LEVELS, plain
from nucalib.plots.posterior.parameters import COLOUR, SHADE, level_patches
from nucalib.plots.style import COLOURS, GREY, new_figure
from nucalib.sky.angles import bearing, displaced, separation
from nucalib.sky.footprint import Footprint

_CHECK_LABELS = {
    "log_energy_reco": r"$\log_{10}(\hat E$ / GeV$)$",
    "offset_deg": "angle to the nearest source (deg)",
    "dec_deg": "declination (deg)",
}
_MARK = COLOURS[1]
# Without a truth, events at least this likely to be the source's are joined to their Ê.
_LIKELY = 0.5
_MOST_JOINED, _MOST_CURVES = 40, 5000


@dataclass(frozen=True, eq=False)
class _Region:
    """The events in one source's region, with the likeliest to be its own last."""

    events: xr.Dataset
    probability: FloatArray
    east: FloatArray
    north: FloatArray
    radius: float
    centre: list[float]
    footprint: Footprint

    @classmethod
    def of(cls, tree: xr.DataTree, source: int) -> Self:
        # A simulated event's true energy has the name of the posterior's grid.
        events = tree["observed_data"].to_dataset().drop_vars("log_energy_true", errors="ignore")
        events["energy"] = tree["associations"]["energy"]
        if "component" in events:
            events["own"] = events["component"] == source
        summary = tree["summary"]
        centre = [np.radians(summary[name].to_numpy()[source]) for name in ("ra_deg", "dec_deg")]
        places = (centre[0], centre[1], events["ra"].to_numpy(), events["dec"].to_numpy())
        offset, angle = np.degrees(separation(*places)), bearing(*places)
        probability = tree["associations"]["origin"].to_numpy()[:, source]
        order, radius = np.argsort(probability), float(summary.attrs["radius_deg"])
        order = order[offset[order] <= radius]
        east, north = (offset * np.sin(angle))[order], (offset * np.cos(angle))[order]
        footprint = Footprint(*events.attrs.get("footprint", ()))
        return cls(
            events.isel(event=order), probability[order], east, north, radius, centre, footprint
        )

    @property
    def is_simulated(self) -> bool:
        return "own" in self.events


def associations_figure(tree: xr.DataTree, source: int = 0) -> Figure:
    """Draw a region's events and their true energies, by association probability.

    This is Figure 6 of Capel et al. (2024).
    """
    figure, region = new_figure(height=3.9), _Region.of(tree, source)
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.15])
    palette = sns.color_palette("blend:#cfd6db,#56B4E9,#0072B2,#001526", as_cmap=True)
    colours = ScalarMappable(Normalize(0, 1), palette)
    _region_map(left, region, colours)
    _true_energies(right, region, colours)
    name = plain(str(tree["posterior"]["source"].to_numpy()[source]))
    figure.colorbar(colours, ax=right, label=f"probability of association with {name}")
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    sns.despine(figure)
    return figure


def _region_map(axes: Axes, region: _Region, colours: ScalarMappable) -> None:
    size, fill = 3 + 30 * np.sqrt(region.probability), colours.to_rgba(region.probability)
    axes.scatter(region.east, region.north, size, fill, linewidths=0, rasterized=True)
    if region.is_simulated:
        own = region.events["own"].to_numpy()
        x, y, label = region.east[own], region.north[own], "events that the source made"
        axes.scatter(x, y, size[own] + 8, facecolors="none", edgecolors=_MARK, lw=0.8, label=label)
    axes.plot(0, 0, "+", color=COLOURS[4], ms=7, mew=1.2, label="position of the source")
    axes.add_patch(Circle((0, 0), region.radius, fill=False, color=GREY, lw=0.6))
    half_width = 1.03 * region.radius
    east, north = np.meshgrid(*[np.linspace(-half_width, half_width, 200)] * 2)
    offset, (ra, dec) = np.hypot(east, north), region.centre
    depth = region.footprint.depth(*displaced(ra, dec, np.radians(offset), np.arctan2(east, north)))
    if (depth[offset < region.radius] < 0).any():
        outside = np.ma.masked_where(offset > region.radius, depth)
        axes.contourf(east, north, outside, [-np.pi, 0], colors=["#e8e8e8"])
        axes.fill([], [], color="#e8e8e8", label="no data")
    axes.set(xlim=(half_width, -half_width), ylim=(-half_width, half_width), aspect="equal")
    axes.set(xlabel="offset to the east (deg)", ylabel="offset to the north (deg)")


def _true_energies(axes: Axes, region: _Region, colours: ScalarMappable) -> None:
    axes.set(xlabel=r"$\log_{10}(E$ / GeV$)$", ylabel=r"posterior density of $\log_{10} E$")
    if not region.probability.size:
        return
    events, fill = region.events, colours.to_rgba(region.probability)
    grid, reco = events["log_energy_true"].to_numpy(), events["log_energy_reco"].to_numpy()
    density = events["energy"].to_numpy() / (grid[1] - grid[0])
    curves = np.stack(np.broadcast_arrays(grid, density), axis=-1)[-_MOST_CURVES:]
    widths = 0.3 + 1.3 * np.sqrt(region.probability[-_MOST_CURVES:])
    lines = LineCollection(list(curves), colors=fill[-_MOST_CURVES:], linewidths=widths)
    axes.add_collection(lines).set_rasterized(True)
    row = 1.15 * density.max()
    axes.scatter(reco, np.full(reco.size, row), 60, fill, marker="|", rasterized=True)
    joined = events["own"].to_numpy() if region.is_simulated else region.probability >= _LIKELY
    for event in np.flatnonzero(joined)[-_MOST_JOINED:]:
        peak = density[event].argmax()
        ends = [reco[event], grid[peak]], [row, density[event, peak]]
        axes.plot(*ends, ls="--", lw=0.6, color=_MARK if region.is_simulated else GREY)
    seen = grid[density.max(axis=0) > 0.02]
    axes.set(xlim=(min(seen[0], reco.min()) - 0.1, max(seen[-1], reco.max() + 0.5)))
    axes.set(ylim=(0, 1.06 * row))
    axes.annotate(r"$\hat E$", (reco.max(), row), (6, 0), textcoords="offset points", va="center")


def predictive_figure(tree: xr.DataTree) -> Figure:
    """Draw the data against skies simulated from the posterior, and their ratio.

    This is Figure 7 of Capel et al. (2024).
    """
    figure, checks = new_figure(height=4.0), tree["checks"].children
    panels = figure.subplots(2, len(checks), sharex="col", squeeze=False, height_ratios=[2.2, 1])
    for (name, check), upper, lower in zip(checks.items(), *panels, strict=True):
        edges, observed, skies = (check[k].to_numpy() for k in ("edges", "observed", "replicated"))
        mean = skies.mean(axis=0)
        for axes, offset, unit in ((upper, 0, 1), (lower, mean, np.sqrt(np.maximum(mean, 1)))):
            for level in LEVELS:
                low, high = (equal_tailed_interval(skies, level) - offset) / unit
                axes.stairs(high, edges, baseline=low, fill=True, color=COLOUR, alpha=SHADE, lw=0)
            centres, values = midpoints(edges), (observed - offset) / unit
            (data,) = axes.plot(centres, values, "ko", ms=2.5, label="data", clip_on=False)
        if name == "log_energy_reco":
            upper.set_yscale("symlog", linthresh=1, linscale=0.4)
        upper.set(title=f"$p$ = {float(check['p_value']):.2f}", ylim=(0, None))
        lower.set(xlabel=_CHECK_LABELS.get(name, name))
        lower.use_sticky_edges = False
        lower.sharey(panels[1, 0])
    panels[0, 0].set_ylabel("events per bin")
    panels[1, 0].set_ylabel(r"excess / $\sqrt{\mathrm{mean}}$")
    figure.legend(handles=[data, *level_patches("of skies")], loc="outside upper center", ncols=4)
    sns.despine(figure)
    return figure
