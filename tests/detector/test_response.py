"""Interpolation and smoothing of tables whose truth is known."""

import numpy as np
import pytest
from scipy.stats import chisquare, norm

from nucalib.arrays import midpoints
from nucalib.detector.area import AreaTable
from nucalib.detector.categorical import Categorical
from nucalib.detector.energy_resolution import (
    RECO_EDGES,
    RECO_STEP,
    reco_bin,
    smooth_energy_density,
)
from nucalib.detector.smearing import smearing_from_boxes

SKY = np.radians([-90, 90])


def smearing(true_edges, histograms):
    """One band with a (counts, edges of log Ê) histogram for each bin of true energy."""
    boxes = [
        (block, edges[i], edges[i + 1], counts[i])
        for block, (counts, edges) in enumerate(histograms)
        for i in np.flatnonzero(counts)
    ]
    block, *ends, weight = np.transpose(boxes)
    lower, upper = (np.float32([end, end * 0 + 0.01, end * 0 + 0.01]).T for end in ends)
    return smearing_from_boxes(true_edges, SKY, block.astype(int), lower, upper, weight)


def below(density):
    return np.append(0, np.cumsum(density) * RECO_STEP)


def test_area_is_a_power_law_between_centres_and_linear_in_sine():
    edges = np.linspace(2, 4, 5)
    area = np.outer([1, 3], 10 ** (2 * midpoints(edges)))
    area[0, 0] = 0
    table = AreaTable(edges, np.radians([-90, 0, 90]), area)
    smooth = table.interpolated(np.array([1.9, 2.3, 3.1, 3.9, 4.1]))
    np.testing.assert_allclose(smooth.at(-0.9), [0, 0, 10**6.2, 10**7.5, 0])
    np.testing.assert_allclose(smooth.at(np.array([0, 0.25, 1]))[:, 2] / 10**6.2, [2, 2.5, 3])


def test_smoothing_recovers_a_moving_gaussian_between_blocks():
    true_edges = np.linspace(3, 6, 7)
    edges = [np.linspace(-1.5, 1.5, 21) + 0.7 * centre for centre in midpoints(true_edges)]
    histograms = [(np.diff(norm.cdf(e, e.mean(), 0.3)), e) for e in edges]
    log_energy = np.linspace(3.25, 5.75, 11)
    density = smooth_energy_density(smearing(true_edges, histograms), log_energy)[0]
    exact = norm.cdf(RECO_EDGES, 0.7 * log_energy[:, None], 0.3)
    error = np.array([below(column) for column in density.T]) - exact
    assert abs(error[::2]).max() < 0.003
    # Between blocks 1.2 σ apart, a spline of the logarithm errs by 0.02; the nearer block by 0.23.
    assert abs(error).max() < 0.03


@pytest.mark.parametrize("events", [1, 5, 40, 1000])
def test_sparse_table_gives_a_positive_smooth_density_like_its_histogram(events):
    rng, true_edges = np.random.default_rng(events), np.linspace(2, 9, 15)
    centres = midpoints(true_edges)
    samples = [2 + 0.5 * centre + 0.2 * rng.standard_t(4, events) for centre in centres]
    histograms = [np.histogram(sample, 20) for sample in samples]
    table = smearing(true_edges, histograms)

    density = smooth_energy_density(table, np.linspace(2.05, 8.95, 70))[0]
    assert density.min() > 0
    np.testing.assert_allclose(density.sum(axis=0) * RECO_STEP, 1)
    if events >= 40:
        assert abs(np.diff(np.log(density), axis=0)).max() < 2

    for column, (counts, edges) in zip(
        smooth_energy_density(table, centres)[0].T, histograms, strict=True
    ):
        mean = column @ midpoints(RECO_EDGES) * RECO_STEP
        error = 0.03 + 0.3 / events
        assert mean == pytest.approx(counts @ midpoints(edges) / events, abs=error)
        if events >= 40:
            smooth = np.interp(edges, RECO_EDGES, below(column))[1:]
            # Smoothing moves less than the histogram's own standard error at its median.
            assert abs(smooth - counts.cumsum() / events).max() < 0.5 / np.sqrt(events)


def test_bridging_a_gap_adds_no_probability_to_the_tail():
    counts, edges = np.array([300, 500, 190, 9, *[0] * 15, 1]), np.linspace(3, 7, 21)
    table = smearing(np.array([3.0, 4.0]), [(counts, edges)])
    density = smooth_energy_density(table, np.array([3.5]))[0, :, 0]
    assert 0.0007 < 1 - np.interp(4.2, RECO_EDGES, below(density)) < 0.001
    flank = np.diff(np.log10(density[reco_bin(7.1) :])) / RECO_STEP
    np.testing.assert_allclose(flank, -15)


def test_rounded_energies_fall_evenly_into_bins():
    assert np.bincount(reco_bin(np.arange(1000) / 100)).tolist() == [2] * 500
    assert reco_bin(np.array([-1.0, 11.0])).tolist() == [0, 499]


def test_categorical_draws_each_row_and_never_an_empty_outcome():
    weights = np.array([[0, 1, 3, 0], [5, 0, 0, 5], [1e-30, 0, 2e-30, 1e-30]])
    rows = np.tile([2, 0, 1], 5000)
    drawn = Categorical.from_rows(weights).draw(np.random.default_rng(0), rows)
    for row, weight in enumerate(weights):
        counts = np.bincount(drawn[rows == row], minlength=4)
        assert not counts[weight == 0].any()
        assert chisquare(counts[weight > 0], 5000 * weight[weight > 0] / weight.sum()).pvalue > 1e-4
