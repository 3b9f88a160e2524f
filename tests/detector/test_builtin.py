"""The built-in model against the real IC86 tables that it was fitted to."""

import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from nucalib.arrays import bin_index, midpoints
from nucalib.detector import builtin, read_detector
from nucalib.detector.response import build_response
from nucalib.detector.seasons import SECONDS_PER_YEAR
from nucalib.detector.smearing import ANG_ERR, ENERGY, OFFSET
from nucalib.io.files import PROJECT
from nucalib.sky import PowerLaw, builtin_atmosphere, read_atmosphere
from nucalib.sky.splines import read_model

RATIO = 3
# AngErr starts at the end of the first bin. The tables spread the floor's pile-up over bins that
# end at 0.22° to 0.252°, so below that they differ by their binning alone.
GRIDS = {
    ENERGY: np.linspace(1, 9, 401),
    OFFSET: np.radians(np.geomspace(0.02, 180, 200)),
    ANG_ERR: np.radians(np.geomspace(0.2518, 20, 100)),
    RATIO: np.geomspace(0.05, 100, 60),
}
# The first real band that reaches north of −5°.
FIRST_NORTHERN = 16
NORTH = np.sin(np.radians(np.linspace(-5, 90, 1901)))
DRAWS = 200_000
INDICES = np.linspace(1.5, 3.5, 9)
NOISY_BAND = pytest.mark.xfail(strict=True, reason="this narrow real band is off its neighbours")
COARSE_BINS = pytest.mark.xfail(strict=True, reason="the real bins of Ê are as wide as its peak")


@pytest.fixture(scope="module")
def real_release(test_data):
    return test_data / "icecube_14year_partial.zip"


@pytest.fixture(scope="module")
def responses(real_release):
    real = read_detector(real_release).only(["IC86_II"])
    return [detector.seasons[0].response for detector in (builtin.builtin_detector(), real)]


@pytest.fixture(scope="module")
def atmospheres(test_data):
    mceq = read_atmosphere(test_data / "mceq_h4a_sibyll23c.nc")
    return builtin_atmosphere.builtin_atmosphere(), mceq


@pytest.fixture(scope="module")
def distributions(responses):
    return {axis: [block_cdfs(r.smearing, axis) for r in responses] for axis in GRIDS}


def block_cdfs(smearing, axis):
    """Distribution functions as [band, energy bin, point of the grid], uniform within each box."""
    cdfs = np.zeros((*smearing.block.shape, GRIDS[axis].size))
    for block in np.ndindex(smearing.block.shape):
        rows = smearing.rows(*block)
        lower, upper = smearing.lower[rows].astype(float), smearing.upper[rows].astype(float)
        if axis == RATIO:
            ang_err = (lower + upper)[:, ANG_ERR] / 2
            ends = lower[:, OFFSET] / ang_err + 1j * upper[:, OFFSET] / ang_err
        else:
            ends = lower[:, axis] + 1j * upper[:, axis]
        # As complex numbers, the pairs of edges are quick to group.
        ends, group = np.unique(ends, return_inverse=True)
        share = np.clip((GRIDS[axis][:, None] - ends.real) / (ends.imag - ends.real + 1e-12), 0, 1)
        cdfs[block] = share @ np.bincount(group, smearing.probability[rows])
    return cdfs


def band_weights(smearing, sin_dec, interpolate):
    """As [declination, band]. Interpolated, two bands count half and half at their edge."""
    edges, own = np.sin(smearing.dec_edges), np.eye(smearing.n_bands)
    if not interpolate:
        return own[bin_index(edges, sin_dec)]
    nodes = np.sort(np.append(edges[1:-1], midpoints(edges)))
    position = np.interp(sin_dec, nodes, np.arange(nodes.size) / 2)
    return np.maximum(1 - abs(position[:, None] - np.arange(smearing.n_bands)), 0)


def fluxes(response, atmosphere, sin_dec, indices):
    """Power laws and then the atmosphere, as [spectrum, declination, cell of true energy]."""
    edges = response.log_energy_edges
    laws = PowerLaw(1e2, 1e9).cell_fractions(edges, np.array(indices))
    air = atmosphere.cell_intensity(edges, PowerLaw(1e2, 1e8)).at(sin_dec)
    return np.array([*(np.broadcast_to(law, air.shape) for law in laws), air])


def counts(response, atmosphere, sin_dec, indices, log_energy_min, interpolate):
    """As [spectrum, declination]."""
    passing = response.reco_probability(log_energy_min).sum(axis=1)
    passing = band_weights(response.smearing, sin_dec, interpolate) @ passing
    exposure = response.area.at(sin_dec) * passing
    return (fluxes(response, atmosphere, sin_dec, indices) * exposure).sum(axis=2)


def spectrum_cdfs(response, atmosphere, cdfs, sin_dec, interpolate):
    """For indices 2, 2.5 and 3.2 and the atmosphere, summed over `sin_dec`."""
    rate = fluxes(response, atmosphere, sin_dec, [2, 2.5, 3.2]) * response.area.at(sin_dec)
    weight = np.einsum("sdc,db->sbc", rate, band_weights(response.smearing, sin_dec, interpolate))
    energy_bin = bin_index(response.smearing.log_energy_edges, midpoints(response.log_energy_edges))
    return np.tensordot(weight, cdfs[:, energy_bin]) / weight.sum(axis=(1, 2))[:, None]


def spectrum_differences(responses, atmospheres, cdfs, interpolate):
    """The greatest difference in the distribution function, as [real band, spectrum]."""
    edges = np.sin(responses[1].smearing.dec_edges)
    differences = []
    for sin_dec in midpoints(np.linspace(edges[:-1], edges[1:], 11, axis=1)):
        ours, real = (
            spectrum_cdfs(*own, sin_dec, interpolate)
            for own in zip(responses, atmospheres, cdfs, strict=True)
        )
        differences.append(abs(ours - real).max(axis=1))
    return np.array(differences)


def block_differences(responses, cdfs):
    """The greatest difference in the distribution function, as [real band, energy bin]."""
    centres = midpoints(np.sin(responses[1].smearing.dec_edges))
    ours = np.tensordot(band_weights(responses[0].smearing, centres, True), cdfs[0], 1)
    return abs(ours - cdfs[1]).max(axis=2)


def block_noise(real_cdfs):
    """The same between each inner band and its neighbours' mean, scaled to one block's noise."""
    return abs(np.diff(real_cdfs, 2, axis=0)).max(axis=2) / np.sqrt(6)


@pytest.fixture(scope="module")
def rebinned(responses, distributions):
    return in_real_bins(responses, distributions[ENERGY][0])


def in_real_bins(responses, our_cdfs):
    """The built-in area and Ê, with Ê in the real table's bands and bins."""
    ours, real = responses[0], responses[1].smearing
    weights = band_weights(ours.smearing, midpoints(np.sin(real.dec_edges)), True)
    cdfs, probability = np.tensordot(weights, our_cdfs, 1), real.probability.copy()
    for block in np.ndindex(real.block.shape):
        rows = real.rows(*block)
        ends = real.lower[rows, ENERGY], real.upper[rows, ENERGY]
        below, above = np.interp(ends, GRIDS[ENERGY], cdfs[block])
        group = np.unique(ends[0], return_inverse=True)[1]
        probability[rows] *= (above - below + 1e-9) / np.bincount(group, probability[rows])[group]
        probability[rows] /= probability[rows].sum()
    smearing = replace(real, probability=probability)
    return build_response(ours.area_table, smearing, ours.log_energy_edges)


def count_ratios(responses, atmospheres, sin_dec, log_energy_min):
    ours, real = (
        counts(response, atmosphere, sin_dec, INDICES, log_energy_min, interpolate=True)
        for response, atmosphere in zip(responses, atmospheres, strict=True)
    )
    return ours / real


def test_ten_unbroken_years_over_the_whole_sky():
    (season,) = builtin.builtin_detector().seasons
    assert (season.name, season.uptime.start.size) == ("IC86_II", 1)
    assert season.livetime == pytest.approx(10 * SECONDS_PER_YEAR)
    area = season.response.area.at(np.linspace(-1, 1, 101))
    assert area[:, midpoints(season.response.log_energy_edges) < 8.8].min() > 0
    assert season.response.smearing.upper[:, OFFSET].max() == pytest.approx(np.pi)


def test_the_model_is_small_and_gives_credit():
    assert builtin.MODEL_FILE.stat().st_size < 25_000
    assert "doi:10.7910/DVN/MMIIZA" in read_model(builtin.MODEL_FILE)["credit"]


@pytest.mark.parametrize(
    ("log_energy_min", "spectra"),
    [
        (0, slice(None)),
        (np.log10(300), slice(None)),
        (3, np.flatnonzero(INDICES <= 3)),
        pytest.param(3, INDICES.size - 1, marks=COARSE_BINS, id="index 3.5"),
        pytest.param(3, INDICES.size, marks=COARSE_BINS, id="atmosphere"),
    ],
)
def test_counts_at_every_northern_declination(responses, atmospheres, log_energy_min, spectra):
    ratios = count_ratios(responses, atmospheres, NORTH, log_energy_min)
    np.testing.assert_allclose(ratios[spectra], 1, atol=0.03)


def test_counts_above_1_tev_in_the_real_bins(responses, atmospheres, rebinned):
    ratios = count_ratios([rebinned, responses[1]], atmospheres, NORTH, 3)
    np.testing.assert_allclose(ratios, 1, atol=0.03)


def test_hard_sources_in_the_south(responses, atmospheres):
    ratios = count_ratios(responses, atmospheres, np.sin(np.radians(np.linspace(-90, -5, 851))), 0)
    np.testing.assert_allclose(ratios[np.flatnonzero(INDICES <= 2.5)], 1, atol=0.05)


@pytest.mark.parametrize(
    ("axis", "spectra"),
    [
        (ENERGY, [0, 1]),
        pytest.param(ENERGY, [2, 3], marks=COARSE_BINS, id="energy of soft spectra"),
        *((axis, slice(None)) for axis in (OFFSET, ANG_ERR, RATIO)),
    ],
)
def test_distributions_in_every_northern_band(responses, atmospheres, distributions, axis, spectra):
    differences = spectrum_differences(responses, atmospheres, distributions[axis], True)
    assert differences[FIRST_NORTHERN:, spectra].max() < 0.03


def test_distributions_of_reco_energy_in_the_real_bins(
    responses, atmospheres, distributions, rebinned
):
    cdfs = block_cdfs(rebinned.smearing, ENERGY), distributions[ENERGY][1]
    differences = spectrum_differences([rebinned, responses[1]], atmospheres, cdfs, False)
    assert differences[FIRST_NORTHERN:].max() < 0.03


@pytest.mark.parametrize("axis", GRIDS)
def test_single_blocks_differ_by_little_more_than_their_noise(responses, distributions, axis):
    differences = block_differences(responses, distributions[axis])[FIRST_NORTHERN:]
    noise = block_noise(distributions[axis][1][FIRST_NORTHERN:])
    assert np.median(differences) < 0.03
    assert np.mean(differences**2) < np.mean(noise**2) + 0.02**2


def joint_differences(responses, band, index):
    """Of the joint distribution function and the rank correlations, for a power law."""
    rng, cdfs, correlations = np.random.default_rng(band), [], []
    sin_dec = midpoints(np.sin(responses[1].smearing.dec_edges))[[band]]
    cuts = [np.r_[0, GRIDS[axis][::5], 20] for axis in (ENERGY, OFFSET, ANG_ERR)]
    for response, interpolate in zip(responses, (True, False), strict=True):
        edges, smearing = response.log_energy_edges, response.smearing
        rate = PowerLaw(1e2, 1e9).cell_fractions(edges, index) * response.area.at(sin_dec)[0]
        bands = rng.choice(
            smearing.n_bands, DRAWS, p=band_weights(smearing, sin_dec, interpolate)[0]
        )
        events = smearing.draw(rng, bands, rng.choice(midpoints(edges), DRAWS, p=rate / rate.sum()))
        cdfs.append(np.histogramdd(events.T, cuts)[0].cumsum(0).cumsum(1).cumsum(2) / DRAWS)
        correlations.append(spearmanr(events.T).statistic)
    return abs(cdfs[0] - cdfs[1]).max(), abs(correlations[0] - correlations[1]).max()


@pytest.mark.parametrize("band", [16, pytest.param(17, marks=NOISY_BAND), *range(18, 30)])
def test_joint_distribution(responses, band):
    cdf, correlation = joint_differences(responses, band, index=2.0)
    assert cdf < 0.03
    assert correlation < 0.05


def test_script_reproduces_the_shipped_model(
    real_release, test_data, distributions, tmp_path, monkeypatch
):
    """The smearing is compared by its distributions.

    Sparse blocks hardly constrain their coefficients, so those depend on the processor's rounding.
    """
    shipped = {builtin: "log10_area", builtin_atmosphere: "log10_flux"}
    splines = {module: read_model(module.MODEL_FILE)[key] for module, key in shipped.items()}
    for module in shipped:
        monkeypatch.setattr(module, "MODEL_FILE", tmp_path / module.MODEL_FILE.name)
    monkeypatch.setattr(
        sys, "argv", ["", str(real_release), str(test_data / "mceq_h4a_sibyll23c.nc")]
    )
    runpy.run_path(str(PROJECT / "scripts/fit_builtin.py"), run_name="__main__")
    for module, key in shipped.items():
        model = read_model(module.MODEL_FILE)
        assert model["credit"].startswith("Fitted to")
        np.testing.assert_allclose(
            model[key].coefficients, splines[module].coefficients, atol=0.002
        )
    smearing = builtin.builtin_detector.__wrapped__().seasons[0].response.smearing
    for axis, (cdfs, _) in distributions.items():
        by_block = abs(block_cdfs(smearing, axis) - cdfs).max(axis=2)
        assert np.median(by_block) < 0.001
        assert by_block.mean() < 0.003
