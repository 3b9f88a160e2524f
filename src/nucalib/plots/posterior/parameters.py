"""A source's parameters, from a tree of `nucalib.bayes.posterior.posterior_tree`."""

from collections.abc import Mapping

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from nucalib.plots.posterior.density import (
    LABELS,
    LEVELS,
    density,
    draws_of,
    plain,
    shade_regions,
    span,
)
from nucalib.plots.style import COLUMN_WIDTH, GREY, METHOD_COLOURS, new_figure

COLOUR, SHADE = METHOD_COLOURS["bayes"], 0.3


def corner(
    tree: xr.DataTree,
    source: int = 0,
    truth: Mapping[str, float] | None = None,
    strength: str = "log10_luminosity",
    shape: str = "gamma",
) -> Figure:
    """Draw the joint posterior of `strength` (or "n") and `shape`, with marginals and priors.

    `truth` holds whichever of the two are known. This is Figure 4 of Capel et al. (2024).
    """
    figure = new_figure(1.15 * COLUMN_WIDTH, 1.15 * COLUMN_WIDTH)
    grid = figure.add_gridspec(2, 2, width_ratios=[3, 1.1], height_ratios=[1.1, 3])
    joint = figure.add_subplot(grid[1, 0], xlabel=LABELS[strength], ylabel=LABELS[shape])
    top = figure.add_subplot(grid[0, 0], sharex=joint, yticks=[], ylabel="density")
    side = figure.add_subplot(grid[1, 1], sharey=joint, xticks=[], xlabel="density")
    top.tick_params(labelbottom=False)
    side.tick_params(labelleft=False)
    limits = []
    for name, axes in ((strength, top), (shape, side)):
        draws, prior = (draws_of(tree, name, source, group) for group in ("posterior", "prior"))
        known = np.array([(truth or {}).get(name, np.nan)])
        known = known[np.isfinite(known)]
        low, high = span(draws, known, from_zero=name == "n")
        # No margin reaches past the prior's bounds, where smoothing would show a false slope.
        every = np.concatenate([prior, draws, known])
        wide = (low, high) if name == "n" else (float(every.min()), float(every.max()))
        limits.append((max(low, wide[0]), min(high, wide[1])))
        order = 1 if axes is top else -1
        axes.plot(*density(draws, limits[-1])[::order], color=COLOUR, label="posterior")
        axes.plot(*density(prior, wide)[::order], color=GREY, ls="--", label="prior")
        for panel in (axes, joint):
            line = panel.axvline if axes is top else panel.axhline
            for value in known:
                line(value, color="k", lw=0.8, label="truth")
    x, y = (draws_of(tree, name, source) for name in (strength, shape))
    shade_regions(joint, x, y, (limits[0], limits[1]), LEVELS, COLOUR, SHADE)
    joint.set(xlim=limits[0], ylim=limits[1])
    joint.locator_params(nbins=5)
    top.set_ylim(bottom=0)
    side.set_xlim(left=0)
    top.set_title(plain(str(tree["posterior"]["source"].to_numpy()[source])))
    lines = {line.get_label(): line for line in (*top.lines, *side.lines)}
    key = figure.add_subplot(grid[0, 1])
    key.set_axis_off()
    key.legend(handles=[*lines.values(), *level_patches("HDI")], loc="center", labelspacing=0.2)
    sns.despine(figure)
    return figure


def count_figure(tree: xr.DataTree, source: int = 0) -> Figure:
    """Draw the posterior of n̄, which is all that a source with a fixed spectrum has."""
    figure, draws = new_figure(COLUMN_WIDTH, 3), draws_of(tree, "n", source)
    axes = figure.add_subplot(xlabel=LABELS["n"], ylabel="posterior density")
    axes.plot(*density(draws, span(draws, from_zero=True)), color=COLOUR)
    axes.set(xlim=(0, None), ylim=(0, None))
    sns.despine(figure)
    return figure


def flux_figure(tree: xr.DataTree, source: int = 0) -> Figure:
    """Draw bands of E² dN/dE, over the energies of the source's events and a little beyond."""
    figure = new_figure(1.3 * COLUMN_WIDTH, 3.4)
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="neutrino energy $E$ (GeV)")
    spectrum = tree["spectrum"].to_dataset().isel(source=source)
    low, high = spectrum["seen"].to_numpy()
    shown = spectrum["flux"].sel(energy=slice(low / 10, high * 10))
    band = (shown * shown["energy"] ** 2).where(shown > 0)
    for level in LEVELS:
        ends = band.sel(quantile=[(1 - level) / 2, (1 + level) / 2], method="nearest")
        axes.fill_between(band["energy"], *ends.to_numpy(), color=COLOUR, alpha=SHADE, lw=0)
    lines = [axes.axvline(end, color=GREY, ls=":", label="90% of events") for end in (low, high)]
    peak = float(band.max())
    axes.set_ylim(max(axes.get_ylim()[0], peak * 1e-5), 2 * peak)
    axes.set_ylabel(r"$E^2\,$d$\Phi$/d$E$ (GeV cm$^{-2}$ s$^{-1}$)")
    figure.legend(handles=[*level_patches("band"), lines[0]], loc="outside upper center", ncols=4)
    sns.despine(figure)
    return figure


def level_patches(kind: str) -> list[Patch]:
    """Return the legend of `LEVELS`, whose shades add up where they lie on one another."""
    return [
        Patch(color=COLOUR, alpha=1 - (1 - SHADE) ** layers, lw=0, label=f"{level:.0%} {kind}")
        for layers, level in zip(range(len(LEVELS), 0, -1), LEVELS, strict=True)
    ]
