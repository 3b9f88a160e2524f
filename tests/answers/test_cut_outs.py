"""Events that cover a part of the sky, or come without their response."""

import shutil

import numpy as np
import pytest
import xarray as xr

from benchmarks._real_skies import scramble_with, signal, source_at, write_catalogue
from nucalib.errors import InputError
from nucalib.simulate import stream
from nucalib.sky.angles import separation

PLACE = ["--ra", 77.35, "--dec", 5.7]


def in_cone(events, radius, ra=77.35, dec=5.7):
    return separation(*np.radians([ra, dec]), events.ra, events.dec) < np.radians(radius)


@pytest.mark.parametrize("command", ["fit", "llh", "flares"])
def test_an_empty_cone_holds_no_source(ask, data, release_of, command):
    events = data.sample.real_sky.events
    answer = ask(command, *PLACE, "--trials", 100, data=release_of(events[in_cone(events, 3)]))
    assert answer.row()["p_value"] > 0.01
    assert "cover only a cone of 3.0" in answer.text


@pytest.mark.parametrize(
    "kept",
    [
        lambda e: in_cone(e, 3),
        lambda e: in_cone(e, 15),
        lambda e: e.ra < np.pi,
        lambda e: (abs(e.ra - 1.35) < 0.05) & (abs(e.dec - 0.1) < 0.05),
        lambda e: in_cone(e, 12, dec=-2) & (e.dec > np.radians(3)),
        lambda e: e.dec > np.radians(5.5),
    ],
    ids=["3 deg", "15 deg", "half", "small box", "segment", "band's edge"],
)
def test_a_source_gets_the_uncut_skys_flux(ask, data, detector, release_of, kept):
    rng = stream(0, "cut-out")
    own = signal(rng, detector, source_at(77.35, 5.7), 60, 2.3)
    events = scramble_with(rng, data.sample.real_sky.events, own)
    whole, part = (
        ask("llh", *PLACE, "--trials", 0, data=release_of(some)).row()
        for some in (events, events[kept(events)])
    )
    # At the energy where the flux is measured: at 1 TeV it mostly follows the index.
    tilt = (whole["pivot_energy_gev"] / 1e3) ** (whole["gamma"] - part["gamma"])
    assert tilt * part["flux_1tev"] / whole["flux_1tev"] == pytest.approx(1, abs=0.15)
    assert part["gamma"] == pytest.approx(whole["gamma"], abs=0.1)


def test_a_neighbour_at_the_edge_makes_no_source(ask, data, detector, release_of, tmp_path):
    rng, sources = stream(0, "edge"), [source_at(80.1, 5.7, "bright"), source_at(79, 5.7, "empty")]
    events = scramble_with(rng, data.sample.real_sky.events, signal(rng, detector, sources[0], 80))
    options = ["--catalogue", write_catalogue(tmp_path / "two.csv", sources), "--trials", 200]
    answer = ask("llh", *options, data=release_of(events[in_cone(events, 3)]))
    assert answer.row("bright")["p_value"] < 1e-4
    assert answer.row("empty")["p_value"] > 0.01


@pytest.mark.parametrize(
    "kept",
    [
        lambda e: in_cone(e, 5) | in_cone(e, 5, ra=100),
        lambda e: in_cone(e, 15) & ~in_cone(e, 6, ra=82),
        lambda e: ~in_cone(e, 15),
        lambda e: in_cone(e, 4 + np.degrees(e.ang_err)),
        lambda e: (e.ra < np.pi) | (e.season == 0),
    ],
    ids=["two cones", "a hole in a cone", "a hole in the sky", "by AngErr", "half of one season"],
)
def test_other_shapes_are_refused(ask, data, release_of, kept):
    events = data.sample.real_sky.events
    with pytest.raises(InputError, match="don't cover all right ascensions"):
        ask("llh", *PLACE, data=release_of(events[kept(events)]))


def test_a_stated_cone_serves_events_of_another_shape(ask, data, release_of):
    events, options = (
        data.sample.real_sky.events,
        [*PLACE, "--trials", 100, "--cone", "77.35,5.7,4"],
    )
    fuzzy = release_of(events[in_cone(events, 4 + np.degrees(events.ang_err))])
    assert ask("llh", *options, data=fuzzy)["summary"].equals(ask("llh", *options)["summary"])
    with pytest.raises(InputError, match="leave a part of --cone empty"):
        ask("llh", *PLACE, "--cone", "82,5.7,12", data=release_of(events[in_cone(events, 9)]))


def test_a_bright_source_passes_its_predictive_checks(ask, data, detector, release_of):
    rng = stream(0, "checks")
    events = scramble_with(
        rng, data.sample.real_sky.events, signal(rng, detector, source_at(77.35, 5.7), 150)
    )
    answer = ask("fit", *PLACE, "--trials", 0, data=release_of(events[in_cone(events, 3)]))
    check = xr.open_datatree(answer.folder / "posterior.nc")["checks/offset_deg"]
    assert check["replicated"].sum("bin").mean() / check["observed"].sum() == pytest.approx(
        1, abs=0.1
    )


@pytest.mark.parametrize(
    ("command", "name", "options", "cause"),
    [
        ("fit", "txs_2018", ["--ra", 82, "--dec", 5], "cone of 3.00° .* source lies outside"),
        ("llh", "txs_2018", ["--ra", 82, "--dec", 5], "cone of 3.00° .* source lies outside"),
        ("flares", "ngc1068_2022", ["--ra", 40, "--dec", 0], "have no times"),
        ("fit", "ngc1068_2022", ["--ra", 40, "--dec", 0, "--mjd-min", 57000], "have no times"),
    ],
)
def test_what_a_release_cannot_answer(ask, test_data, command, name, options, cause):
    with pytest.raises(InputError, match=cause):
        ask(command, *options, data=test_data / name)


def test_a_zip_equals_its_folder_and_says_what_it_borrowed(ask, test_data, release, tmp_path):
    archive = shutil.make_archive(tmp_path / "txs", "zip", test_data, "txs_2018")
    options = [*PLACE, "--trials", 0, "--response", release, "--seasons", "IC40,IC86a"]
    folder, zipped = (ask("llh", *options, data=d) for d in (test_data / "txs_2018", archive))
    assert folder["summary"].equals(zipped["summary"])
    assert f"{release.name}: IC40's smearing for IC40; IC86_I's smearing for IC86a" in zipped.text


def test_borrowing_its_own_tables_changes_no_answer(ask, data, release, release_of):
    bare = release_of(data.sample.real_sky.events[data.sample.real_sky.events.dec > 0])
    options = ["--ra", 59.6, "--dec", 36, "--trials", 0, "--gamma", 2]
    own = ask("llh", *options, "--response", release, data=bare)
    assert "Ignored options: --response" in own.text
    (bare / "irfs").unlink()
    borrowed = ask("llh", *options, "--response", release, data=bare)
    columns = ["ns_hi", "flux_hi"]
    np.testing.assert_allclose(borrowed["summary"][columns], own["summary"][columns], rtol=0.1)
