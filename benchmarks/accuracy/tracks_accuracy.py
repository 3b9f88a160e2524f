"""P_s against brute force, and the fits of KM3NeT's simulated events (needs NUCALIB_TEST_DATA).

The constants of water were chosen on the even events, so the odd ones are the test.
"""

import os
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._measure import row, timed
from nucalib.analysis.methods.tracks import event_streams
from nucalib.config import load_config
from nucalib.tracks.arrays import module_positions
from nucalib.tracks.hits import read_events
from nucalib.tracks.likelihood import DOWN, UP
from nucalib.tracks.modules import lit_modules
from nucalib.tracks.reconstruct import Reconstructor, angle_between
from nucalib.tracks.simulate import TrackSimulator
from nucalib.tracks.validation import brute_force, own_model_settings

STREAMS = event_streams(0)
_BRUTE_DRAWS, _BRUTE_ROUNDS, _BRUTE_ERROR = 2_000_000, 12, 0.06


def precise_brute_force(model, hits, side: int, rng: np.random.Generator) -> tuple[float, float]:
    rounds = []
    for _ in range(_BRUTE_ROUNDS):
        rounds.append(brute_force(model, hits, side, _BRUTE_DRAWS, rng))
        logs, errors = np.transpose(rounds)
        values = np.exp(logs)
        if (error := np.linalg.norm(values * errors) / values.sum()) < _BRUTE_ERROR:
            break
    return float(np.log(values.mean())), float(error)


def brute_force_rows() -> list[dict]:
    rows, rng = [], np.random.default_rng(0)
    for medium, array in (("ice", "amanda_b10"), ("ice", "icecube"), ("water", "sea")):
        reconstructor = Reconstructor(own_model_settings(load_config().tracks), medium)
        simulator = TrackSimulator(
            module_positions(array), reconstructor.medium, reconstructor.prior, 5
        )
        events = (simulator.draw(("neutrino", "single")[i % 2], rng).event for i in count())
        small = (e for e in events if lit_modules(e, reconstructor.medium).count <= 6)
        measured = []
        for event in islice(small, 6):
            hits = lit_modules(event, reconstructor.medium).hits
            result, seconds = timed(reconstructor.reconstruct, event, STREAMS)
            (up, up_seconds), (down, down_seconds) = (
                timed(precise_brute_force, reconstructor.model, hits, side, rng)
                for side in (UP, DOWN)
            )
            difference, error = abs(result.log_odds - up[0] + down[0]), np.hypot(up[1], down[1])
            measured.append((difference, error, seconds, up_seconds + down_seconds))
        (worst, error), (ours, theirs) = np.max(measured, 0)[:2], np.median(measured, 0)[2:]
        target = (
            f"log odds within 0.3: worst {worst:.2f}, brute force's own error up to {error:.2f}"
        )
        rows.append(row(f"track_odds_{array}", ours, target, worst <= 0.3, "brute force", theirs))
    return rows


def km3net_fits(folder: Path, name: str) -> pd.DataFrame:
    """The track-like events' truth and fits. A fit with no azimuth counts as 180° off."""
    reconstructor = Reconstructor(load_config().tracks, "water")
    truth = pd.read_csv(folder / f"{name}_truth.csv", index_col="event").query("track_like == 1")
    for event in read_events(folder / f"{name}_hits.csv.gz"):
        if (number := int(event.name)) in truth.index:
            result, seconds = timed(reconstructor.reconstruct, event, STREAMS)
            true = truth.loc[number, ["ux", "uy", "uz"]].to_numpy(float)
            best = result.tracks["up" if result.log_peak_ratio > 0 else "down"]
            error = 180.0 if np.isnan(result.azimuth_deg) else angle_between(best, true)
            values = error, error / result.sigma_deg, result.p_signal, seconds
            truth.loc[number, ["error", "pull", "p_signal", "seconds"]] = values
            if "reco_ux" in truth:
                theirs = truth.loc[number, ["reco_ux", "reco_uy", "reco_uz"]].to_numpy(float)
                truth.loc[number, "km3net_error"] = angle_between(theirs, true)
    return truth


def km3net_rows(folder: Path, parity: int = 1) -> list[dict]:
    files = ("arca115_atm500", "arca21_numu248", "orca6_numu140")
    muons, arca, orca = (
        fits[fits.index % 2 == parity] for fits in (km3net_fits(folder, f) for f in files)
    )
    upgoing, theirs = arca[arca["uz"] > 0], orca["km3net_error"].median()
    error, orca_error = muons["error"].median(), orca["error"].median()
    fakes, kept = ((fits["p_signal"] > 0.5).sum() for fits in (muons, upgoing))
    cases = [
        ("arca115_error", muons, f"median at most 0.3°: {error:.2f}°", error <= 0.3),
        (
            "orca6_error",
            orca,
            f"median at most KM3NeT's {theirs:.2f}°: {orca_error:.2f}°",
            orca_error <= theirs,
        ),
        (
            "arca115_fakes",
            muons,
            f"at most 1%: {fakes} of {len(muons)}",
            fakes <= 0.01 * len(muons),
        ),
        (
            "arca21_kept",
            upgoing,
            f"at least 70%: {kept} of {len(upgoing)}",
            kept >= 0.7 * len(upgoing),
        ),
    ]
    return [
        row(f"track_{case}", fits["seconds"].mean(), *outcome) for case, fits, *outcome in cases
    ]


def run() -> list[dict]:
    folder = os.environ.get("NUCALIB_TEST_DATA")
    return brute_force_rows() + (km3net_rows(Path(folder) / "tracks") if folder else [])
