"""Figures of simulation-based calibration, and of the reliability of probabilities."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import binom

from nucalib.arrays import FloatArray
from nucalib.calibration.ranks import cumulative_counts, ecdf_band, rank_levels
from nucalib.plots.style import GREY, METHOD_COLOURS, PAGE_WIDTH, new_figure
from nucalib.sky.spectra import SPECTRAL_PARAMETERS
from nucalib.study.tables.ranks import RANK_DRAWS

_BAYES, _BAND = METHOD_COLOURS["bayes"], "#dddddd"
_IN_A_ROW, _MOST_PANELS, _HISTOGRAM_BINS = 4, 32, 20
_LABELS = {
    "n": r"$\bar n$",
    "log10_luminosity": r"$L$",
    **{parameter.column: parameter.symbol for parameter in SPECTRAL_PARAMETERS},
    "diffuse_flux": r"$\Phi_\mathrm{d}$",
    "diffuse_gamma": r"$\gamma_\mathrm{d}$",
    "atmospheric_flux": r"$\Phi_\mathrm{a}$",
    "atmospheric_tilt": "atmospheric tilt",
    "energy_scale": "energy scale",
    "angular_scale": "angular scale",
    "population_log10_luminosity": r"mean of $\log L$",
    "population_log10_luminosity_spread": r"spread of $\log L$",
    "population_gamma": r"mean of $\gamma$",
    "population_gamma_spread": r"spread of $\gamma$",
}


def quantity_label(name: str) -> str:
    stem, _, number = name.rpartition("_")
    if number.isdecimal():
        return f"{_LABELS[stem]} of source {number}"
    return _LABELS.get(name, name.replace("_", " "))


def rank_ecdf(fits: pd.DataFrame) -> Figure:
    """The ranks' ECDF less the uniform one, in a band that holds 95% of correct models."""
    figure, levels = (
        _figure(fits, "rank_", "fractional rank", "ECDF − uniform"),
        rank_levels(RANK_DRAWS),
    )
    for axes, _, ranks in _panels(figure, fits, "rank_"):
        low, high = (bound / ranks.size - levels for bound in ecdf_band(ranks.size, RANK_DRAWS))
        axes.fill_between(levels, low, high, color=_BAND, lw=0)
        axes.plot(
            levels, cumulative_counts(ranks.astype(int), RANK_DRAWS) / ranks.size - levels, c=_BAYES
        )
    return figure


def rank_histograms(fits: pd.DataFrame) -> Figure:
    """Each bin of a correct model lies in the band with probability 99%."""
    figure = _figure(fits, "rank_", "rank of the truth", "replicates")
    for axes, _, ranks in _panels(figure, fits, "rank_"):
        low, high = binom.interval(0.99, ranks.size, 1 / _HISTOGRAM_BINS)
        axes.axhspan(float(low), float(high), color=_BAND, lw=0, zorder=0)
        axes.hist(
            ranks, _HISTOGRAM_BINS, range=(0, RANK_DRAWS + 1), histtype="step", color=_BAYES, lw=1.2
        )
    return figure


def coverage_at_every_level(fits: pd.DataFrame) -> Figure:
    """Coverage of central intervals less their level; the ranks, folded about the median."""
    figure, half = _figure(fits, "rank_", "credible level", "coverage − level"), RANK_DRAWS // 2
    levels = rank_levels(half)
    for axes, _, ranks in _panels(figure, fits, "rank_"):
        folded = abs(ranks - RANK_DRAWS / 2).astype(int)
        low, high = (bound / ranks.size - levels for bound in ecdf_band(ranks.size, half))
        axes.fill_between(levels, low, high, color=_BAND, lw=0)
        axes.plot(levels, cumulative_counts(folded, half) / ranks.size - levels, color=_BAYES)
    return figure


def z_against_contraction(fits: pd.DataFrame) -> Figure:
    figure = _figure(fits, "z_", "contraction: 1 − posterior variance / prior variance", "z-score")
    for axes, name, z in _panels(figure, fits, "z_"):
        contraction = fits[f"contraction_{name}"].dropna()
        axes.scatter(contraction, z, s=3, color=_BAYES, alpha=0.4, lw=0, rasterized=True)
        axes.axhline(0, color=GREY, ls="--", lw=0.8)
    return figure


def reliability_diagram(table: pd.DataFrame) -> Figure:
    figure = new_figure(PAGE_WIDTH * 0.8, 3.4)
    titles = {"association": "an event came from the source", "detection": r"$\bar n \geq 1$"}
    for axes, (claim, title) in zip(
        figure.subplots(1, 2, sharey=True), titles.items(), strict=True
    ):
        rows = table[table["claim"] == claim]
        errors = [rows["fraction"] - rows["fraction_lo"], rows["fraction_hi"] - rows["fraction"]]
        axes.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1)
        axes.errorbar(rows["stated"], rows["fraction"], errors, fmt="o", ms=4, color=_BAYES)
        axes.set(title=title, xlabel="stated probability")
    figure.axes[0].set_ylabel("fraction that is true")
    sns.despine(figure)
    return figure


def _names(fits: pd.DataFrame, prefix: str) -> list[str]:
    """With many sources, those quantities come first that belong to no single one."""
    filled = fits.dropna(axis=1, how="all").columns
    names = [column.removeprefix(prefix) for column in filled if column.startswith(prefix)]
    return sorted(names, key=lambda name: name[-1].isdigit())[:_MOST_PANELS]


def _figure(fits: pd.DataFrame, prefix: str, xlabel: str, ylabel: str) -> Figure:
    count = len(_names(fits, prefix))
    rows = -(-count // _IN_A_ROW)
    figure = new_figure(PAGE_WIDTH, 0.7 + 1.55 * rows)
    panels = figure.subplots(rows, -(-count // rows), sharex=True, sharey=True, squeeze=False)
    for number in range(count, panels.size):
        panels.flat[number - panels.shape[1]].tick_params(labelbottom=True)
        panels.flat[number].remove()
    figure.supxlabel(xlabel, size="medium")
    figure.supylabel(ylabel, size="medium")
    sns.despine(figure)
    return figure


def _panels(
    figure: Figure, fits: pd.DataFrame, prefix: str
) -> Iterator[tuple[Axes, str, FloatArray]]:
    for axes, name in zip(figure.axes, _names(fits, prefix), strict=True):
        axes.set_title(quantity_label(name))
        yield axes, name, fits[f"{prefix}{name}"].dropna().to_numpy()
