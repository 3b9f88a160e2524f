"""What a fit rests on, as its provenance and in sentences."""

from collections.abc import Sequence
from typing import Any

from nucalib.analysis.analysis import RealData
from nucalib.analysis.configured import spectrum_notes
from nucalib.analysis.methods.bayes.priors import described, described_keys, systematics
from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.analysis.queries.ignored import ignored_keys
from nucalib.analysis.response_check import response_notes
from nucalib.analysis.sample import footprint_notes
from nucalib.detector.cleaning import listed_cut
from nucalib.sky import Source

_RECORDED_KEYS = (
    "likelihood",
    "background",
    "atmosphere",
    "ang_err_systematic",
    "selection",
    "sky",
)
_SPECTRUM_KEYS: tuple[str, ...] = ("energy_min", "energy_max", "frame", "shape", "table", "pivot")
_SPECTRUM_KEYS += ("table_units", "table_column", "table_rows")
_MODELLED_BACKGROUND = ["atmosphere", "sky.background_spectrum", "priors.atmospheric_flux"]
_MODELLED_BACKGROUND += ["priors.diffuse_flux", "priors.diffuse_index"]


def fit_settings(query: FitQuery, data: RealData) -> dict[str, Any]:
    return query.resolved() | {
        "seasons": data.real_sky.detector.season_names,
        "events": vars(data.counts) | {"used": data.counts.used},
        "model": data.config.resolved(*_RECORDED_KEYS, "priors", "source_priors"),
    }


def fit_notes(query: FitQuery, data: RealData, sources: Sequence[Source]) -> list[str]:
    """On the events, the window, the model, the priors, and whatever was ignored."""
    config, sky = data.config, data.real_sky
    notes = [f"{', '.join(sky.detector.season_names)}: {data.counts}."]
    if data.window:
        notes[0] += f" The time window holds {int(sky.in_window.sum()):,} of them."
        notes.append(str(data.window))
    notes += (
        data.notes
        + footprint_notes(sky.detector, sky.footprint)
        + response_notes(data.response_check)
    )
    background = "estimated from the data" if config.background == "data" else "MCEq plus diffuse"
    shape = config.sky.source_spectrum.shape.replace("_", " ")
    notes.append(
        f"Events within {config.selection.radius:g}° and above "
        f"{config.selection.min_energy_reco:,.0f} GeV; background {background}; "
        f"{config.likelihood} likelihood; spectrum: {shape}."
    )
    if cut := listed_cut(sky.events):
        notes[-1] += f" No event lies below {10**cut:,.0f} GeV, so the fit starts well above that."
    notes.append(f"Priors: {described(config.priors, data.sky.source_spectrum)}.")
    if config.source_priors:
        notes[-1] += f" These have their own: {', '.join(config.source_priors)}."
    if config.likelihood == "table":
        notes.append(f"Systematic errors: {described_keys(config.priors, systematics(config))}.")
    notes.append(
        f"Intervals come from {_interval_priors(query, data, sources)}. Limits come from a prior "
        "flat in the flux."
    )
    used = _used_keys(query, data, sources)
    notes += [*spectrum_notes(config.sky.source_spectrum), query.sources_note()]
    return notes + ignored_keys(query, used)


def _interval_priors(query: FitQuery, data: RealData, sources: Sequence[Source]) -> str:
    kinds = {data.priors_of(source).intervals for source in sources}
    if query.joint == "partial":
        return "the fitted population"
    if kinds == {"stated"}:
        return "the stated prior on the strength"
    flat = "a prior flat in n̄, so that they cover"
    return flat if kinds == {"flat"} else f"a source's stated prior on its strength, or else {flat}"


def _used_keys(query: FitQuery, data: RealData, sources: Sequence[Source]) -> list[str]:
    priors = ["normalisation", "intervals", *data.sky.source_spectrum.parameters]
    priors += {data.priors_of(source).normalisation for source in sources}
    priors += ["luminosity_spread", "index_spread"] * (query.joint == "partial")
    if data.config.likelihood == "table":
        priors += systematics(data.config)
    is_measured = data.config.background == "data"
    return [
        *("likelihood", "background", "ang_err_systematic", "selection", "seasons"),
        *("source_priors", "sky.cosmology"),
        *(f"sky.source_spectrum.{key}" for key in _SPECTRUM_KEYS),
        *(f"priors.{key}" for key in priors),
        *(["priors.background_scale"] if is_measured else _MODELLED_BACKGROUND),
    ]
