"""The samples of the track study: simulated events with their truth and their fits."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.methods.tracks import event_streams
from nucalib.arrays import FloatArray
from nucalib.config import Config
from nucalib.simulate import stream
from nucalib.tracks.arrays import module_positions
from nucalib.tracks.line import PARAMETERS
from nucalib.tracks.prior import configured_prior
from nucalib.tracks.reconstruct import (
    ReconstructedTrack,
    Reconstructor,
    angle_between,
    origin_angles,
)
from nucalib.tracks.simulate import Simulated, TrackSimulator
from nucalib.tracks.validation import model_event, own_model_settings

_MODEL_MODULES = 8  # few enough to leave many events in doubt


def configured_simulator(config: Config, spacing: float | None = None) -> TrackSimulator:
    """Return the study's simulator of triggered events.

    With a `spacing`, the array is scaled by that factor, tracks pass through its middle, and as few
    modules trigger as a fit needs.
    """
    settings, study = config.tracks, config.tracks.study
    return TrackSimulator(
        module_positions(study.array) * (spacing or 1),
        settings.medium(study.medium_name),
        configured_prior(settings.prior),
        study.trigger_modules if spacing is None else PARAMETERS,
        central=spacing is not None,
    )


def simulated_event(config: Config, simulator: TrackSimulator, kind: str, number: int) -> Simulated:
    """Return the event of this kind and number, from a random stream of its own."""
    return simulator.draw(kind, stream(config.seed, "tracks", kind, number), f"{kind} {number}")


def fit_sample(config: Config, sample: str, numbers: Iterable[int]) -> pd.DataFrame:
    """Return the truth and the fits of the events with these numbers, in a row each.

    `sample` is one of the simulator's kinds, `regimes` (up- and downgoing tracks at each spacing)
    or `model` (events drawn from the likelihood's own model).
    """
    if sample == "model":
        return _model_sample(config, numbers)
    reconstructor = Reconstructor(config.tracks, config.tracks.study.medium_name)
    cases: list[tuple[str, float | None]] = [(sample, None)]
    if sample == "regimes":
        cases = [(k, s) for s in config.tracks.study.spacings for k in ("neutrino", "single")]
    rows, numbers = [], list(numbers)
    for kind, spacing in cases:
        simulator = configured_simulator(config, spacing)
        for number in numbers:
            drawn = simulated_event(config, simulator, kind, number)
            result = reconstructor.reconstruct(
                drawn.event, event_streams(config.seed), survivors_only=spacing is None
            )
            labels = {"sample": sample, "kind": kind, "number": number, "weight": drawn.weight}
            rows.append(labels | {"spacing": spacing or 1.0} | _row(result, np.array(drawn.track)))
    return pd.DataFrame(rows)


def _model_sample(config: Config, numbers: Iterable[int]) -> pd.DataFrame:
    medium = config.tracks.study.medium_name
    reconstructor, rows = Reconstructor(own_model_settings(config.tracks), medium), []
    for number in numbers:
        rng = stream(config.seed, "tracks", "model", number)
        event, track = model_event(reconstructor, _MODEL_MODULES, rng, f"model {number}")
        kind = "neutrino" if track[2] > 0 else "muon"
        labels = {"sample": "model", "kind": kind, "number": number, "weight": 1.0, "spacing": 1.0}
        rows.append(
            labels | _row(reconstructor.reconstruct(event, event_streams(config.seed)), track)
        )
    return pd.DataFrame(rows)


def _row(result: ReconstructedTrack, truth: FloatArray) -> dict[str, Any]:
    """Return a result's columns and its angular errors, which are NaN for a fit with no azimuth."""
    row = result.row() | {"true_zenith_deg": origin_angles(truth)[0]}
    best = "up" if result.log_peak_ratio > 0 else "down"
    for prefix, name in (("", best), ("ml_", "ml")):
        known = not math.isnan(row[f"{prefix}azimuth_deg"])
        row[f"{prefix}error_deg"] = angle_between(result.tracks[name], truth) if known else math.nan
    return row
