"""A release's events beside the atmospheric and diffuse neutrinos that its response predicts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nucalib.analysis.configured import configured_sky, true_backgrounds
from nucalib.arrays import FloatArray, IntArray
from nucalib.config import Config, load_config
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.cleaning import listed_cut
from nucalib.detector.likelihood.ang_err_bins import ANG_ERR_EDGES
from nucalib.detector.likelihood.folding import sky_exposure
from nucalib.simulate import Simulator, stream
from nucalib.site import HORIZON_MARGIN_DEG
from nucalib.sky import Backgrounds, Region, SkyModel
from nucalib.sky.footprint import Footprint

COLUMNS = ["seasons", "declinations", "quantity", "part", "observed", "predicted"]
COLUMNS += ["ratio", "ratio_error", "passed"]
# 1.5 times the width of the default prior on the energy scale, and twice that on the angular scale.
TOLERANCES = {"energy_gev": 0.15, "ang_err_deg": 0.1, "events": 0.15}
_NAMES = {"energy_gev": "Ê", "ang_err_deg": "AngErr", "events": "the rate"}
_LEVELS, _BANDS, _SIGMAS = (0.1, 0.5, 0.9, 0.99), 5, 3
_FEWEST_EVENTS, _SIMULATED_EVENTS = 500, 50_000


class Comparison(NamedTuple):
    """The events of some `seasons`, and simulated ones that each stand for `weight` real ones."""

    seasons: IntArray
    seen: Events
    predicted: Events
    weight: float
    declinations: tuple[float, float]


def response_table(
    detector: Detector,
    events: Events,
    config: Config | None = None,
    footprint: Footprint | None = None,
) -> pd.DataFrame:
    """Return, by response, the quantiles of Ê and AngErr and the counts by declination.

    They hold for the sky that the Earth shields well. A row has `passed` if ln(`ratio`) is within
    that of 1 + its tolerance, plus three times its statistical error. Seasons with under 500 such
    events have no rows, nor has a telescope of unknown latitude. A borrowed table has none for Ê,
    which is matched to the events.
    """
    rows: list[dict[str, Any]] = []
    for one in seen_and_predicted(detector, events, footprint or Footprint(), config):
        if len(one.seen) >= _FEWEST_EVENTS:
            first, last = (detector.seasons[number] for number in one.seasons[[0, -1]])
            label = first.name if first is last else f"{first.name} to {last.name}"
            rows += [
                {"seasons": label, "declinations": _span(*one.declinations)} | row
                for row in _compared(*one[1:])
                if not (
                    first.borrowed and row["quantity"] == "energy_gev" and not listed_cut(events)
                )
            ]
    return pd.DataFrame(rows, columns=COLUMNS)


def seen_and_predicted(
    detector: Detector, events: Events, footprint: Footprint, config: Config | None = None
) -> Iterator[Comparison]:
    """Yield each response's events from the sky that the Earth shields well, and its prediction."""
    if math.isnan(detector.site.latitude_deg):
        return
    config = config or load_config()
    sky = configured_sky(config, detector.site)
    south, north = (
        math.radians(end - inward * HORIZON_MARGIN_DEG * (abs(end) < 90))
        for end, inward in zip(detector.site.declination_range, (-1, 1), strict=True)
    )
    south, north = max(south, footprint.south), min(north, footprint.north)
    shielded = (events.dec >= south) & (events.dec <= north)
    region = Region.circle(*footprint.circle) if footprint.cuts_ra else Region.north_of(south)
    for number in range(len(detector.responses)):
        own = detector.response_of_season == number
        if len(seen := events[shielded & own[events.season]]):
            part = detector.only(np.array(detector.season_names)[own].tolist())
            selection = Selection(region, listed_cut(events)).within(footprint)
            predicted, weight = _predicted(part, sky, true_backgrounds(config, sky), selection)
            predicted = predicted[(predicted.dec >= south) & (predicted.dec <= north)]
            yield Comparison(np.flatnonzero(own), seen, predicted, weight, (south, north))


def response_notes(table: pd.DataFrame) -> list[str]:
    """Return a sentence for the seasons that passed, and one for each that did not."""
    passed, notes = table.groupby("seasons", sort=False)["passed"].all(), []
    if passed.any():
        notes.append(
            f"From {table['declinations'].iloc[0]} in declination, the events of "
            f"{', '.join(passed.index[passed])} look like the atmospheric neutrinos that the "
            "response predicts. The response is not checked elsewhere."
        )
    for seasons, rows in table[~table["passed"].astype(bool)].groupby("seasons", sort=False):
        worst = rows.sort_values("ratio", key=lambda ratio: -abs(np.log(ratio + 1e-9)))
        worst = worst.assign(is_high=worst["ratio"] > 1).drop_duplicates(["quantity", "is_high"])
        differences = "; ".join(
            f"{_NAMES[row['quantity']]} is {abs(row['ratio'] - 1):.0%} "
            f"{'higher' if row['is_high'] else 'lower'} at {row['part']}"
            for row in worst.to_dict("records")
        )
        notes.append(
            f"The events of {seasons} differ from the atmospheric neutrinos that the response "
            f"predicts: {differences}. P-values still hold, but fluxes and indices may be off; see "
            "response_check.csv."
        )
    return notes


def _predicted(
    detector: Detector, sky: SkyModel, backgrounds: Backgrounds, selection: Selection
) -> tuple[Events, float]:
    """A fixed number of simulated events, about, and how many real ones each stands for."""
    intensity = sky.atmospheric_cell_intensity(detector.log_energy_edges)
    around = replace(selection.region, within=Footprint())  # all of which is drawn
    uncut = sky_exposure(detector, Selection(around), intensity).sum()
    weight = max(backgrounds.atmospheric_flux * uncut / _SIMULATED_EVENTS, 1e-3)
    shortened = detector.with_livetime(detector.livetime / weight)
    simulator = Simulator(shortened, selection, "detector", sky)
    return simulator.background(stream(0, "response check"), backgrounds), weight


def _compared(
    seen: Events, predicted: Events, weight: float, declinations: tuple[float, float]
) -> list[dict[str, Any]]:
    # Real events pile up at the floor of AngErr, and a table spreads them over its first bin.
    least = max(predicted.ang_err.min(initial=np.pi), ANG_ERR_EDGES[0])
    floor = least * ANG_ERR_EDGES[1] / ANG_ERR_EDGES[0]
    rows, both = [], (seen, predicted)
    values = {
        "energy_gev": [10**events.log_energy_reco for events in both],
        "ang_err_deg": [np.degrees(np.maximum(events.ang_err, floor)) for events in both],
    }
    for quantity, samples in values.items():
        if len(predicted):
            pairs = zip(
                _LEVELS, *(quantiles(own, np.array(_LEVELS)) for own in samples), strict=True
            )
            rows += [_row(quantity, f"its {level:.0%} quantile", *pair) for level, *pair in pairs]
    edges = np.arcsin(np.linspace(math.sin(declinations[0]), math.sin(declinations[1]), _BANDS + 1))
    counts = (np.histogram(events.dec, edges)[0].clip(1) for events in both)
    for low, high, real, simulated in zip(edges, edges[1:], *counts, strict=False):
        part = f"declinations {_span(low, high)}"
        rows.append(_row("events", part, (real, real**-0.5), (weight * simulated, simulated**-0.5)))
    return rows


def _span(south: float, north: float) -> str:
    return f"{round(math.degrees(south))}° to {round(math.degrees(north))}°"


def quantiles(values: FloatArray, levels: FloatArray) -> FloatArray:
    """Return those at `levels`, and the error of their logarithms, as [level, 2]."""
    error = np.sqrt(levels * (1 - levels) / values.size)
    low, middle, high = np.quantile(values, np.clip([levels - error, levels, levels + error], 0, 1))
    return np.column_stack([middle, np.log(high / low) / 2])


def _row(quantity: str, part: str, observed: Any, predicted: Any) -> dict[str, Any]:
    """`observed` and `predicted` are each a value and its relative error."""
    ratio, error = observed[0] / predicted[0], math.hypot(observed[1], predicted[1])
    return {
        "quantity": quantity,
        "part": part,
        "observed": observed[0],
        "predicted": predicted[0],
        "ratio": ratio,
        "ratio_error": ratio * error,
        "passed": abs(math.log(ratio)) <= math.log1p(TOLERANCES[quantity]) + _SIGMAS * error,
    }
