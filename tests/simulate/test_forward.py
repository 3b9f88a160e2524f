"""Both simulators, on a detector so blurred and uneven that a slip in geometry is a large error."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import offset_by
from scipy.stats import binomtest, chi2, ks_2samp, kstest

from nucalib.arrays import midpoints
from nucalib.detector import Detector, Season, Selection, Uptime
from nucalib.detector.area import AreaTable
from nucalib.detector.builtin import builtin_detector
from nucalib.detector.likelihood.folding import sky_exposure, source_exposure
from nucalib.detector.response import build_response
from nucalib.detector.smearing import smearing_from_boxes
from nucalib.errors import InputError
from nucalib.simulate import ATMOSPHERIC, DIFFUSE, Simulator, stream
from nucalib.sky import Backgrounds, Cosmology, PowerLaw, Region, SkyModel, Source
from nucalib.sky.angles import separation
from nucalib.sky.builtin_atmosphere import builtin_atmosphere

BAND = PowerLaw(1e2, 1e8)
SKY = SkyModel(builtin_atmosphere(), BAND, BAND, "source", Cosmology())
EDGES = np.linspace(2, 5, 31)
BACKGROUNDS = Backgrounds(diffuse_flux=9e-5, diffuse_index=2.2, atmospheric_flux=3e-4)
SOURCE = Source("blazar", 0.1, 0.15)
FLUX = 1e-4 * BAND.cell_fractions(EDGES, 2.0)
CUT = 2.75
LEAST_P = 1e-4
REGIONS = {
    "small, across a band's edge": Region.circle(0.1, 0.15, 0.3),
    "overlapping": Region(np.array([0.0, 0.2, 0.1]), np.array([0.3, 0.3, 0.5]), 0.25),
    "pole": Region.circle(0.0, 1.45, 0.4),
    "well south of a band": Region.circle(0.0, -0.8, 0.35),
    "large": Region.circle(0.1, 0.5, 2.2),
}
each_region = pytest.mark.parametrize("region", REGIONS.values(), ids=REGIONS)
each_kind = pytest.mark.parametrize("kind", ["rayleigh", "table", "detector"])


def blurred_response(rng):
    energy, bands = np.linspace(2, 5, 4), np.radians([-90, -10, 10, 90])
    area = rng.uniform(1, 9, (8, 1)) ** 2 * 10 ** (midpoints(energy) - 3)
    area_table = AreaTable(energy, np.arcsin(np.linspace(-1, 1, 9)), area)
    boxes = [
        (3 * band + block, 2 + 0.3 * (band + block + reco), 0.3 * offset, 0.05 + 0.1 * ang_err)
        for band, block, reco, offset, ang_err in itertools.product(*map(range, (3, 3, 4, 3, 2)))
    ]
    cell, lower = np.array(boxes)[:, 0].astype(int), np.float32(boxes)[:, 1:]
    upper = lower + np.float32([0.3, 0.3, 0.1])
    smearing = smearing_from_boxes(energy, bands, cell, lower, upper, rng.random(cell.size) ** 3)
    return build_response(area_table, smearing, EDGES)


@pytest.fixture(scope="module")
def detector():
    """Three seasons that overlap in time. The first and last share a response."""
    rng = np.random.default_rng(0)
    shared, other = blurred_response(rng), blurred_response(rng)
    uptimes = [([0, 500], [100, 700]), ([600], [1000]), ([900, 1100], [1000, 1700])]
    seasons = zip("abc", uptimes, (shared, other, shared), strict=True)
    return Detector(tuple(Season(n, Uptime(*np.array(u, float)), r) for n, u, r in seasons))


def assert_poisson(counts, expected):
    """Counts in disjoint bins, and their total."""
    counts, expected = np.ravel(counts), np.ravel(expected)
    assert abs(counts.sum() - expected.sum()) < 4 * expected.sum() ** 0.5
    full = expected > 10
    assert chi2.sf(((counts - expected)[full] ** 2 / expected[full]).sum(), full.sum()) > LEAST_P


def expected_backgrounds(detector, selection, backgrounds=BACKGROUNDS):
    """By [diffuse or atmospheric, cell]."""
    edges = detector.log_energy_edges
    diffuse = SKY.diffuse_cell_intensity(edges, backgrounds.diffuse_index)
    atmospheric = sky_exposure(detector, selection, SKY.atmospheric_cell_intensity(edges))
    return np.array(
        [
            backgrounds.diffuse_flux * diffuse * sky_exposure(detector, selection),
            backgrounds.atmospheric_flux * atmospheric,
        ]
    )


def assert_reco_spectrum(events, selection, expected_count):
    cuts = np.append(np.arange(selection.log_energy_min, 5, 0.13), 10)
    above = [expected_count(replace(selection, log_energy_min=cut)) for cut in cuts]
    assert_poisson(np.histogram(events.log_energy_reco, cuts)[0], -np.diff(above))


@each_region
def test_matched_background_follows_the_likelihood(detector, region):
    selection = Selection(region, CUT)
    events = Simulator(detector, selection, "rayleigh", SKY).background(stream(1), BACKGROUNDS)
    assert len(events) > 5000
    assert selection.passes(events).all()
    counts = [
        np.histogram(events.log_energy_true[(events.season == n) & (events.component == c)], EDGES)[
            0
        ]
        for n in range(3)
        for c in (DIFFUSE, ATMOSPHERIC)
    ]
    assert_poisson(counts, [expected_backgrounds(detector.only([n]), selection) for n in "abc"])
    assert_reco_spectrum(events, selection, lambda s: expected_backgrounds(detector, s).sum())

    # Circles that fit inside the first one, from its southern rim to its northern.
    radius = region.radius / 5
    for step in range(-4, 5, 2):
        centre = offset_by(*[region.ra[0], region.dec[0], 0, step * radius] * units.rad)
        part = Selection(Region.circle(centre[0].rad, centre[1].rad, radius), CUT)
        assert_poisson(part.passes(events).sum(), expected_backgrounds(detector, part).sum())


@pytest.mark.parametrize("region", [Region.circle(0.1, 0.15, 0.2), REGIONS["overlapping"]])
def test_matched_signal_follows_the_likelihood(detector, region):
    selection = Selection(region, CUT)
    simulator = Simulator(detector, selection, "rayleigh", SKY)
    events = simulator.poisson_signal(stream(2), SOURCE, FLUX, component=3)
    assert len(events) > 5000
    assert set(events.component) == {3}
    counts = [np.histogram(events.log_energy_true[events.season == n], EDGES)[0] for n in range(3)]
    exposures = [source_exposure(detector.only([name]), selection, SOURCE) for name in "abc"]
    assert_poisson(counts, exposures * FLUX)
    assert_reco_spectrum(events, selection, lambda s: source_exposure(detector, s, SOURCE) @ FLUX)


def test_matched_offsets_are_rayleigh_in_ang_err(detector):
    everywhere = Selection(Region.north_of(-np.pi / 2))
    events = Simulator(detector, everywhere, "rayleigh", SKY).poisson_signal(
        stream(3), SOURCE, FLUX
    )
    offset = separation(SOURCE.ra, SOURCE.dec, events.ra, events.dec)
    assert kstest(offset / events.ang_err, "rayleigh").pvalue > LEAST_P
    radii = np.linspace(0.02, 0.8, 15)
    circles = [Selection(Region.circle(SOURCE.ra, SOURCE.dec, radius)) for radius in radii]
    within = [source_exposure(detector, circle, SOURCE) @ FLUX for circle in circles]
    assert_poisson(np.histogram(offset, radii)[0], np.diff(within))


def plain_forward(rng, detector, dec_edges, ra_range, flux):
    """Neutrinos from strips of sky, `flux[strip, cell]` each, smeared one block at a time."""
    rows = []
    for number, season in enumerate(detector.seasons):
        table, sin_edges = season.response.smearing, np.sin(dec_edges)
        expected = season.livetime * season.response.area.at(midpoints(sin_edges)) * flux
        index = np.repeat(np.arange(expected.size), rng.poisson(expected).ravel())
        strip, cell = np.unravel_index(index, expected.shape)
        dec = np.arcsin(rng.uniform(sin_edges[strip], sin_edges[strip + 1]))
        # A band's share falls linearly from 3° within its edge to 3° beyond.
        bands = np.digitize(dec + np.radians(rng.uniform(-3, 3, dec.size)), table.dec_edges[1:-1])
        for band, block in itertools.product(range(3), range(3)):
            own = np.flatnonzero((bands == band) & (cell // 10 == block))
            boxes = table.rows(band, block)
            box = rng.choice(np.r_[boxes], own.size, p=table.probability[boxes])
            reco, offset, ang_err = rng.uniform(table.lower[box], table.upper[box]).T
            ra, angle = rng.uniform(*ra_range, own.size), rng.uniform(0, 2 * np.pi, own.size)
            moved = offset_by(*np.array([ra, dec[own], angle, offset]) * units.rad)
            true = rng.uniform(EDGES[cell[own]], EDGES[cell[own] + 1])
            rows.append(
                [moved[0].rad, moved[1].rad, reco, ang_err, true, np.full(own.size, number)]
            )
    return np.hstack(rows)


def assert_like_plain(events, plain, selection):
    plain = plain[:, selection.region.contains(*plain[:2]) & (plain[2] >= CUT)]
    assert len(events) > 3000
    assert binomtest(len(events), len(events) + plain.shape[1]).pvalue > LEAST_P
    ours = events.ra, events.dec, events.log_energy_reco, events.ang_err, events.log_energy_true
    for column, expected in zip([*ours, events.season], plain, strict=True):
        assert ks_2samp(column, expected, method="asymp").pvalue > LEAST_P


@pytest.fixture(scope="module")
def plain_sky(detector):
    sin_edges = np.linspace(-1, 1, 401)
    intensity = BACKGROUNDS.diffuse_flux * SKY.diffuse_cell_intensity(EDGES, 2.2)
    atmospheric = SKY.atmospheric_cell_intensity(EDGES).at(midpoints(sin_edges))
    flux = (intensity + BACKGROUNDS.atmospheric_flux * atmospheric) * 4 * np.pi / 400
    return plain_forward(stream(4), detector, np.arcsin(sin_edges), (0, 2 * np.pi), flux)


@each_region
def test_detector_background_equals_a_plain_simulation_of_the_whole_sky(
    detector, plain_sky, region
):
    selection = Selection(region, CUT)
    events = Simulator(detector, selection, "detector", SKY).background(stream(5), BACKGROUNDS)
    assert_like_plain(events, plain_sky, selection)


def test_detector_signal_equals_a_plain_simulation(detector):
    selection = Selection(REGIONS["overlapping"], CUT)
    events = Simulator(detector, selection, "detector", SKY).poisson_signal(stream(6), SOURCE, FLUX)
    plain = plain_forward(stream(7), detector, np.full(2, SOURCE.dec), [SOURCE.ra] * 2, FLUX[None])
    assert_like_plain(events, plain, selection)


@each_kind
def test_fixed_counts_are_exact_and_unbiased(detector, kind):
    simulator = Simulator(detector, Selection(REGIONS["overlapping"], CUT), kind, SKY)
    rng = stream(8)
    assert len(simulator.fixed_signal(rng, SOURCE, FLUX, 0)) == 0
    skies = [simulator.fixed_signal(rng, SOURCE, FLUX, 3) for _ in range(1000)]
    assert {len(sky) for sky in skies} == {3}
    fixed, poisson = type(skies[0]).concatenate(skies), simulator.poisson_signal(rng, SOURCE, FLUX)
    for name in ("log_energy_true", "log_energy_reco", "dec", "mjd"):
        assert ks_2samp(getattr(fixed, name), getattr(poisson, name)).pvalue > LEAST_P


@each_kind
def test_counts_vary_as_poisson(detector, kind):
    short = detector.with_livetime(2e5)
    simulator, rng = Simulator(short, Selection(REGIONS["overlapping"], CUT), kind, SKY), stream(9)
    counts = np.array([len(simulator.background(rng, BACKGROUNDS)) for _ in range(600)])
    assert LEAST_P < chi2.sf(counts.var() * 600 / counts.mean(), 599) < 1 - LEAST_P


def test_times_are_even_over_each_seasons_uptime(detector):
    simulator = Simulator(detector, Selection(REGIONS["pole"]), "rayleigh", SKY)
    events = simulator.background(stream(10), BACKGROUNDS)
    for number, season in enumerate(detector.seasons):
        assert season.uptime.contains(events.mjd[events.season == number]).all()
    first = events.mjd[events.season == 0]
    assert kstest(np.where(first > 100, first - 400, first) / 300, "uniform").pvalue > LEAST_P


@each_kind
def test_empty_impossible_and_huge_skies(detector, kind):
    simulator, rng = Simulator(detector, Selection(REGIONS["pole"], 9.0), kind, SKY), stream(11)
    assert len(simulator.background(rng, Backgrounds(0.0, 2.5, 0.0))) == 0
    assert len(simulator.poisson_signal(rng, SOURCE, 0 * FLUX)) == 0
    with pytest.raises(InputError, match="Almost no event of blazar"):
        simulator.fixed_signal(rng, SOURCE, FLUX, 5000)
    assert len(simulator.poisson_signal(rng, SOURCE, 1e9 * FLUX)) == 0
    with pytest.raises(InputError, match="the limit is 30,000,000"):
        replace(simulator, selection=Selection(REGIONS["pole"])).poisson_signal(
            rng, SOURCE, 1e9 * FLUX
        )
    with pytest.raises(InputError, match="the limit is 30,000,000"):
        simulator.background(rng, Backgrounds(1e3, 2.5, 0.0))


@each_kind
def test_a_cut_before_the_draw_is_the_cut_after_it(detector, kind):
    region, cut = REGIONS["large"], 3.82
    before, after = (
        Simulator(detector, Selection(region, own), kind, SKY).poisson_signal(
            stream(12, int(own)), SOURCE, FLUX
        )
        for own in (cut, 0.0)
    )
    after = after[after.log_energy_reco >= cut]
    assert len(after) > 1000
    assert binomtest(len(before), len(before) + len(after)).pvalue > LEAST_P
    for column in ("log_energy_reco", "log_energy_true", "ang_err", "dec"):
        assert ks_2samp(getattr(before, column), getattr(after, column)).pvalue > LEAST_P


def test_papers_region_with_the_built_in_detector():
    selection = Selection(Region.circle(*np.radians([183.6, 5.5, 5])), np.log10(300))
    century, backgrounds = builtin_detector().with_livetime(3e9), Backgrounds(4.8e-8, 2.5, 3e-5)
    events = Simulator(century, selection, "rayleigh", SKY).background(stream(12), backgrounds)
    assert_reco_spectrum(
        events, selection, lambda s: expected_backgrounds(century, s, backgrounds).sum()
    )


def test_streams_depend_on_every_label_and_on_nothing_else():
    keys = [(1,), (2,), (1, "a"), (1, "a", 12), (1, "a1", 2), (1, 12, "a"), (2, "a", 11)]
    assert len({stream(*key).integers(2**62) for key in keys}) == len(keys)
    assert stream(1, "a", np.int64(12)).random() == stream(1, "a", 12).random()
    firsts = [stream(1, "a", replicate).random() for replicate in range(2000)]
    assert kstest(firsts, "uniform").pvalue > LEAST_P
