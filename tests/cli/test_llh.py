import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.table import Table

from nucalib.analysis.methods.llh.query import LlhQuery
from nucalib.analysis.methods.llh.scan import scan_sky
from nucalib.analysis.methods.llh.sources import search_sources
from nucalib.errors import InputError

HOT_SPOT = ["--ra", 59.6, "--dec", 6.15]


@pytest.fixture
def llh(command):
    return partial(command, "llh")


@pytest.fixture
def catalogue(tmp_path):
    path = tmp_path / "sources.csv"
    path.write_text("name,ra,dec,weight\n=1+$\\x$,59.6,6.15,1\ncold,226.1,10.5,0\nsouth,10,-40,0\n")
    return path


def test_one_source_with_limits(llh, tmp_path):
    summary, printed = llh(*HOT_SPOT, "--limits", "--precision", 0.1)
    assert list(summary.columns[:5]) == ["name", "ts", "ns", "gamma", "flux_1tev"]
    (row,) = summary.itertuples()
    assert row.ts == pytest.approx(18.5, abs=1)
    assert 1e-6 < row.p_value < 2e-4
    assert row.p_value_basis == "importance sampling"
    assert "173,144 of 173,144 events used" in printed
    limits = pd.read_csv(tmp_path / "out/limits.csv")["events"]
    assert limits[0] < limits[1] < limits[2]
    assert limits[3] > limits[1]
    stamp = json.loads((tmp_path / "out/provenance.json").read_text())
    assert stamp["config"]["seasons"] == ["IC40", "IC86_I"]
    assert stamp["config"]["events"]["duplicated"] == 0
    assert xr.load_dataset(tmp_path / "out/trials.nc")["ts"].shape == (1, 1000)
    assert "p_value" not in llh(*HOT_SPOT, "--trials", 0, "--gamma", 2)[0]
    assert not (tmp_path / "out/limits.csv").exists()


def test_a_catalogue_keeps_its_order_and_names_as_text(llh, catalogue):
    summary, _ = llh("--catalogue", catalogue, "--trials", 200)
    assert summary["name"].tolist() == ["'=1+$\\x$", "cold", "south"]
    assert (summary["p_post_trial"] >= summary["p_value"]).all()
    assert summary["p_post_trial"][0] < 0.03


def test_cores_and_company_change_no_result(release, catalogue):
    one, two = (
        search_sources(LlhQuery(data=release, catalogue=catalogue, trials=50, cores=n))
        for n in (1, 2)
    )
    pd.testing.assert_frame_equal(one.summary, two.summary)
    alone = search_sources(LlhQuery(data=release, ra=10, dec=-40, trials=50, cores=2))
    assert (alone.trials[0] == one.trials[2]).all()


def test_a_stack_follows_its_weights(release, catalogue):
    stack = search_sources(LlhQuery(data=release, catalogue=catalogue, stack=True)).summary
    alone = search_sources(LlhQuery(data=release, ra=59.6, dec=6.15)).summary
    for column in ("ts", "ns", "flux_1tev"):
        assert stack[column][0] / alone[column][0] == pytest.approx(1, abs=1e-4)


def test_differential_sensitivity_is_best_at_high_energy_on_the_horizon(llh, tmp_path):
    llh(*HOT_SPOT, "--differential", "--trials", 500, "--precision", 0.2, "--seasons", "IC40")
    rows = pd.read_csv(tmp_path / "out/differential.csv").query("quantity == 'sensitivity'")
    assert rows["energy_min"].tolist() == [10**n for n in range(2, 9)]
    assert rows["events"].iloc[0] > 2 * rows["events"].iloc[3] > 2 * 1.5
    assert rows["energy_min"][rows["flux_1tev"].idxmin()] in (1e4, 1e5)


def test_a_scan_finds_the_hot_spot(llh, tmp_path):
    summary, _ = llh("--scan", 256, "--ra", 60, "--dec", 6, "--radius", 2, "--trials", 0)
    assert summary.loc[0, ["ra_deg", "dec_deg"]].tolist() == pytest.approx([59.6, 6.15], abs=0.4)
    table = Table.read(tmp_path / "out/scan.fits")
    assert table.meta["NSIDE"] == 256
    assert len(table) == pytest.approx(np.pi * 2**2 / 41_253 * 12 * 256**2, rel=0.05)
    assert table["TS"].max() == pytest.approx(summary["ts"][0])


def test_a_hot_spot_has_the_estimates_of_a_source_there(release):
    spot = scan_sky(LlhQuery(data=release, scan=64, ra=60, dec=6, radius=2)).tables["summary"]
    query = LlhQuery(data=release, ra=spot["ra_deg"][0], dec=spot["dec_deg"][0])
    for column in ("ts", "ns", "gamma"):
        assert search_sources(query).tables["summary"][column][0] == pytest.approx(spot[column][0])


def test_a_coarse_scan_has_the_trial_factor_of_independent_pixels(release):
    query = LlhQuery(data=release, seasons=("IC40",), scan=1, trials=1500, scan_trials=400)
    fits = scan_sky(query).tables["scan"].query("ts > 0")
    expected = 1 - (1 - fits["p_value"]) ** 12
    assert fits["p_post_trial"].tolist() == pytest.approx(expected.tolist(), abs=0.08)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--ra and --dec"),
        (["--ra", 1], "both"),
        (["--ra", 1, "--dec", 95], "--dec is 95"),
        (["--ra", "nan", "--dec", 5], "--ra is nan"),
        ([*HOT_SPOT, "--trials", -1], "--trials"),
        ([*HOT_SPOT, "--trials", 10**9], "--trials"),
        ([*HOT_SPOT, "--seasons", "IC99"], "IC99"),
        ([*HOT_SPOT, "--stack"], "--catalogue"),
        ([*HOT_SPOT, "--limits", "--trials", 10], "500"),
        ([*HOT_SPOT, "--gamma-min", 3, "--gamma-max", 2], "--gamma-max"),
        ([*HOT_SPOT, "--scan", 64], "--radius"),
        (["--scan", 100], "power of 2"),
        (["--scan", 4096], "limit"),
        (["--scan", 64, "--trials", 100, "--scan-trials", 10**6], "limit"),
    ],
)
def test_bad_input_writes_nothing(llh, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        llh(*arguments)
    assert not (tmp_path / "out").exists()


def test_a_users_file_is_kept(llh, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/summary.csv").write_text("mine")
    with pytest.raises(InputError, match="summary"):
        llh(*HOT_SPOT)
    assert (tmp_path / "out/summary.csv").read_text() == "mine"


def test_a_tabulated_power_law_is_the_power_law(llh, tmp_path):
    table = tmp_path / "spectrum.csv"
    table.write_text("energy_gev,flux\n100,1\n1e8,1e-18\n")
    tabulated, _ = llh(*HOT_SPOT, "--trials", 0, "--spectrum", table)
    plain, _ = llh(*HOT_SPOT, "--trials", 0, "--gamma", 3)
    cut_off, _ = llh(*HOT_SPOT, "--trials", 0, "--gamma", 1, "--spectrum", "cutoff")
    hard, _ = llh(*HOT_SPOT, "--trials", 0, "--gamma", 1)
    for column in ("ts", "ns", "flux_1tev"):
        assert tabulated[column][0] == pytest.approx(plain[column][0], rel=1e-3)
    assert cut_off["ts"][0] > hard["ts"][0] + 1  # the hot spot is soft
