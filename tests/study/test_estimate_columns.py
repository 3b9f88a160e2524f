"""The study checks the intervals and limits that `nucalib fit` prints."""

import pytest

from nucalib.bayes import fit
from nucalib.bayes.limits import upper_limits
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.summary import source_summary
from nucalib.config import load_config
from nucalib.study.methods.bayes import bayes_method
from nucalib.study.methods.quadrature import quadrature_method
from nucalib.study.observatory import configured_observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import scenario_skies


@pytest.mark.parametrize("intervals", ["stated", "flat"])
def test_a_replicates_columns_are_the_summarys(intervals):
    priors = {"intervals": intervals, "index": {"distribution": "uniform"}}
    config = load_config(livetime="2 yr", priors=priors)
    scenario = Scenario("injected", 20.0, 0.04, 6.0, 2.5)
    skies = scenario_skies(config, configured_observatory(config), scenario)
    replicate, rng = skies.replicate(0), skies.rng(0, "bayes")
    result = fit(skies.model, replicate.events, rng)
    if intervals == "flat":
        result = fit(skies.analysis.interval_model, replicate.events, rng, odds=False)
    summary, limit = source_summary(result).iloc[0], upper_limits(result, indices=[2.5]).iloc[0]
    sampled, integrated = (
        method(compiled_program())(replicate) for method in (bayes_method, quadrature_method)
    )
    for column in ("n_median", "n_lo", "n_hi", "gamma_lo", "gamma_hi"):
        assert sampled[column] == summary[column]
        assert integrated[column] == pytest.approx(summary[column], rel=0.15, abs=0.3)
    for columns in (sampled, integrated):
        assert columns["upper_limit_flux_1tev"] / limit["flux_1tev"] == pytest.approx(1, abs=0.01)
