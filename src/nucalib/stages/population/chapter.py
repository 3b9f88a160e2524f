"""A drawn population beside the formulas that it was drawn from, and its chapter of the report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nucalib.arrays import FloatArray, midpoints
from nucalib.config import Config
from nucalib.config.population import DRAWN, NONE, PAPER
from nucalib.plots.report import Chapter, Picture, Table, Text
from nucalib.plots.style import COLOURS, GREY, new_figure
from nucalib.sky import Cosmology
from nucalib.sky.catalogue import PAPER_SOURCES
from nucalib.sky.population import index_density, luminosity_density, sources_per_redshift


def population_figure(draws: pd.DataFrame, config: Config) -> Figure:
    """Return the first population's redshifts, luminosities, indices and fluxes, in four panels."""
    sources, settings = draws[draws["population"] == 0], config.population
    cosmology = Cosmology(config.sky.cosmology.hubble_constant, config.sky.cosmology.omega_matter)
    per_redshift = partial(sources_per_redshift, shape=settings.redshift, cosmology=cosmology)
    fine = np.linspace(0, settings.redshift.max, 2000)
    total = np.trapezoid(per_redshift(fine), fine)
    figure = new_figure(height=6)
    (redshift, luminosity), (index, flux) = figure.subplots(2, 2)

    edges = np.linspace(0, settings.redshift.max, 41)
    _against_formula(redshift, sources["redshift"], edges, per_redshift)
    redshift.set(xlabel="Redshift $z$", ylabel="d$N$/d$z$", ylim=(0, None))
    redshift.legend()

    edges = np.log10(np.geomspace(settings.luminosity.min, settings.luminosity.max, 41))
    _against_formula(
        luminosity,
        pd.Series(np.log10(sources["luminosity"])),
        edges,
        lambda x: total * np.log(10) * 10**x * luminosity_density(10**x, settings.luminosity),
    )
    luminosity.set(
        xlabel=r"$\log_{10}(L$ / erg s$^{-1})$",
        ylabel=r"d$N$/d$\log_{10} L$",
        yscale="log",
        ylim=(0.3, None),
    )

    edges = np.linspace(settings.index.min, settings.index.max, 61)
    _against_formula(
        index, sources["index"], edges, lambda x: total * index_density(x, settings.index)
    )
    index.set(xlabel=r"Spectral index $\gamma$", ylabel=r"d$N$/d$\gamma$", ylim=(0, None))

    _fluxes(flux, sources, settings.min_flux, cosmology)
    return figure


def population_chapter(draws: pd.DataFrame, config: Config, picture: Path) -> Chapter:
    """Return the chapter on the `draws`; `picture` is the saved PNG of `population_figure`."""
    settings = config.population
    first = draws[draws["population"] == 0]
    selected = first[first["selected"]].sort_values("flux", ascending=False)
    findings = [
        f"The cuts δ > {settings.min_dec:g}° and F ≥ {settings.min_flux:g} erg/cm²/s select "
        f"{len(selected)} of {len(first):,} drawn sources. The paper's one draw gave 6."
    ]
    if settings.draws > 1:
        counts = np.bincount(draws["population"][draws["selected"]], minlength=settings.draws)
        findings.append(
            f"Over {settings.draws} populations, {counts.mean():.1f} sources pass on average "
            f"(from {counts.min()} to {counts.max()})."
        )
    used = {
        DRAWN: "the selected sources of the drawn populations",
        PAPER: "the six sources of the paper's Table 3 instead, so that they compare with its own",
        NONE: "no point source",
    }.get(settings.sources, f"the sources of {Path(settings.sources).name} instead")
    columns = {
        "ra_deg": "RA (°)",
        "dec_deg": "δ (°)",
        "redshift": "z",
        "luminosity": "L (erg/s)",
        "index": "γ",
        "flux": "F (erg/cm²/s)",
    }
    table = selected[list(columns)].head(30).rename(columns=columns)
    table.insert(0, "Source", range(1, len(table) + 1))
    caption = (
        "The first drawn population. Points, with Poisson errors, are the drawn sources; lines are "
        "the formulas of Table 2 of Capel et al. (2024) with this study's settings, not fits. Grey "
        "sources above the flux cut lie south of the cut in declination."
    )
    return Chapter(
        title="Source population",
        findings=findings,
        body=[
            Text(text=f"popsynth drew this population. The study's skies hold {used}."),
            Picture(path=picture, caption=caption),
            Table.of(table, "Its selected sources, the brightest first (at most 30)."),
        ],
    )


def _against_formula(
    axes: Axes, values: pd.Series, edges: FloatArray, formula: Callable[[FloatArray], FloatArray]
) -> None:
    fine = np.linspace(edges[0], edges[-1], 400)
    axes.plot(fine, formula(fine), color=COLOURS[1], label="formula")
    counts, width = np.histogram(values, edges)[0], edges[1] - edges[0]
    centres, counts = midpoints(edges)[counts > 0], counts[counts > 0]
    axes.errorbar(
        centres, counts / width, np.sqrt(counts) / width, fmt=".", color=COLOURS[0], label="drawn"
    )


def _fluxes(axes: Axes, sources: pd.DataFrame, min_flux: float, cosmology: Cosmology) -> None:
    rest, selected = sources[~sources["selected"]], sources[sources["selected"]]
    axes.plot(
        rest["redshift"], rest["flux"], ".", ms=2, color=GREY, rasterized=True, label="not selected"
    )
    axes.plot(selected["redshift"], selected["flux"], "o", ms=5, color=COLOURS[0], label="selected")
    redshift, luminosity = np.array([(e.source.redshift, e.luminosity) for e in PAPER_SOURCES]).T
    paper = luminosity / (4 * np.pi * cosmology.luminosity_distance(redshift) ** 2)
    axes.plot(redshift, paper, "x", color=COLOURS[1], label="the paper's Table 3")
    axes.axhline(min_flux, color="black", ls="--", lw=0.8, label="flux cut")
    axes.set(xscale="log", yscale="log", xlabel="Redshift $z$")
    axes.set_ylabel("Energy flux $F$ (erg cm$^{-2}$ s$^{-1}$)")
    axes.legend(loc="lower left")
