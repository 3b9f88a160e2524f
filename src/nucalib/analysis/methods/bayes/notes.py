"""What a fit rests on, as its provenance and in sentences."""

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.configured import spectrum_notes
from nucalib.analysis.methods.bayes.priors import described, described_keys, systematics

RECORDED_KEYS = (
    "likelihood",
    "background",
    "atmosphere",
    "ang_err_systematic",
    "selection",
    "sky",
    "priors",
    "source_priors",
)
_SPECTRUM_KEYS: tuple[str, ...] = ("energy_min", "energy_max", "frame", "shape", "table", "pivot")
_SPECTRUM_KEYS += ("table_units", "table_column", "table_rows")
_MODELLED_BACKGROUND = ["atmosphere", "sky.background_spectrum", "priors.atmospheric_flux"]
_MODELLED_BACKGROUND += ["priors.diffuse_flux", "priors.diffuse_index"]


def model_notes(analysis: Analysis) -> list[str]:
    """Return sentences on the selection, the likelihood, the spectrum and the priors."""
    config, notes = analysis.config, []
    background = "estimated from the data" if config.background == "data" else "MCEq plus diffuse"
    shape = config.sky.source_spectrum.shape.replace("_", " ")
    notes.append(
        f"Events within {config.selection.radius:g}° and above "
        f"{config.selection.min_energy_reco:,.0f} GeV; background {background}; "
        f"spectrum: {shape}."
    )
    notes.append(f"Priors: {described(config.priors, analysis.sky.source_spectrum)}.")
    if config.source_priors:
        notes[-1] += f" These have their own: {', '.join(config.source_priors)}."
    if config.likelihood == "table":
        notes.append(f"Systematic errors: {described_keys(config.priors, systematics(config))}.")
    notes.append(
        f"Intervals come from {_interval_priors(analysis)}. Limits come from a prior "
        "flat in the flux."
    )
    return notes + spectrum_notes(config.sky.source_spectrum)


def _interval_priors(analysis: Analysis) -> str:
    kinds = {analysis.priors_of(source).intervals for source in analysis.sources}
    if analysis.pooling == "partial":
        return "the fitted population"
    if kinds == {"stated"}:
        return "the stated prior on the strength"
    flat = "a prior flat in n̄, so that they cover"
    return flat if kinds == {"flat"} else f"a source's stated prior on its strength, or else {flat}"


def used_keys(analysis: Analysis) -> list[str]:
    """Return the config's keys that a fit reads, with dots between their levels."""
    priors = ["normalisation", "intervals", *analysis.sky.source_spectrum.parameters]
    priors += {analysis.priors_of(source).normalisation for source in analysis.sources}
    priors += ["luminosity_spread", "index_spread"] * (analysis.pooling == "partial")
    if analysis.config.likelihood == "table":
        priors += systematics(analysis.config)
    is_measured = analysis.config.background == "data"
    return [
        *("likelihood", "background", "ang_err_systematic", "selection", "seasons"),
        *("source_priors", "sky.cosmology"),
        *(f"sky.source_spectrum.{key}" for key in _SPECTRUM_KEYS),
        *(f"priors.{key}" for key in priors),
        *(["priors.background_scale"] if is_measured else _MODELLED_BACKGROUND),
    ]
