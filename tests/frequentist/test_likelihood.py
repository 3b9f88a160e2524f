"""The fit, against equation 2 written out plainly over every event."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import chi2

from nucalib.detector import Detector
from nucalib.detector.likelihood.folding import source_exposure, source_rows
from nucalib.errors import InputError
from nucalib.frequentist import (
    Injection,
    Profile,
    SpectrumFamily,
    likelihood_ratio,
    spectrum_family,
    unit_flux,
)
from nucalib.frequentist.search import WHOLE_SKY
from nucalib.simulate.scramble import scramble_keys, scrambled
from nucalib.sky import Source
from nucalib.sky.angles import separation

# The first two are close enough to share events.
STACK = [
    Source(str(place), *np.radians(place)) for place in [(59.6, 6.15), (60.4, 6.6), (272.56, 35.9)]
]


def plain_ts(sample, sources, weights):
    """TS(ns, γ), by the Bayesian fit's rows, with no table and no cut on the offset."""
    detector, events = sample.detector, sample.events
    rows = [source_rows(detector, events, source) for source in sources]
    exposure = sum(
        weight
        * np.array([source_exposure(Detector((s,)), WHOLE_SKY, source) for s in detector.seasons])
        for source, weight in zip(sources, weights, strict=True)
    )
    size, background = np.bincount(events.season)[events.season], sample.background.density(events)

    def ts(ns, gamma):
        flux = unit_flux(detector.log_energy_edges, gamma)
        expected, rate = exposure @ flux, np.zeros(len(events))
        for (near, row), weight in zip(rows, weights, strict=True):
            rate[near] += weight * row @ flux
        signal = rate / expected[events.season]
        fraction = ns * (expected / expected.sum())[events.season] / size
        return 2 * np.log(fraction * signal / background + 1 - fraction).sum()

    return ts


@pytest.mark.parametrize("weights", [[1.0], [3.0, 1.0, 0.5]], ids=["single", "stack"])
def test_ts_is_the_plain_formula(rayleigh_sample, weights, monkeypatch):
    monkeypatch.setattr("nucalib.detector.likelihood.folding.RAYLEIGH_CUT", np.inf)
    sample = rayleigh_sample
    sources = STACK[: len(weights)]
    ratio = sample.search(sources, np.array(weights)).observed()
    plain = plain_ts(sample, sources, weights)
    for ns, gamma in [
        (1, 1.0),
        (8, 2.013),
        (20, 3.377),
        (60, 3.99),
        (ratio.best.ns, ratio.best.gamma),
    ]:
        assert ratio.ts(ns, gamma) == pytest.approx(plain(ns, gamma), abs=5e-3)


def test_the_table_likelihoods_ts_is_the_plain_formula(sample):
    """Far events count as background, and the share of the signal that is near is simulated."""
    (source, *_), events, flux = (
        STACK,
        sample.events,
        unit_flux(sample.detector.log_energy_edges, 2.6),
    )
    likelihood, search = sample.likelihood, sample.search(source)
    offset = separation(source.ra, source.dec, events.ra, events.dec)
    row, weight = likelihood.source_terms(events, source, offset)
    rate = (weight * likelihood.spectrum_table(source, flux[None])[0, row]).sum(axis=1)
    signal = rate / (likelihood.source_exposure(WHOLE_SKY, source) @ flux)
    signal *= offset < likelihood.search_radius(events.ang_err)

    drawn = Injection(search, flux, "table").draw(np.random.default_rng(0), 400_000)
    is_near = search.signal.offsets(0, drawn) < likelihood.search_radius(drawn.ang_err)
    near = np.bincount(drawn.season, is_near)[events.season] / len(drawn)
    assert 0.8 < is_near.mean() < 0.99
    x = (signal / sample.background.density(events) - near) / sample.season_sizes[events.season]
    assert search.observed().ts(20, 2.6) == pytest.approx(2 * np.log1p(20 * x).sum(), abs=0.06)


def test_the_fit_finds_the_greatest_maximum(sample, txs):
    def brute(ratio):
        return max(
            -minimize_scalar(lambda ns, g=gamma: -ratio.ts(ns, g), bounds=(0, 500)).fun
            for gamma in np.linspace(1, 4, 151)
        )

    injection = Injection(txs, unit_flux(sample.detector.log_energy_edges, 2.3))
    for ratio in injection.trials(np.random.default_rng(1), np.tile([0, 0, 3, 30], 10)):
        assert ratio.best.ts == pytest.approx(ratio.ts(ratio.best.ns, ratio.best.gamma), abs=1e-6)
        assert ratio.best.ts >= brute(ratio) - 2e-3


@pytest.mark.parametrize("place", [(77.35, 5.7), (0.1, -40), (359.9, 70), (10, 90)])
def test_a_trial_is_the_fit_of_a_full_scramble(sample, place):
    search = sample.search(Source("here", *np.radians(place)))
    for key in scramble_keys(2, 4):
        full = likelihood_ratio(search.signal, sample.background, scrambled(sample.events, key))
        assert search.scrambled(key).ts(5, 2.5) == pytest.approx(full.ts(5, 2.5), abs=1e-9)
        assert search.scrambled(key).best.ts == pytest.approx(full.best.ts, abs=1e-9)


def test_an_injected_trial_is_the_fit_of_the_joined_events(sample):
    search = sample.search(STACK, np.array([3.0, 1.0, 0.5]))
    injection = Injection(search, unit_flux(sample.detector.log_energy_edges, 2.0))
    second = list(injection.trials(np.random.default_rng(3), np.array([7, 12])))[1]
    rng = np.random.default_rng(3)
    key = rng.integers(2**64, size=2, dtype=np.uint64)[1]
    events = type(sample.events).concatenate(
        [scrambled(sample.events, key), injection.draw(rng, 19)[7:]]
    )
    full = likelihood_ratio(search.signal, sample.background, events)
    assert second.best.ts == pytest.approx(full.best.ts, abs=1e-8)


def test_no_events_give_no_signal(sample, txs):
    profile = Profile(likelihood_ratio(txs.signal, sample.background, sample.events[:0]))
    assert (profile.ratio.best.ts, profile.ratio.best.ns) == (0, 0)
    assert profile.intervals(0.9).ns_lo == 0


def test_any_family_of_spectra_can_be_fitted(sample, hot_spot):
    edges, source = sample.detector.log_energy_edges, hot_spot.signal.sources[0]
    fixed = sample.search(source, spectra=spectrum_family(edges, (2.53, 2.53))).observed().best
    assert fixed.ts == pytest.approx(hot_spot.observed().fit_at(2.53).ts, abs=1e-3)
    cutoffs = np.linspace(3, 6, 31)
    shapes = unit_flux(edges, 2.0) * np.exp(-(10 ** (edges[:-1] + 0.05 - cutoffs[:, None])))
    best = sample.search(source, spectra=SpectrumFamily(cutoffs, shapes)).observed().best
    one_by_one = [
        sample.search(source, spectra=SpectrumFamily(cutoffs[[k]], shapes[[k]])).observed().best.ts
        for k in range(0, 31, 2)
    ]
    assert max(one_by_one) - 1e-6 <= best.ts < max(one_by_one) + 0.1


def test_intervals_and_contours_match_a_dense_grid(hot_spot):
    ratio = hot_spot.observed()
    profile = Profile(ratio)
    ns, gamma = np.meshgrid(np.linspace(5, 45, 201), np.linspace(2.4, 4, 161))
    inside = np.vectorize(ratio.ts)(ns, gamma) >= ratio.best.ts - chi2.ppf(0.9, 1)
    found, flux = profile.intervals(0.9), ratio.signal.flux(ns, gamma)[inside]
    assert (found.ns_lo, found.ns_hi) == pytest.approx(np.quantile(ns[inside], [0, 1]), abs=0.2)
    assert (found.gamma_lo, found.gamma_hi) == pytest.approx(
        np.quantile(gamma[inside], [0, 1]), abs=0.01
    )
    assert (found.flux_lo / flux.min(), found.flux_hi / flux.max()) == pytest.approx(
        (1, 1), abs=0.02
    )
    assert profile.drop_at_ns(found.ns_hi) == pytest.approx(chi2.ppf(0.9, 1), abs=0.01)
    assert profile.drop_at_gamma(found.gamma_lo) == pytest.approx(chi2.ppf(0.9, 1), abs=0.01)
    contour = profile.contour(0.99)
    for edge in (contour.ns_lo, contour.ns_hi):
        drop = ratio.best.ts - np.vectorize(ratio.ts)(edge, contour.gamma)
        assert drop == pytest.approx(chi2.ppf(0.99, 2), abs=1e-3)


@pytest.mark.parametrize("weights", [[0, 0, 0], [1, -1, 1], [1, np.nan, 1], [1, 1]])
def test_bad_weights_are_refused(sample, weights):
    with pytest.raises(InputError, match="weight"):
        sample.search(STACK, np.array(weights, float))
