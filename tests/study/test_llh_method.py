import numpy as np
import pandas as pd
import pytest

from nucalib.config import load_config
from nucalib.sky.catalogue import PAPER_SOURCES
from nucalib.stages.llh.sensitivity import source_strengths
from nucalib.study.batches import run_batch
from nucalib.study.methods.llh import llh_method
from nucalib.study.observatory import configured_observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import scenario_skies
from nucalib.study.tables.comparison import (
    method_bias_table,
    method_coverage_table,
    power_difference_table,
)


@pytest.fixture(scope="module")
def config():
    return load_config()


def test_a_matched_source_is_recovered_and_covered(config):
    skies = scenario_skies(
        config, configured_observatory(config), Scenario("injected", 45, 0.04, 60, 2.3)
    )
    fits = run_batch(skies, {"llh": llh_method()}, range(300))
    for name, truth in (("n", 60), ("gamma", 2.3)):
        values, holds = fits[f"llh_{name}"], fits[f"llh_{name}_drop"] <= 2.7055
        assert values.mean() == pytest.approx(truth, abs=4 * values.sem())
        assert holds.mean() == pytest.approx(0.9, abs=0.055)
        between = (fits[f"llh_{name}_lo"] <= truth) & (truth <= fits[f"llh_{name}_hi"])
        assert (holds != between).sum() <= 1


def test_source_strengths_follow_the_paper(config):
    table = source_strengths(config, configured_observatory(config), PAPER_SOURCES)
    assert table["events"][0] == pytest.approx(14.85, rel=0.15)
    # By hand: L / (4π D²) with D = 176.5 Mpc, over ∫ E (E / TeV)^−2.05 dE from 96 GeV to 96 PeV.
    energy_flux = 5.8e43 * 624.15 / (4 * np.pi * (176.5 * 3.0857e24) ** 2)
    integral = 1e6 * (0.09615**-0.05 - 96150**-0.05) / 0.05
    assert table["flux_1tev"][0] / (energy_flux / integral) == pytest.approx(1, abs=0.01)


def test_comparison_tables_by_hand():
    place = {
        "flat_converged": True,
        "llh_converged": True,
        "dec_deg": 5.0,
        "redshift": 0.1,
        "simulator": "matched",
        "gamma_injected": 2,
    }
    background = {"scenario": "none", "kind": "background", "n_injected": 0.0}
    background |= {"flat_statistic": np.arange(9.0), "llh_statistic": np.arange(9.0) * 2}
    injected = {
        **{"scenario": "four", "kind": "injected", "n_injected": 4.0, "true_n": 4, "true_gamma": 2},
        **{"flat_statistic": [9, 9, 9, 0], "llh_statistic": [17, 9, 9, 0]},
        **{"flat_n_median": [3, 3, 3, 3], "llh_n": [8, 6, 6, 0]},
        **{"flat_gamma_median": 2, "llh_gamma": [2, 2.5, 3, 4]},
        **{"llh_n_drop": [0, 2.6, 2.8, 2.8]},
        **{f"flat_n_covered_{level}": [1, 1, 1, 0] for level in (50, 68, 90, 95)},
        **{f"flat_gamma_covered_{level}": 1 for level in (50, 68, 90, 95)},
        "llh_gamma_drop": 0.0,
        **{"bayes_n_median": 99, "bayes_gamma_median": 99},  # its prior knows more: not compared
    }
    fits = pd.concat([pd.DataFrame(place | background), pd.DataFrame(place | injected)])
    (power,) = power_difference_table(fits, [0.1, 0.01], seed=0).itertuples()
    assert (power.power_bayes, power.power_llh, power.only_bayes) == (0.75, 0.25, 2)
    assert method_bias_table(fits)["bias"].tolist() == [-1, 0, 1, 0.5]
    coverage = method_coverage_table(fits).query("parameter == 'n' and level == 0.9")
    assert coverage["coverage"].tolist() == [0.75, 0.5]
