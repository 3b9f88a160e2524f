"""The joint models of a list of sources, and the truth that simulations give those sources."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.configured import selection_around
from nucalib.analysis.sample import Sample
from nucalib.config import Config
from nucalib.config.paper import Case
from nucalib.config.physics import PriorsConfig
from nucalib.detector import Selection
from nucalib.errors import InputError
from nucalib.simulate.reconstruction import closest_likelihood
from nucalib.sky.catalogue import Entry
from nucalib.sky.emission import FLUX_ENERGY
from nucalib.study.observatory import Observatory

MOST_JOINT_SOURCES = 200


def regions(config: Config, entries: Sequence[Entry]) -> Selection:
    """The union of the sources' regions, with the study's cut on energy."""
    return selection_around([entry.source for entry in entries], config.selection)


def _joint_config(config: Config) -> Config:
    """The config with the joint fits' further cut on Ê."""
    lowest = max(config.selection.min_energy_reco, config.paper.joint.min_energy_reco)
    selection = config.selection.model_copy(update={"min_energy_reco": lowest})
    return config.model_copy(update={"selection": selection})


def joint_selection(config: Config, entries: Sequence[Entry]) -> Selection:
    return regions(_joint_config(config), entries)


def joint_analysis(
    config: Config, observatory: Observatory, entries: Sequence[Entry], case: Case
) -> Analysis:
    """Return one of the paper's joint fits. In the case `informed`, priors lie about the truth."""
    sample, sources = Sample(observatory.detector), tuple(entry.source for entry in entries)
    own = _joint_config(config).model_copy(update={"source_priors": {}})
    if case != "informed":
        return Analysis(sample, sources, own, observatory.sky, case)
    priors = {entry.source.name: _informed(config, observatory, entry) for entry in entries}
    return Analysis(sample, sources, own, observatory.sky, "independent", priors=priors)


def expected_events(
    config: Config, observatory: Observatory, selection: Selection, entry: Entry
) -> float:
    """What the simulator gives on average of a source with a luminosity and an index."""
    assert entry.luminosity is not None and entry.index is not None
    detector, source = observatory.detector, entry.source
    flux = observatory.sky.source_cell_flux(source, detector.log_energy_edges, entry.index)
    response = closest_likelihood(detector, config.simulator_kind)
    return entry.luminosity * float(flux @ response.source_exposure(selection, source))


def with_truths(config: Config, observatory: Observatory, entries: Sequence[Entry]) -> list[Entry]:
    """Sources that can be simulated and fitted.

    One that has only a number of events gets the luminosity at which that number is expected.
    """
    if len(entries) > MOST_JOINT_SOURCES:
        raise InputError(
            f"The study has {len(entries):,} sources, and its joint fits take "
            f"{MOST_JOINT_SOURCES}; shorten the catalogue, or raise population.min_flux."
        )
    complete = []
    for entry in entries:
        fix = "leave it out of population.sources"
        observatory.detector.site.require_sight(entry.source.name, entry.source.dec, fix)
        _check(entry)
        if entry.luminosity is None:
            assert entry.events is not None
            unit = replace(entry, luminosity=1.0)
            per_luminosity = expected_events(config, observatory, regions(config, [entry]), unit)
            if not per_luminosity > 0:
                raise InputError(f"No event of {entry.source.name} passes the selection.")
            entry = replace(entry, luminosity=entry.events / per_luminosity)
        complete.append(entry)
    return complete


def _check(entry: Entry) -> None:
    source = entry.source
    needs = {
        "a redshift": source.redshift is None,
        "an index": entry.index is None,
        "a luminosity or a number of events": entry.luminosity is None and entry.events is None,
    }
    if missing := [need for need, absent in needs.items() if absent]:
        raise InputError(
            f"{source.name} needs {' and '.join(missing)} to be simulated and fitted; "
            "complete its row of the catalogue."
        )


def _informed(config: Config, observatory: Observatory, entry: Entry) -> PriorsConfig:
    """Priors about the truth, within the common bounds. A dark source keeps the common centre."""
    priors, widths = config.priors, config.paper.joint

    def about(key: str, distribution: str, truth: float, width: float) -> dict[str, Any]:
        common = getattr(priors, key)
        centre = min(max(truth, common.min), common.max)
        own = {"distribution": distribution, "centre": centre, "width": width}
        return {key: common.model_copy(update=own)}

    changes: dict[str, Any] = {"intervals": "stated"}
    if truth := entry.luminosity:
        if priors.normalisation == "events":
            truth = expected_events(config, observatory, joint_selection(config, [entry]), entry)
        elif priors.normalisation == "flux":
            truth = reference_flux(observatory, entry)
        changes |= about(priors.normalisation, "lognormal", truth, widths.luminosity_width)
    if config.fits_index and entry.index is not None:
        changes |= about("index", "normal", entry.index, widths.index_width)
    return priors.model_copy(update=changes)


def reference_flux(observatory: Observatory, entry: Entry) -> float:
    """dN/dE at 1 TeV of a source with a luminosity and an index."""
    assert entry.luminosity is not None and entry.index is not None
    sky, source = observatory.sky, entry.source
    density = sky.spectrum_at_earth(source).density(FLUX_ENERGY, entry.index)
    return float(entry.luminosity * sky.flux_per_luminosity(source, entry.index) * density)
