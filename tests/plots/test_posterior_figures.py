"""Densities against formulas, and the figures of a fit whose truth is unknown."""

import io

import numpy as np
import pytest
from scipy import stats

from nucalib.bayes import fit
from nucalib.bayes.posterior import posterior_tree
from nucalib.config import load_config
from nucalib.detector import Events
from nucalib.plots.posterior.density import density, enclosing_heights, shade_regions
from nucalib.plots.posterior.events import associations_figure, predictive_figure
from nucalib.plots.posterior.parameters import corner
from nucalib.plots.style import new_figure
from nucalib.sky import Source
from nucalib.sky.catalogue import Entry
from nucalib.study.joint.models import joint_analysis
from nucalib.study.observatory import configured_observatory


@pytest.mark.parametrize(
    ("distribution", "limits"), [(stats.norm(2, 0.3), (0.5, 3.5)), (stats.gamma(6), (0, 25))]
)
def test_a_density_follows_its_formula(distribution, limits):
    x, y = density(distribution.rvs(50_000, random_state=1), limits)
    np.testing.assert_allclose(y, distribution.pdf(x), atol=0.05 * y.max())


def test_a_peak_at_zero_keeps_its_mass():
    count = stats.lognorm(3, scale=0.3)
    x, y = density(count.rvs(50_000, random_state=2), (0, 20))
    assert np.sum(y[x < 1]) * (x[1] - x[0]) == pytest.approx(count.cdf(1), abs=0.03)


def test_the_densest_cells_are_taken_first():
    masses = np.array([[0.1, 0.4], [0.3, 0.2]])
    assert enclosing_heights(masses, [0.35, 0.65, 0.95]).tolist() == [0.4, 0.3, 0.1]


def test_a_region_of_a_normal_is_the_circle_of_its_level():
    axes, (x, y) = new_figure().add_subplot(), np.random.default_rng(3).normal(size=(2, 200_000))
    shade_regions(axes, x, y, ((-5, 5), (-5, 5)), [0.9], "k", 1)
    radius = np.hypot(*axes.collections[0].get_paths()[0].vertices.T)
    np.testing.assert_allclose(radius, np.sqrt(stats.chi2.ppf(0.9, 2)), rtol=0.04)


@pytest.mark.parametrize("n_events", [0, 1])
def test_figures_need_no_truth_and_keep_a_name_as_text(n_events):
    config = load_config(selection={"radius": "1 deg"}, livetime="0.05 yr")
    entries = [Entry(Source(r"_$\broken{$", 1.0, 0.3, 0.1)), Entry(Source("far", 3.0, 0.3, 0.1))]
    model = joint_analysis(config, configured_observatory(config), entries, "independent").model
    north_east = (0, 58000.0, 4.5, 0.01, 1.0 + 0.005 / np.cos(0.3), 0.3 + 0.01)
    events, rng = Events(*(np.full(n_events, x) for x in north_east)), np.random.default_rng(4)
    tree = posterior_tree(fit(model, events, rng), rng)
    region = associations_figure(tree)
    for figure in (region, corner(tree), corner(tree, 1, strength="n"), predictive_figure(tree)):
        figure.savefig(io.BytesIO(), dpi=30)
    expected = np.degrees([[0.005, 0.01]])[:n_events]
    np.testing.assert_allclose(region.axes[0].collections[0].get_offsets(), expected, rtol=0.01)
    assert region.axes[0].xaxis_inverted()
