"""Agreement with SkyLLH 26.1, and a test against each of its known faults."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, chisquare

from nucalib.calibration.tails import NullDistribution
from nucalib.detector.cleaning import read_clean_events
from nucalib.errors import InputError
from nucalib.frequentist import Injection, Sample, SignalTrials, unit_flux
from nucalib.frequentist.scan import scan, scan_pixels
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Region, Source


def assert_agrees(ours, theirs):
    assert abs(ours.ts - theirs.ts) <= max(1, 0.1 * theirs.ts)
    if theirs.ts > 10:
        assert ours.ns == pytest.approx(theirs.ns, rel=0.2)
        assert ours.gamma == pytest.approx(theirs.gamma, abs=0.3)


def expected_events(detector, dec, gamma):
    """[season, 0.01 dex] from (E / TeV)^−γ, with the released area of the nearest band."""
    log_energy, parts = np.arange(2.005, 9, 0.01), []
    for season in detector.seasons:
        table = season.response.area_table
        area = table.area[np.digitize(dec, table.dec_edges) - 1]
        area = area[np.digitize(log_energy, table.log_energy_edges) - 1]
        flux = 10 ** (log_energy - gamma * (log_energy - 3)) * np.log(10) * 0.01
        parts.append(season.livetime * area * flux)
    return log_energy, np.array(parts)


def test_the_stored_fits_are_matched(rayleigh_sample, test_data):
    stored = pd.read_csv(test_data / "reference/skyllh_ic40_ic86i.csv")
    assert len(stored) == 15
    for row in stored.itertuples():
        source = Source(row.name, *np.radians([row.ra_deg, row.dec_deg]))
        assert_agrees(rayleigh_sample.search(source).observed().best, row)


@pytest.mark.parametrize(("season", "dec"), [("IC40", 20), ("IC86_I", 50), ("IC86_I", -30)])
def test_live_fits_of_one_season_are_matched(release, tmp_path, season, dec):
    peer = pytest.importorskip("nucalib.stages.skyllh.peer", exc_type=ModuleNotFoundError)
    with zipfile.ZipFile(release) as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if f"/{season}_" in name])
    source = Source("ring", 0.0, np.radians(dec))
    ours = Sample.from_data(*read_clean_events(release, [season])[:2], "rayleigh").search(source)
    theirs = peer.skyllh_search(tmp_path / "icecube_10year_ps", [season], source)
    fits = {ra: ours.at_ra(ra).observed().best for ra in np.linspace(0, 6.28, 300)}
    for ra in sorted(fits, key=lambda ra: -fits[ra].ts)[:4] + list(fits)[::50]:
        assert_agrees(fits[ra], theirs.fit(ra))


def test_background_quantiles_and_sensitivity_are_matched(rayleigh_sample, txs):
    sample, txs = rayleigh_sample, rayleigh_sample.search(txs.signal.sources)
    null = NullDistribution(txs.background_ts(scramble_keys(0, 10_000)))
    assert np.quantile(null.trials, [0.9, 0.99]) == pytest.approx([2.46, 6.38], rel=0.15)
    injection = Injection(txs, unit_flux(sample.detector.log_energy_edges, 2.0))
    found = SignalTrials(injection, null, np.random.default_rng(0)).sensitivity()
    assert found.converged
    assert found.events == pytest.approx(3.3, rel=0.15)


@pytest.mark.parametrize("gamma", [2.0, 3.0])
def test_injected_true_energies_are_not_low(sample, txs, gamma):
    injection = Injection(txs, unit_flux(sample.detector.log_energy_edges, gamma))
    drawn = injection.draw(np.random.default_rng(0), 100_000).log_energy_true
    log_energy, expected = expected_events(sample.detector, np.radians(5.7), gamma)
    # SkyLLH is 0.09 dex low. Interpolating the area, as the reference here does not, gives 0.02.
    assert drawn.mean() == pytest.approx(
        np.average(log_energy, weights=expected.sum(axis=0)), abs=0.03
    )


def test_injected_events_are_split_between_seasons_at_random(sample, txs):
    injection = Injection(txs, unit_flux(sample.detector.log_energy_edges, 2.0))
    ratios = injection.trials(np.random.default_rng(0), np.full(2000, 3))
    in_ic40 = [ratio.season_sizes[0] - sample.season_sizes[0] for ratio in ratios]
    expected = expected_events(sample.detector, np.radians(5.7), 2.0)[1].sum(axis=1)
    binomial = 2000 * binom.pmf(range(4), 3, expected[0] / expected.sum())
    assert chisquare(np.bincount(in_ic40, minlength=4), binomial).pvalue > 0.001


def test_a_moved_source_gets_its_own_energy_density(sample, rayleigh_sample):
    """A scan moves one source across all three bands of the smearing table."""
    fits = scan(sample, scan_pixels(2, Region.north_of(-np.pi / 2)))
    assert (fits["ts"] > 0.1).sum() > 10
    for row in fits.itertuples():
        fresh = Sample(sample.detector, sample.events, sample.background)
        alone = fresh.search(Source("new", row.ra, row.dec)).observed().best
        assert row.ts == pytest.approx(alone.ts, rel=1e-10)  # threads change the rounding
    north, south = (
        rayleigh_sample.search(Source("", 0.0, dec)).signal.table for dec in (1.0, -1.0)
    )
    assert south[20, :500].argmax() > north[20, :500].argmax() + 50


def test_flux_is_converted_at_the_fitted_index(sample, hot_spot):
    fit = hot_spot.observed().best
    assert fit.gamma > 2.8
    per_flux = expected_events(sample.detector, np.radians(6.15), fit.gamma)[1].sum()
    assert hot_spot.signal.flux(fit.ns, fit.gamma) * per_flux == pytest.approx(fit.ns, rel=0.1)
    assert hot_spot.signal.flux(fit.ns, fit.gamma) > 5 * hot_spot.signal.flux(fit.ns, 2.0)


@pytest.mark.parametrize("place", [(1.35, 5.7), (40.67, -0.01), (1.0, np.nan)])
def test_degrees_are_not_taken_for_radians(sample, place):
    with pytest.raises(InputError, match="radians"):
        sample.search(Source("in degrees", *place))
