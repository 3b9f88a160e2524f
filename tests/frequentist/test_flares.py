"""The flare search on real events, against the paper, the steady fit and a dense grid."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from frequentist.flare_grid import grid_ts
from scipy import stats

from nucalib.calibration.population import binomial_p_values, shared_significance, significance
from nucalib.calibration.tails import post_trial_p_value
from nucalib.detector import Events
from nucalib.detector.cleaning import clean_events
from nucalib.errors import InputError
from nucalib.frequentist import Sample
from nucalib.frequentist.flares import (
    Flare,
    FlareInjection,
    FlareSample,
    FlareSettings,
    flare_intervals,
)
from nucalib.frequentist.flares.climb import score
from nucalib.frequentist.flares.live_time import gaussian_moments
from nucalib.simulate.scramble import scramble_keys, scrambled_in_time
from nucalib.site import Site
from nucalib.sky import Source
from nucalib.sky.catalogue import read_catalogue
from nucalib.stages.flares.performance import is_recovery
from nucalib.stages.flares.search import PAPER_CATALOGUE, time_at

SOURCES = {entry.source.name: entry.source for entry in read_catalogue(PAPER_CATALOGUE)}
TXS = SOURCES["TXS 0506+056"]


@pytest.fixture(scope="module")
def flares(sample):
    return FlareSample(sample)


@pytest.fixture(scope="module")
def table_2(test_data):
    return pd.read_csv(test_data / "reference/multiflare_2021_table2.csv")


@pytest.mark.parametrize("sigma", [1e-3, 0.3, 5, 200])
def test_the_gaussian_is_integrated_over_real_uptime(flares, sigma):
    t0 = flares.live.stop[100]  # where the detector went off
    z = (np.array([flares.live.start, flares.live.stop]) - t0) / sigma
    expected = np.diff(stats.norm.cdf(z.clip(-4, 4)), axis=0).sum() * np.sqrt(2 * np.pi) * sigma
    assert gaussian_moments(flares.live, t0, sigma)[:, 0].sum() == pytest.approx(expected, rel=3e-4)


def test_an_endless_flare_is_the_steady_source(flares, hot_spot):
    steady, sigma = hot_spot.observed().best, 1e6
    ratio = flares.search(hot_spot.signal.sources[0]).on_fixed_sky().observed()
    # Equation 4's I is then T_live / (√2π σ), so equation 3 adds 2 ln 2 − ln 2π.
    ts = ratio.ts([Flare(steady.ns, steady.gamma, 55_000, sigma)]) - np.log(4 / (2 * np.pi))
    assert ts == pytest.approx(steady.ts, abs=0.05)


@pytest.mark.parametrize("point", [(2.0, 21.3, 55_900, 3.0), (0.5, 47.6, 54_800, 5.2)])
def test_the_scores_derivatives_are_its_differences(flares, point):
    ratio, point = flares.search(TXS).observed(), np.array(point)
    _, gradient, hessian = score(ratio.near, ratio.model, point)
    for axis, step in enumerate(1e-4 * np.diag([1, 1, np.exp(point[3]), 1])):
        up, down = (score(ratio.near, ratio.model, point + side * step) for side in (1, -1))
        assert gradient[axis] == pytest.approx((up[0] - down[0]) / 2e-4, abs=2e-3)
        assert hessian[axis, :2] == pytest.approx((up[1] - down[1])[:2] / 2e-4, abs=2e-3)


def test_the_papers_flares_are_found(rayleigh_sample, table_2):
    """Those within these seasons. The paper had ten years, and IceCube's internal response."""
    flares = FlareSample(rayleigh_sample)
    spans = [(s.uptime.start[0], s.uptime.stop[-1]) for s in flares.steady.detector.seasons]
    rows = table_2[[any(a < t0 < b for a, b in spans) for t0 in table_2["t0_mjd"]]]
    matched = np.array(
        [
            any(
                abs(f.t0 - row.t0_mjd) <= max(row.sigma_t_days, 0.05)
                and 0.5 <= f.sigma / row.sigma_t_days <= 2
                for f in flares.search(SOURCES[row.name]).observed().best.flares
            )
            for row in rows.itertuples()
        ]
    )
    assert matched.size == 13
    assert list(matched[rows["minus_log10_p"] > 1]) == [True] * 4
    assert matched.sum() >= 11


def test_equation_5_gives_the_papers_binomial_p_value(table_2):
    north = [name for name, source in SOURCES.items() if source.dec >= np.radians(-5)]
    listed = table_2.groupby("name")["minus_log10_p"].max().reindex(north).fillna(0)
    assert len(north) == 97
    assert binomial_p_values(10 ** -listed.to_numpy())[3] == pytest.approx(7.3e-5, rel=0.1)


def test_flares_share_their_sources_significance():
    parts = shared_significance(1e-3, stats.norm.sf([2.4, 0.9]))
    assert np.hypot(*parts) == pytest.approx(significance(1e-3))
    assert parts[0] / parts[1] == pytest.approx(2.4 / 0.9)


def test_a_sources_scramble_is_that_of_the_whole_sky(flares, sample):
    for key in scramble_keys(0, 3):
        events = scrambled_in_time(sample.detector, sample.events, key)
        whole = FlareSample(replace(sample, events=events)).search(TXS).observed()
        own = flares.search(TXS).scrambled(key)
        assert own.near.mjd == pytest.approx(whole.near.mjd, abs=1e-9)
        assert own.near.amplitude == pytest.approx(whole.near.amplitude, rel=1e-4)
        assert own.near.density == pytest.approx(whole.near.density, rel=1e-4)


def test_the_seeded_fit_reaches_a_dense_grid(flares):
    search, rng = flares.search(TXS, FlareSettings(single=True)), np.random.default_rng(0)
    ratios = [search.scrambled(key) for key in scramble_keys(0, 10)]
    for flare in (Flare(0, 2, time_at(flares.steady.detector, 0.8), 0.01), Flare(0, 3, 54_800, 30)):
        ratios += FlareInjection(search, [flare]).trials(rng, np.arange(2, 7))
    ours, grid = np.array([(ratio.best.ts, grid_ts(ratio)) for ratio in ratios]).T
    assert (grid > 0).sum() >= 10
    assert (ours > grid - 0.05).all()
    assert (ours - grid).max() < 1  # or the grid would be too coarse to say anything


def test_two_flares_are_both_recovered_and_covered(flares):
    injected = [Flare(0, 2, 54_750, 2), Flare(0, 2, time_at(flares.steady.detector, 0.8), 0.05)]
    injection, covered = FlareInjection(flares.search(TXS), injected), []
    for ratio in injection.trials(np.random.default_rng(0), np.full(30, 50)):
        fit = ratio.best
        assert sum(fit.shares) == pytest.approx(fit.ts, abs=0.1)
        for flare in injected:
            (number,) = [k for k, one in enumerate(fit.flares) if is_recovery(flare, one)]
            ends = flare_intervals(ratio, fit, 0.68)[number]
            covered.append(ends.lo.t0 < flare.t0 < ends.hi.t0)
    assert stats.binomtest(sum(covered), len(covered), 0.68).pvalue > 1e-3


def test_background_rarely_has_two_flares_and_its_post_trial_p_is_uniform(flares):
    searches = [flares.search(source) for source in list(SOURCES.values())[::14]]
    ts, counts = np.transpose([s.background(scramble_keys(0, 700)) for s in searches], (1, 0, 2))
    assert stats.binomtest(int((counts > 1).sum()), counts.size, 1e-3, "greater").pvalue > 0.01
    post_trial = [post_trial_p_value(sky, ts[:, 100:]).min() for sky in ts[:, :100].T]
    assert stats.kstest(post_trial, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(("copies", "seconds"), [(2, 0), (2, 1e-3), (3, 1e-3)])
def test_duplicated_and_split_events_make_no_flare(sample, flares, copies, seconds):
    def ts_with(mjd):
        ones = np.ones(mjd.size)
        season = np.ones(mjd.size, np.intp)
        added = Events(season, mjd, 3.3 * ones, 0.005 * ones, TXS.ra * ones, TXS.dec * ones)
        events, _ = clean_events(sample.detector, Events.concatenate([sample.events, added]))
        # With one background, or the copies' share in its estimate would move TS a little.
        own = FlareSample(Sample(sample.detector, events, sample.background))
        vars(own)["azimuth"] = flares.azimuth
        return own.search(TXS).observed().best.ts

    start, steps = sample.detector.seasons[1].uptime.start[50] + 1e-3, np.arange(copies) / 86_400
    assert ts_with(start + seconds * steps) == pytest.approx(ts_with(np.array([start])), abs=0.01)
    assert ts_with(start + 5 * steps) > ts_with(np.array([start])) + 10


def test_a_telescope_away_from_the_pole_is_refused(sample):
    with pytest.raises(InputError, match="at a pole"):
        FlareSample(replace(sample, detector=replace(sample.detector, site=Site(36.0))))


def test_a_source_at_the_pole_is_searched(flares):
    assert np.isfinite(flares.search(Source("pole", 0, np.pi / 2)).observed().best.ts)
