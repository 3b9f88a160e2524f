import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nucalib.analysis.methods.tracks import event_streams
from nucalib.config import load_config
from nucalib.tracks import reconstruct as statuses
from nucalib.tracks.arrays import module_positions
from nucalib.tracks.hits import Event, read_events
from nucalib.tracks.integral import integrate
from nucalib.tracks.likelihood import DOWN, UP
from nucalib.tracks.modules import lit_modules
from nucalib.tracks.reconstruct import Reconstructor, angle_between
from nucalib.tracks.search import fit
from nucalib.tracks.simulate import TrackSimulator
from nucalib.tracks.validation import brute_force, model_event, own_model_settings

STREAMS = event_streams(0)


def direct_light(positions, zenith_deg, azimuth_deg):
    """Unscattered light in water from a track through the origin that comes from these angles."""
    zenith, azimuth = np.radians([zenith_deg, azimuth_deg])
    u = -np.array(
        [np.sin(zenith) * np.cos(azimuth), np.sin(zenith) * np.sin(azimuth), np.cos(zenith)]
    )
    positions = np.array(positions, float)
    along, distance = positions @ u, np.linalg.norm(np.cross(positions, u), axis=1)
    cherenkov = math.acos(1 / 1.35)
    time = (along + distance * (1.38 - math.cos(cherenkov)) / math.sin(cherenkov)) / 0.299792458
    count = len(time)
    return Event("e", np.arange(count), positions, time, np.full(count, 3.0), np.ones(count, bool))


def near_track(zenith, azimuth):
    positions = module_positions("sea") + np.array([20, 10, 5])
    every = direct_light(positions, zenith, azimuth)
    towards = np.radians([zenith, azimuth])
    u = [
        np.sin(towards[0]) * np.cos(towards[1]),
        np.sin(towards[0]) * np.sin(towards[1]),
        np.cos(towards[0]),
    ]
    return direct_light(
        every.position[np.linalg.norm(np.cross(positions, u), axis=1) < 75], zenith, azimuth
    )


@pytest.mark.parametrize(
    ("zenith", "azimuth"), [(130, 40), (25, 200), (91, 300), (88, 100), (170, 0.5)]
)
def test_angles_say_where_the_track_came_from(water, zenith, azimuth):
    result = water.reconstruct(near_track(zenith, azimuth), STREAMS)
    assert (result.status, result.odds_from) == ("ok", "integral")
    assert (result.zenith_deg, result.azimuth_deg) == pytest.approx((zenith, azimuth), abs=0.3)
    assert result.p_signal == pytest.approx(float(zenith > 90), abs=1e-6)


def test_order_origin_and_clock_change_nothing(ice, icecube):
    rng = np.random.default_rng(3)
    for _ in range(5):
        event = icecube.draw("neutrino", rng).event
        order = rng.permutation(event.time.size)
        shifted = Event(
            event.name,
            event.module[order] + 17,
            event.position[order] + [5e5, 4e6, -2000],
            event.time[order] + 1e8,
            event.charge[order],
            event.triggered[order],
        )
        one, other = ice.reconstruct(event), ice.reconstruct(shifted)
        assert angle_between(one.tracks["ml"], other.tracks["ml"]) < 0.02
        assert one.ml_log_likelihood == pytest.approx(other.ml_log_likelihood, abs=0.01)


def test_undetermined_events_say_so(water):
    few = water.reconstruct(direct_light(np.eye(4, 3) * 40, 120, 0), STREAMS)
    assert few.status == statuses.TOO_FEW
    assert np.isnan([few.zenith_deg, few.azimuth_deg, few.p_signal]).all()

    string = [(25, 0, z) for z in range(-100, 101, 20)]
    # One string can't tell a late photon from a steeper track, so the medium must be the light's.
    clear = {"scattering_length": "1e5 m", "late_share": 0.001}
    in_clear_water = Reconstructor(load_config(tracks={"media": {"water": clear}}).tracks, "water")
    one = in_clear_water.reconstruct(direct_light(string, 150, 70), STREAMS)
    assert one.status == statuses.ONE_STRING
    assert one.zenith_deg == pytest.approx(150, abs=2)
    assert np.isnan([one.azimuth_deg, one.ml_azimuth_deg, one.sigma_deg, one.x_m]).all()

    two = water.reconstruct(direct_light(string + [(-30, 0, z) for *_, z in string], 150, 70))
    assert two.status == statuses.TWO_STRINGS

    row = water.reconstruct(direct_light([(x, 20, 0) for x in range(-100, 101, 20)], 100, 10))
    assert row.status == statuses.ONE_LINE
    assert np.isnan([row.zenith_deg, row.azimuth_deg]).all()


def test_noise_alone_gets_no_direction_and_the_priors_odds(water):
    event = direct_light(np.random.default_rng(4).normal(0, 200, (8, 3)), 0, 0)
    result = water.reconstruct(replace(event, time=np.arange(8) * 2e4), STREAMS)
    assert result.status == statuses.NO_TRACK
    assert math.isnan(result.zenith_deg)
    assert result.log_odds == pytest.approx(math.log(1e-5), abs=1)


def test_early_noise_in_a_module_does_not_hide_its_light(water):
    time = np.array([-400.0, 0, 2, 5, 900])
    event = Event("e", np.zeros(5, int), np.zeros((5, 3)), time, np.ones(5), np.ones(5, bool))
    modules = lit_modules(event, water.medium)
    assert (modules.count, modules.origin[3], modules.hits[0, 4]) == (1, 0, 3)


def test_errors_are_about_as_large_as_stated(ice, icecube):
    rng = np.random.default_rng(5)
    drawn = [icecube.draw("neutrino", rng) for _ in range(200)]
    fits = [(ice.reconstruct(d.event), np.array(d.track)) for d in drawn]
    errors, sigmas = np.array(
        [(angle_between(r.tracks["ml"], u), r.ml_sigma_deg) for r, u in fits]
    ).T
    assert np.median(errors) < 1.5
    assert 1 / 1.5 < np.nanmedian(errors / sigmas) / math.sqrt(2 * math.log(2)) < 1.5


def test_a_second_muon_explains_the_fakes_that_the_prior_leaves(ice, icecube):
    changes = {"media": {"ice": {"second_muon_flux": "0 / (m2 s)"}}}
    without, rng = (
        Reconstructor(load_config(tracks=changes).tracks, "ice"),
        np.random.default_rng(6),
    )
    events = [icecube.draw("coincident", rng).event for _ in range(1200)]
    fakes = [event for event in events if without.reconstruct(event).zenith_deg > 90]
    assert len(fakes) >= 5
    assert sum(ice.reconstruct(event).zenith_deg > 90 for event in fakes) <= len(fakes) / 5


def test_integral_matches_brute_force(ice):
    simulator = TrackSimulator(module_positions("amanda_b10"), ice.medium, ice.prior, 5)
    rng = np.random.default_rng(7)
    events = (lit_modules(simulator.draw("neutrino", rng).event, ice.medium) for _ in range(999))
    for hits in [modules.hits for modules in events if modules.count <= 6][:3]:
        for side, maxima in zip((UP, DOWN), fit(ice.model, hits)[:2], strict=True):
            expected, error = brute_force(ice.model, hits, side, 1_000_000, rng)
            assert error < 0.2
            value = integrate(ice.model, hits, side, maxima, 2.5, rng)[0]
            assert value == pytest.approx(expected, abs=3 * math.hypot(error, 0.04))


def test_p_signal_is_reliable_in_its_own_model(settings):
    """Reliable probabilities leave no trend in the outcomes less p, against 1 or the log odds."""
    reconstructor, rng = (
        Reconstructor(own_model_settings(settings), "ice"),
        np.random.default_rng(8),
    )
    drawn = [model_event(reconstructor, 8, rng, str(i)) for i in range(250)]
    rows = [(reconstructor.reconstruct(event, STREAMS), track[2] > 0) for event, track in drawn]
    p, odds, signal = np.array([(r.p_signal, r.log_odds, up) for r, up in rows if r.odds_from]).T
    assert ((p > 0.1) & (p < 0.9)).sum() > 20
    for along in (1, odds):
        assert abs(((signal - p) * along).sum()) < 3 * math.sqrt((p * (1 - p) * along**2).sum())


def test_km3net_events(water, test_data):
    """Odd events, which had no part in choosing the constants. docs/tracks.md has all figures."""

    def fitted(name):
        truth = pd.read_csv(test_data / f"tracks/{name}_truth.csv", index_col="event")
        events = read_events(test_data / f"tracks/{name}_hits.csv.gz")
        chosen = [e for e in events if int(e.name) % 2 and truth["track_like"][int(e.name)]]
        rows = [water.reconstruct(e, STREAMS, survivors_only=True).row() for e in chosen]
        return pd.DataFrame(rows, index=[int(e.name) for e in chosen]).join(truth, rsuffix="_true")

    muons, neutrinos = fitted("arca115_atm500"), fitted("arca21_numu248")
    assert (muons["p_signal"] > 0.5).mean() <= 0.01
    assert (neutrinos["p_signal"][neutrinos["uz"] > 0] > 0.5).mean() >= 0.7
    for angle in ("zenith", "azimuth"):
        assert (muons[f"{angle}_deg"] - np.degrees(muons[angle])).abs().median() < 1
