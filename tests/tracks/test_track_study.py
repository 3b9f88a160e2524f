import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from nucalib.calibration.weighted import (
    efficiency_threshold,
    purity_threshold,
    reweighted_background,
    weighted_rate,
)
from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.io.files import PROJECT
from nucalib.io.provenance import read_rows
from nucalib.stages.tracks.samples import fit_sample
from nucalib.tracks.arrays import module_positions
from nucalib.tracks.prior import COSINES
from nucalib.tracks.simulate import TrackSimulator


def test_equal_weights_give_the_poisson_interval():
    weights = np.full(1000, 0.5)
    three, none = (weighted_rate(weights, np.arange(1000) < count) for count in (3, 0))
    assert (three.value, three.lo, three.hi) == pytest.approx(
        (1.5, 0.6187 / 2, 8.7673 / 2), rel=1e-3
    )
    assert (none.lo, none.hi) == pytest.approx((0, -np.log(0.025) / 2))


def test_weighted_interval_covers():
    rng = np.random.default_rng(1)
    weights, chances = np.repeat([1, 0.05], 500), np.repeat([0.002, 0.05], 500)
    rates = [weighted_rate(weights, rng.random(1000) < chances) for _ in range(1000)]
    assert np.mean([rate.lo <= weights @ chances <= rate.hi for rate in rates]) >= 0.95


def test_reweighted_signal_gives_the_backgrounds_tail():
    """Signal is N(4, 1), and background N(0, 1) and 1e5 times as common."""
    log_odds = 4 * np.random.default_rng(2).normal(4, 1, 20_000) - 8 - np.log(1e5)
    cuts = np.array([4.0, 5.0])
    tail = reweighted_background(log_odds, 4 * cuts - 8 - np.log(1e5))
    assert tail == pytest.approx(1e5 * stats.norm.sf(cuts), rel=0.08)


def test_thresholds_by_hand():
    assert efficiency_threshold(np.array([np.nan, 1, 2, 3]), 0.5) == 2
    assert efficiency_threshold(np.array([np.nan, 1, 2, 3]), 0.9) == -np.inf
    curves = np.arange(3.0), np.array([1, 0.8, 0.5]), np.array([5, 0.4, 0.1])
    assert purity_threshold(*curves, 0.6) == 1
    assert np.isnan(purity_threshold(*curves, 0.9))


def test_weights_restore_the_priors_zeniths(ice):
    """A ball of modules looks the same from every side, so its trigger keeps the distribution."""
    rng = np.random.default_rng(3)
    cloud = rng.uniform(-60, 60, (600, 3))
    simulator = TrackSimulator(cloud[np.linalg.norm(cloud, axis=1) < 60], ice.medium, ice.prior, 8)
    drawn = [simulator.draw("single", rng) for _ in range(3000)]
    cosine, weight = np.array([(-d.track[2], d.weight) for d in drawn]).T
    expected = np.average(COSINES, weights=ice.prior.muons)
    assert np.average(cosine, weights=weight) == pytest.approx(expected, abs=0.012)
    assert cosine.mean() < expected - 0.03


def test_an_array_that_never_triggers_is_refused(ice):
    simulator = TrackSimulator(module_positions("amanda_b10") * 1000, ice.medium, ice.prior, 8)
    with pytest.raises(InputError, match="set off the trigger"):
        simulator.draw("single", np.random.default_rng(4))


def test_the_target_with_a_users_geometry(tmp_path):
    geometry = tmp_path / "my array.csv"
    positions = pd.DataFrame(module_positions("amanda_b10"), columns=list("xyz"))
    positions.to_csv(geometry, index_label="sensor_id")
    study = {
        "array": str(geometry),
        "medium": "ice",
        "events": {"neutrino": 30, "single": 150, "bundle": 50, "coincident": 20},
        "spacings": [0.5, 2],
        "events_per_spacing": 10,
        "model_events": 20,
    }
    changes = tmp_path / "tiny.yaml"
    changes.write_text(yaml.safe_dump({"name": "tiny", "tracks": {"study": study}}))
    command = [sys.executable, "-m", "snakemake", "tracks", "--cores", "1", "--directory", tmp_path]
    run = subprocess.run(
        [*command, "--configfile", changes], cwd=PROJECT, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr

    folder = tmp_path / "results/tiny/tracks"
    assert (folder / "report.html").read_text().count("data:image/png") == 6
    plain, bayes, _ = pd.read_csv(folder / "tables/selections.csv").itertuples()
    assert plain.efficiency >= bayes.efficiency > 0
    assert plain.fake_rate >= bayes.fake_rate
    assert (pd.read_csv(folder / "tables/purity.csv")["basis"] != "counted").all()

    stored = read_rows(next(folder.glob("batches/neutrino-*/0-30.nc")))
    alone = fit_sample(load_config(changes), "neutrino", [17])
    assert alone["log_odds"][0] == pytest.approx(stored["log_odds"][17], rel=1e-10)
