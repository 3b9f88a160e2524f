import numpy as np
import pytest
from scipy.stats import norm

from nucalib.detector import Events
from nucalib.detector.background.estimate import EventCensus
from nucalib.detector.builtin import builtin_detector
from nucalib.errors import InputError
from nucalib.sky import Region


def events_at(sin_dec, log_energy, ra=0.0):
    sin_dec, log_energy, ra = np.broadcast_arrays(np.atleast_1d(sin_dec), log_energy, ra)
    ones = np.ones(sin_dec.size)
    return Events(
        np.zeros(ones.size, np.intp), ones, log_energy, ones / 100, ra, np.arcsin(sin_dec)
    )


def estimate_background(detector, events, away_from=None, likelihood="rayleigh"):
    hidden = away_from and (away_from, events[away_from.contains(events.ra, events.dec)])
    return EventCensus.of(detector, events).estimate(likelihood, hidden)


def known_sky(count):
    """A density in sin δ of (2 + sin δ) / 4, with log Ê normal about 4 − sin δ."""
    rng = np.random.default_rng(0)
    sin_dec = np.sqrt(1 + 8 * rng.random(count)) - 2
    return events_at(sin_dec, rng.normal(4 - sin_dec, 0.6), rng.uniform(0, 2 * np.pi, count))


def test_a_known_density_is_recovered():
    background = estimate_background(builtin_detector(), known_sky(1_000_000))
    probe = known_sky(2000)
    sin_dec = np.sin(probe.dec)
    truth = 1e6 * (2 + sin_dec) / (8 * np.pi) * norm.pdf(probe.log_energy_reco, 4 - sin_dec, 0.6)
    ratio = background.rate(probe) / truth
    assert np.median(ratio) == pytest.approx(1, abs=0.02)
    assert np.quantile(abs(ratio - 1), 0.9) < 0.08


def test_a_source_in_a_region_left_out_changes_nothing():
    sky, region = known_sky(300_000), Region.circle(1.0, 0.3, 0.5)
    bright = Events.concatenate([sky, events_at(np.full(5000, np.sin(0.3)), 5.0, 1.0)])
    probe = events_at(np.sin(0.3), np.array([3.7, 5.0]))
    plain = estimate_background(builtin_detector(), sky)
    away = estimate_background(builtin_detector(), bright, region)
    assert away.counts == pytest.approx(300_000, rel=0.003)
    assert away.rate(probe) == pytest.approx(plain.rate(probe), rel=0.1)
    assert estimate_background(builtin_detector(), bright).rate(probe)[1] > 5 * plain.rate(probe)[1]


def test_an_unseen_energy_weighs_as_if_it_had_been_seen():
    sky, lone = known_sky(100_000), events_at(0.5, 8.55)
    without = estimate_background(builtin_detector(), sky).density(lone)
    among = estimate_background(builtin_detector(), Events.concatenate([sky, lone])).density(lone)
    assert without == pytest.approx(among, rel=0.2)


def test_a_list_that_stops_at_a_declination_is_not_diluted_there():
    sky = known_sky(400_000)
    probe = events_at(np.array([-0.075, 0.5]), np.array([4.075, 3.5]))
    northern = estimate_background(builtin_detector(), sky[sky.dec > -0.08]).rate(probe)
    assert northern == pytest.approx(
        estimate_background(builtin_detector(), sky).rate(probe), rel=0.1
    )


def test_few_events_give_wider_bands_and_too_few_are_refused():
    for count in (100, 250, 1000):
        sky = known_sky(count)
        assert (estimate_background(builtin_detector(), sky).density(sky) > 0).all()
    with pytest.raises(InputError, match="at least 100"):
        estimate_background(builtin_detector(), known_sky(99))


@pytest.mark.parametrize(("dec_deg", "width_deg"), [(-89.5, 0.5), (88, 1), (20, 0.3)])
def test_a_ring_of_extra_events_is_followed(dec_deg, width_deg):
    rng, sky = np.random.default_rng(1), known_sky(200_000)
    ends = np.sin(np.radians([dec_deg - width_deg, dec_deg + width_deg]))
    sin_dec = rng.uniform(*ends, 3000)
    ring = events_at(sin_dec, rng.normal(4 - sin_dec, 0.6), rng.uniform(0, 2 * np.pi, 3000))
    background = estimate_background(builtin_detector(), Events.concatenate([sky, ring]))
    per_steradian = 200_000 * (2 + sin_dec) / (8 * np.pi) + 3000 / (2 * np.pi * np.ptp(ends))
    truth = per_steradian * norm.pdf(ring.log_energy_reco, 4 - sin_dec, 0.6)
    assert np.median(background.rate(ring) / truth) == pytest.approx(1, abs=0.1)
