"""Smooth densities of draws, and the labels that figures of posteriors share."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

from nucalib.arrays import FloatArray, midpoints
from nucalib.sky.spectra import SPECTRAL_PARAMETERS

type Span = tuple[float, float]

LABELS = {
    "log10_luminosity": r"$\log_{10}(L$ / erg s$^{-1})$",
    "n": r"expected events $\bar n$",
    **{parameter.column: parameter.axis_label for parameter in SPECTRAL_PARAMETERS},
}
# The levels of the paper's contours and bands.
LEVELS = (0.3, 0.6, 0.9)
_BINS, _LONGEST_NAME = 160, 28
# A little above Scott's rule, because a chain's draws are not independent.
_SMOOTHING = 1.25


def plain(name: str) -> str:
    """Return a user's name as a label: short, and never read as mathematics."""
    short = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
    return short.replace("$", r"\$")


def draws_of(tree: xr.DataTree, name: str, source: int, group: str = "posterior") -> FloatArray:
    """Return all chains' draws of one source's quantity, as [draw]."""
    return np.asarray(tree[group][name].isel(source=source)).ravel()


def span(*samples: FloatArray, tail: float = 0.001, from_zero: bool = False) -> Span:
    """Return a range that holds all but a `tail` at each end of every sample, with a margin."""
    ends = np.array([np.quantile(sample, [tail, 1 - tail]) for sample in samples if len(sample)])
    low, high = float(ends.min()), float(ends.max())
    margin = 0.08 * (high - low) or 0.5
    return 0.0 if from_zero else low - margin, high + margin


def density(draws: FloatArray, limits: Span) -> tuple[FloatArray, FloatArray]:
    """Return a smoothed histogram, which integrates to the share of draws within the limits.

    Limits that start at zero are those of a count. That is smoothed as its square root, so that
    a peak at zero stays narrow and a clear source gains no mass there.
    """
    edges = np.linspace(*limits, _BINS + 1)
    values, places = (np.sqrt(draws), np.sqrt(edges)) if limits[0] == 0 else (draws, edges)
    counts, even = np.histogram(values, _BINS, (places[0], places[-1]))
    width = _SMOOTHING * _spread(values) * draws.size**-0.2 / (even[1] - even[0])
    below = np.cumsum([0, *gaussian_filter(counts / draws.size, min(width, _BINS / 4))])
    masses = np.diff(np.interp(places, even, below))
    return midpoints(edges), gaussian_filter(masses, 1.5) / (edges[1] - edges[0])


def enclosing_heights(masses: FloatArray, levels: Sequence[float]) -> FloatArray:
    """Return for each level the least mass of a cell among the densest that together hold it."""
    ranked = np.sort(masses, axis=None)[::-1]
    return np.asarray(ranked[np.searchsorted(np.cumsum(ranked), levels).clip(max=ranked.size - 1)])


def shade_regions(
    axes: Axes,
    x: FloatArray,
    y: FloatArray,
    limits: tuple[Span, Span],
    levels: Sequence[float],
    colour: str,
    alpha: float,
) -> None:
    """Draw the regions of highest density, one on top of another."""
    counts, *edges = np.histogram2d(x, y, _BINS, limits)
    steps = np.array([edge[1] - edge[0] for edge in edges])
    widths = _SMOOTHING * np.array([_spread(x), _spread(y)]) * x.size ** (-1 / 6) / steps
    masses = gaussian_filter(counts / x.size, widths)
    for height in enclosing_heights(masses, levels):
        axes.contourf(*map(midpoints, edges), masses.T, [height, 2], colors=colour, alpha=alpha)


def _spread(draws: FloatArray) -> float:
    """The standard deviation, unless a long tail inflates it."""
    low, high = np.quantile(draws, [0.25, 0.75])
    return float(min(draws.std(), (high - low) / 1.349))
