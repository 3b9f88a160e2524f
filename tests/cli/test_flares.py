import pandas as pd
import pytest
import xarray as xr

from nucalib.errors import InputError

MKN_421 = ["--ra", 166.12, "--dec", 38.21, "--likelihood", "rayleigh"]  # as in the paper


def test_one_source_with_limits(command, tmp_path):
    summary, printed = command("flares", *MKN_421, "--trials", 500, "--limits", "--precision", 0.2)
    assert list(summary.columns[:6]) == ["name", "ts", "ns", "gamma", "t0_mjd", "sigma_t_days"]
    (row,) = summary.itertuples()
    assert row.t0_mjd_lo < 54_875.0 < row.t0_mjd_hi
    with xr.open_dataset(tmp_path / "out/trials.nc") as trials:
        assert row.p_value == pytest.approx(float((trials["ts"] >= row.ts).mean()), abs=0.01)
    limits = pd.read_csv(tmp_path / "out/limits.csv").set_index("quantity")["fluence_1tev"]
    assert limits["sensitivity"] < limits["upper_limit"]
    assert "54874.98" in printed
    assert (tmp_path / "out/weights.png").exists()


def test_the_papers_threshold_lets_a_second_flare_in(command):
    summary, _ = command("flares", *MKN_421, "--trials", 0, "--min-ts", 2)
    assert list(summary["t0_mjd"].round()) == [54_875, 56_053]


def test_a_catalogue_is_the_same_on_two_cores(command, tmp_path):
    catalogue = tmp_path / "sources.csv"
    catalogue.write_text("name,ra,dec\n=$\\x$,166.12,38.21\nb,226.1,10.5\nsouth,339.14,-14.56\n")
    options = ["--catalogue", catalogue, "--trials", 50, "--posterior-trials", 20]
    one, _ = command("flares", *options, "--variability", 1)
    two, _ = command("flares", *options, "--cores", 2)
    pd.testing.assert_frame_equal(one, two)
    assert (one["p_post_trial"] >= one["p_value"]).all()
    tests = pd.read_csv(tmp_path / "out/hemispheres.csv")
    assert list(tests["n_sources"]) == [2, 2, 2, 1, 1, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sigma-min", 5, "--sigma-max", 1], "--sigma-max"),
        (["--limits", "--inject-t0", 1000, "--inject-sigma", 1], "misses all uptime"),
        (["--trials", 10**9], "--trials"),
    ],
)
def test_bad_options_write_nothing(command, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        command("flares", *MKN_421, *options)
    assert not (tmp_path / "out").exists()
