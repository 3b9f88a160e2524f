"""Figures of a likelihood-ratio search, from the tables that `nucalib llh` writes."""

import numpy as np
import pandas as pd
from astropy import units
from astropy_healpix import HEALPix
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from nucalib.arrays import FloatArray, midpoints
from nucalib.calibration import binomial_rate
from nucalib.calibration.tails import BOUND, TAIL_FIT, NullDistribution
from nucalib.plots.answers.sentences import chance
from nucalib.plots.limits import draw_limits
from nucalib.plots.panels import panels, with_legend
from nucalib.plots.style import COLOURS, COLUMN_WIDTH, GREY, METHOD_COLOURS, new_figure
from nucalib.sky import Region
from nucalib.sky.emission import FLUX_ENERGY

COLOUR = METHOD_COLOURS["llh"]
MOST_PANELS = 6
_SHADE = 0.25


def contours_figure(summary: pd.DataFrame, contours: pd.DataFrame) -> Figure:
    """Return the confidence regions in (γ, ns) of the sources with the highest TS."""
    best = summary.dropna(subset="ns").nlargest(MOST_PANELS, "ts")
    figure, axes = panels(list(best["title"]))
    for panel, row in zip(axes, best.to_dict("records"), strict=True):
        for _, region in contours[contours["name"] == row["name"]].groupby("level"):
            ends = region["gamma"], region["ns_lo"], region["ns_hi"]
            panel.fill_between(*ends, color=COLOUR, alpha=_SHADE, linewidth=0)
        if row["ns"] > 0:  # or else no index is the best
            panel.plot(row["gamma"], row["ns"], "k+", ms=8, clip_on=False)
        panel.set(xlabel=r"spectral index $\gamma$", ylabel=r"signal events $n_s$", ylim=(0, None))
        panel.margins(x=0)
    levels = sorted(contours["level"].unique(), reverse=True)
    shades = [
        Patch(color=COLOUR, alpha=1 - (1 - _SHADE) ** depth, linewidth=0, label=f"{level:.0%}")
        for depth, level in enumerate(levels, start=1)
    ]
    return with_legend(figure, shades[::-1])


def trials_figure(summary: pd.DataFrame, trials: FloatArray) -> Figure:
    """Return the fraction of scrambles at or above each TS, for the most significant sources.

    `trials` holds TS as [row of `summary`, scramble]. A fitted tail is drawn where the p-value
    comes from one.
    """
    best = summary.reset_index(drop=True).dropna(subset="p_value").nsmallest(MOST_PANELS, "p_value")
    figure, axes = panels(list(best["title"]))
    for panel, number, row in zip(axes, best.index, best.to_dict("records"), strict=True):
        observed, basis = row["ts"], row["p_value_basis"]
        panel.set_title(f"{panel.get_title()}\n{chance(row['p_value'], basis)}", parse_math=False)
        null = NullDistribution(trials[number][np.isfinite(trials[number])])
        ts = np.linspace(1e-6, max(null.trials[-1], 1e-3), 200)
        rates = [binomial_rate(int(count), null.trials.size) for count in null.count_reaching(ts)]
        lo, value, hi = np.array([(rate.lo, rate.value, rate.hi) for rate in rates]).T
        panel.fill_between(ts, lo, hi, color=COLOUR, alpha=_SHADE, linewidth=0)
        panel.plot(ts, value, color=COLOUR, label="scrambles")
        if basis == TAIL_FIT and null.tail is not None:
            far = np.linspace(null.tail.start, 1.1 * max(ts[-1], min(observed, 60)), 100)
            panel.plot(far, null.tail.survival(far), "k--", linewidth=1, label="tail fit")
        panel.axvline(observed, color=GREY, label="observed")
        panel.set(xlabel="TS", ylabel="fraction reaching TS", yscale="log", xlim=(0, None))
    return with_legend(figure)


def limits_figure(summary: pd.DataFrame, limits: pd.DataFrame) -> Figure:
    """Return the figure of upper `limits`, for those of their sources with the highest TS."""
    best = summary[summary["name"].isin(limits["name"])].nlargest(MOST_PANELS, "ts")
    figure, axes = panels(list(best["title"]))
    for panel, name in zip(axes, best["name"], strict=True):
        draw_limits(panel, limits[limits["name"] == name], COLOUR)
    return with_legend(figure)


def differential_figure(summary: pd.DataFrame, differential: pd.DataFrame) -> Figure:
    """Return the sensitivity and upper limit in each decade of energy, as E² dΦ/dE."""
    best = summary.nlargest(MOST_PANELS, "ts")
    figure, axes = panels(list(best["title"]))
    styles = {"upper_limit": ("90% upper limit", "k"), "sensitivity": ("sensitivity", COLOUR)}
    for panel, name in zip(axes, best["name"], strict=True):
        own = differential[differential["name"] == name]
        for quantity, (label, colour) in styles.items():
            rows = own[own["quantity"] == quantity]
            low, high = rows["energy_min"], rows["energy_max"]
            energy = np.sqrt(low * high)
            flux = energy**2 * rows["flux_1tev"] * (energy / FLUX_ENERGY) ** -rows["gamma"]
            is_limit = quantity == "upper_limit"
            # A limit's yerr is the length of its arrow.
            yerr = flux / 2 if is_limit else flux * rows["relative_error"].clip(upper=0.9)
            xerr = [energy - low, high - energy]
            panel.errorbar(
                energy, flux, yerr, xerr, fmt="none", color=colour, label=label, uplims=is_limit
            )
        panel.set(xlabel="neutrino energy $E$ (GeV)", xscale="log", yscale="log")
        panel.set_ylabel(r"$E^2\,$d$\Phi$/d$E$ (GeV cm$^{-2}$ s$^{-1}$)")
    return with_legend(figure)


def scan_figure(scan: pd.DataFrame, summary: pd.DataFrame, nside: int, region: Region) -> Figure:
    """Return a map of the scan's pre-trial p-values, or else TS, with the hottest spot ringed."""
    values, label = scan["ts"], "TS"
    if "p_value" in scan:
        values, label = abs(scan["p_value"].map(np.log10)), r"$-\log_{10}$ pre-trial $p$"
        label += ", or its lower bound" * bool((scan["p_value_basis"] == BOUND).any())
    spot_ra, spot_dec = np.radians(summary.loc[0, ["ra_deg", "dec_deg"]].to_numpy(float))
    south, north = region.dec_range
    if wide := abs(region.dec[0]) + region.radius >= np.pi / 2:
        figure = new_figure(height=4.8)
        axes = figure.add_subplot(projection="hammer")
        x, y = np.linspace(-np.pi, np.pi, 1201), np.linspace(south, north, 501)
        ra, dec = np.meshgrid(np.pi - midpoints(x), midpoints(y))
        ring = np.pi - spot_ra, spot_dec
        ticks = np.arange(60, 360, 60)
        axes.set_xticks(np.radians(180 - ticks), [f"{tick}°" for tick in ticks])
        for text in axes.get_xticklabels():
            text.set_path_effects([withStroke(linewidth=2, foreground="white")])
    else:
        figure = new_figure(COLUMN_WIDTH * 1.2, 4)
        axes = figure.add_subplot(aspect=1 / np.cos(region.dec[0]))
        half_width = np.arcsin(np.sin(region.radius) / np.cos(region.dec[0]))
        x = np.degrees(region.ra[0] + np.linspace(-half_width, half_width, 501))
        y = np.degrees(np.linspace(south, north, 501))
        ra, dec = np.radians(np.meshgrid(midpoints(x), midpoints(y)))
        ring = (np.degrees(spot_ra) - x[0]) % 360 + x[0], np.degrees(spot_dec)
        axes.xaxis.set_major_formatter(lambda value, _: f"{value % 360:g}°")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}°".replace("-", "−"))
        axes.invert_xaxis()
    pixel = HEALPix(nside, "ring").lonlat_to_healpix(ra * units.rad, dec * units.rad)
    image = values.set_axis(scan["pixel"]).reindex(pixel.ravel()).to_numpy().reshape(pixel.shape)
    mesh = axes.pcolormesh(x, y, image, cmap="Oranges", vmin=0, rasterized=True)
    axes.plot(*ring, "o", ms=13, mfc="none", mec=COLOURS[0], mew=1.2)
    axes.set_axisbelow(False)
    axes.grid(color=GREY, linewidth=0.3)
    axes.set(xlabel="right ascension", ylabel="declination")
    figure.colorbar(
        mesh, label=label, location="bottom" if wide else "right", shrink=0.7, aspect=30
    )
    return figure
