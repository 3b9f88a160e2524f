import math

import numpy as np
import pytest
from scipy import integrate, stats

from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.tracks.light import delay_per_metre, first_photon_density, pandel_rate
from nucalib.tracks.likelihood import DOWN, expand, log_likelihood
from nucalib.tracks.line import coordinates, moved, track_through
from nucalib.tracks.modules import lit_modules
from nucalib.tracks.prior import COSINES, builtin_prior, read_prior
from nucalib.tracks.reconstruct import Reconstructor

C = 0.299792458


def test_direct_light_takes_the_fastest_path(ice):
    """The muon runs on to the point of emission; the photon leaves at the Cherenkov angle."""
    angle = math.acos(1 / 1.3195)
    by_hand = -50 / math.tan(angle) / C + 50 / math.sin(angle) * 1.35634 / C
    assert 50 * delay_per_metre(ice.medium) == pytest.approx(by_hand)
    assert pandel_rate(ice.medium) == pytest.approx(1 / 556.7 + C / 1.35634 / 98)


def convolved(delay, jitter, time, kernel):
    """By quadrature over the delay's quantiles, which have no spike."""
    breaks = delay.cdf(np.clip(time + jitter * np.arange(-6, 7, 2), 0, None))
    return integrate.quad(lambda q: kernel(time, delay.ppf(q), jitter), 0, 1, points=breaks)[0]


@pytest.mark.parametrize(
    ("name", "likelihood", "jitter"),
    [("ice", "first_of_n", 4), ("ice", "first_hit", 15), ("water", "first_of_n", 2.3)],
)
def test_tables_match_quadrature(name, likelihood, jitter):
    reconstructor = Reconstructor(load_config(tracks={"likelihood": likelihood}).tracks, name)
    medium, upward = reconstructor.medium, (0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0)
    for distance, time, photons in [(8, 1, 1), (25, -4, 3), (60, 90, 2), (140, 400, 1), (40, 9, 5)]:
        n = photons if likelihood == "first_of_n" else 1
        shape = math.hypot(distance, 1) / medium.scattering_length
        delay = stats.gamma(shape, scale=1 / pandel_rate(medium))
        density, survival = (
            convolved(delay, jitter, time, f) for f in (stats.norm.pdf, stats.norm.sf)
        )
        late = stats.exponnorm.pdf(time, medium.late_delay / jitter, scale=jitter)
        light = (1 - medium.late_share) * n * density * survival ** (
            n - 1
        ) + medium.late_share * late
        light *= (1 + (distance / medium.reach) ** 2) ** (-medium.falloff / 2)
        hit = np.array(
            [[distance, 0, 30, 30 / C + distance * delay_per_metre(medium) + time, photons]]
        )
        expected = math.log1p(light * n**1.5 / medium.noise_floor)
        assert log_likelihood(reconstructor.model, hit, 0, upward) == pytest.approx(
            expected, abs=0.02
        )


def test_first_photon_density_is_normalised(ice):
    times = np.append(np.arange(-40, 100, 0.5), np.geomspace(100, 2e4, 400))
    density = first_photon_density(
        ice.medium, 4, np.array([1.0, 6]), np.array([0.0, 30, 150]), times
    )
    assert np.trapezoid(density, times) == pytest.approx(np.ones((2, 3)), abs=2e-3)


def test_gradient_matches_differences(ice, icecube):
    rng = np.random.default_rng(1)
    for _ in range(10):
        drawn = icecube.draw("single", rng)
        modules = lit_modules(drawn.event, ice.medium)
        point = np.array(drawn.track[3:]) - modules.origin
        track = track_through(drawn.track[:3], tuple(point[:3]), point[3])

        def expanded(step, hits=modules.hits, track=track):
            return expand(ice.model, hits, 0, DOWN, moved(track, tuple(step)), np.empty((5, 5)))

        steps = np.diag([1e-7, 1e-7, 1e-5, 1e-5, 1e-5])
        slopes = [(expanded(s)[0] - expanded(-s)[0]) / (2 * s.sum()) for s in steps]
        assert expanded(np.zeros(5))[1] == pytest.approx(slopes, rel=1e-3, abs=1e-4)


def test_coordinates_undo_a_move():
    rng = np.random.default_rng(2)
    for direction in [(0.0, 0.0, 1.0), (0.0, 0.0, -1.0), *map(tuple, rng.normal(size=(20, 3)))]:
        track = track_through(direction, tuple(rng.normal(0, 100, 3)), 5.0)
        step = tuple(rng.normal(0, [1, 1, 50, 50, 100]))
        assert coordinates(track, moved(track, step)) == pytest.approx(step)


def test_builtin_prior_has_its_ratio_and_shape():
    prior = builtin_prior(1e6)
    rate = prior.muons + prior.neutrinos
    assert 2 * np.pi * np.trapezoid(rate, COSINES) == pytest.approx(1)
    assert 2 * np.pi * rate[0] == pytest.approx(1e-6, rel=1e-4)
    assert prior.muons[1500] / prior.muons[2000] == pytest.approx(
        0.5**1.67721 * math.exp(-0.778393)
    )


def test_a_table_replaces_the_prior(tmp_path):
    builtin, path = builtin_prior(1e5), tmp_path / "prior.csv"
    rows = np.column_stack([COSINES, 7 * (builtin.muons + builtin.neutrinos)])[::-10]
    np.savetxt(path, rows, delimiter=",", header="cos_zenith,rate")
    assert read_prior(path).muons_per_neutrino == pytest.approx(1e5, rel=1e-3)
    path.write_text("cos_zenith,rate\n-1,0\n1,1\n")
    with pytest.raises(InputError, match="line 2: rate is 0; a rate must be above 0"):
        read_prior(path)
    path.write_text("cos_zenith,rate\n0,1\n1,1\n")
    with pytest.raises(InputError, match="must run from -1"):
        read_prior(path)
