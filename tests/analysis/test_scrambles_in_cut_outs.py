"""Small versions of `make bench ARGS=cut_outs`, and rare scrambles against counted ones."""

import numpy as np
import pytest
from scipy.stats import kstest

from benchmarks.accuracy import cut_outs
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.simulate import stream


def test_p_values_are_uniform_out_to_the_edge():
    for _, own in cut_outs.null_p_values(3, 25).groupby("command"):
        assert kstest(own["p_value"], "uniform").pvalue > 1e-3


def test_a_cone_whose_centre_is_cut_away_is_found():
    events = cut_outs.background(stream(0, "segment"), cut_outs.cone(10))
    found = cut_outs.analysed(cut_outs.observatory().detector, events[events.dec > 0.25])[
        0
    ].footprint
    assert np.degrees(found.circle) == pytest.approx([cut_outs.RA, cut_outs.DEC, 10], abs=0.2)


@pytest.mark.parametrize("place", ["centre", "east edge"])
def test_importance_sampling_gives_the_counted_rate(place):
    events = cut_outs.background(stream(0, "tilted cut-out"), cut_outs.cone(3))
    sample, sky = cut_outs.analysed(cut_outs.observatory().detector, events)
    test = SteadySearch(sample.search(cut_outs.source_in(3, place)), sky).test(0)[1]
    rate, basis = test.rare().p_value(np.quantile(test.run(10_000), 0.995))
    assert basis == "importance sampling"
    assert 0.003 < rate < 0.008
