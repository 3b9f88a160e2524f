from dataclasses import replace

import numpy as np
import pytest

from nucalib.detector import Events, read_events
from nucalib.detector.cleaning import EventCounts, clean_events
from nucalib.errors import InputError


@pytest.fixture(scope="module")
def real(release):
    return read_events(release)


def test_the_real_events_need_no_cleaning(real):
    assert clean_events(*real)[1] == EventCounts(173_144, 0, 0, 0)


def test_a_spoilt_list_gives_the_clean_one(real):
    detector, events = real
    some = events[np.arange(5) * 30_000 + 11]
    halves = some[:2]
    halves = replace(
        halves,
        mjd=halves.mjd + np.array([0, 1e-8]),
        dec=halves.dec + 0.02,
        log_energy_reco=halves.log_energy_reco - 0.3,
    )
    late = replace(some[:1], mjd=np.array([70_000.0]))
    spoilt = Events.concatenate([events, some[1:], halves, late])
    cleaned, counts = clean_events(
        detector, spoilt[np.random.default_rng(0).permutation(len(spoilt))]
    )
    assert counts == EventCounts(173_151, outside_uptime=1, duplicated=4, split=2)
    for name, column in vars(clean_events(detector, events)[0]).items():
        assert (getattr(cleaned, name) == column).all()


def test_many_events_with_one_time_are_no_split_muons(real):
    detector, events = real
    burst = replace(events[np.zeros(10, int)], mjd=np.full(10, events.mjd[5] + 1e-5))
    burst = replace(burst, ra=burst.ra + 1e-3 * np.arange(10))
    assert clean_events(detector, Events.concatenate([events, burst]))[1].used == len(events) + 10


def test_a_season_wholly_outside_its_uptime_is_refused(real):
    detector, events = real
    with pytest.raises(InputError, match="IC40"):
        clean_events(detector, replace(events, mjd=events.mjd + 2_400_000.5))
