"""The response that events borrow if they come without one, and what that leaves approximate."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from nucalib.analysis.queries.query import Query
from nucalib.analysis.response_check import TOLERANCES, quantiles, seen_and_predicted
from nucalib.arrays import FloatArray
from nucalib.detector import Detector, Events, read_detector
from nucalib.detector.background.estimate import EventCensus
from nucalib.detector.builtin import builtin_detector
from nucalib.detector.cleaning import listed_cut
from nucalib.detector.smearing import ENERGY, Smearing
from nucalib.errors import InputError
from nucalib.release_layout import find_tables
from nucalib.site import SOUTH_POLE, read_site

# Ê is matched at those of these quantiles that have so many events on either side.
_LEVELS, _EVENTS_BEYOND, _SIGMAS = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]), 10, 3


def lender_of(query: Query) -> Detector:
    """Return the detector of `query.response`, or else the built-in one."""
    if query.response is not None:
        return read_detector(query.response)
    if read_site(query.data) != SOUTH_POLE:
        raise InputError(
            f"{query.data} has no irfs/<season>_smearing.csv, and the built-in tables are "
            "IceCube's; name a release that has them with --response."
        )
    return builtin_detector()


def with_matched_energies(detector: Detector, events: Events) -> tuple[Detector, list[str]]:
    """Put a borrowed table's Ê on the events' own scale, wherever the two clearly differ.

    Nearly all events from below the horizon are atmospheric. So the Ê that the table predicts for
    those is mapped onto the events', quantile by quantile. A list with a cut on Ê can't show that.
    """
    seasons, matched = list(detector.seasons), list[str]()
    if listed_cut(events):
        return detector, matched
    footprint = EventCensus.of(detector, events).footprint
    for own, seen, predicted, *_ in seen_and_predicted(detector, events, footprint):
        levels = _LEVELS[np.minimum(_LEVELS, 1 - _LEVELS) * len(seen) >= _EVENTS_BEYOND]
        if not (levels.size and len(predicted)):
            continue
        (real, error), (table, _) = (
            quantiles(10**part.log_energy_reco, levels).T for part in (seen, predicted)
        )
        if (
            abs(np.log(real / table)) > math.log1p(TOLERANCES["energy_gev"]) + _SIGMAS * error
        ).any():
            part = Detector(tuple(seasons[number] for number in own))
            changed = part.with_smearing(partial(_rescaled, np.log10(table), np.log10(real)))
            for number, season in zip(own, changed.seasons, strict=True):
                seasons[number] = season
                matched.append(season.name)
    return replace(detector, seasons=tuple(seasons)), matched


def _rescaled(old: FloatArray, new: FloatArray, smearing: Smearing) -> Smearing:
    """Beyond the outermost quantiles, log Ê shifts as it does there."""
    lower, upper = smearing.lower.copy(), smearing.upper.copy()
    for edges in (lower, upper):
        edges[:, ENERGY] += np.interp(edges[:, ENERGY], old, new - old)
    return replace(smearing, lower=lower, upper=upper)


def borrowed_notes(
    query: Query, detector: Detector, events: Events, matched: list[str]
) -> list[str]:
    """Return sentences on the borrowed tables, of which those `matched` were rescaled in Ê."""
    borrowers: dict[str, list[str]] = {}
    for season in detector.seasons:
        borrowers.setdefault(season.borrowed, []).append(season.name)
    tables = "; ".join(f"{what} for {', '.join(names)}" for what, names in borrowers.items())
    lender = query.response.resolve().name if query.response else "the built-in detector"
    note = f"Borrowed from {lender}: {tables}."
    if matched:
        note += (
            f" The energy estimates of {', '.join(matched)} differ from that table's, which was "
            "rescaled to give their distribution."
        )
    elif listed_cut(events):
        note += (
            " The events' cut on energy hides whether their estimates are on that table's scale."
        )
    if find_tables(query.data)["samples"]:
        note += (
            " Each sample's own area is taken to hold throughout the field, and its livetime to be "
            "all its days, which makes steady fluxes up to a tenth too low."
        )
    if np.isnan(events.mjd).any():
        days = detector.seasons[0].uptime.days
        note += f" The events have no times; their published livetime is {days:,.1f} days."
    return [
        f"{note} So numbers of events, indices and fluxes are approximate; p-values still hold."
    ]
