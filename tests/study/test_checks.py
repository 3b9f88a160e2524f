"""The checks of the calibration, and that they can fail."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from nucalib.bayes import fit
from nucalib.bayes.conditions import fit_conditions
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.calibration.importance import WeightedTail
from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.study.batches import run_batch
from nucalib.study.methods import quadrature as quadrature_method
from nucalib.study.methods.choice import study_methods
from nucalib.study.observatory import configured_observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import scenario_skies
from nucalib.study.stored_calibration import Calibration, NullTrials
from nucalib.study.tables.ranks import gather_ranks, rank_table

FAULTS = {
    "wrong_prior": {"priors": {"index": {"centre": 2.4, "width": 0.1}}},
    "wrong_exposure": {"exposure_factor": 1.2},
    "wrong_angular_width": {"ang_err_factor": 0.6},
}
SMALL = {
    "simulator": "matched",
    "likelihood": "rayleigh",
    "livetime": "3 yr",
    "selection": {"radius": "2 deg"},
    "wrong_models": {"variants": [{"name": name} | f for name, f in FAULTS.items()]},
    "tail": {"events": [2, 5, 9]},
}
BACKGROUND = Scenario("background", 5.5, 0.04, 0.0, variant="reference", engine="quadrature")


def skies_of(scenario, **settings):
    config = load_config(**SMALL | settings)
    return scenario_skies(config, configured_observatory(config), scenario)


def rows(scenario, count, **settings):
    skies = skies_of(scenario, **settings)
    return run_batch(skies, study_methods(skies, compiled_program()), range(count))


def verdicts(variant, **settings):
    scenario = Scenario("prior", 5.5, 0.04, max_excess_events=2000, variant=variant)
    bright = {"luminosity": {"centre": "2e45 erg/s", "width": 1}}
    table = rank_table(gather_ranks([rows(scenario, 60, priors=bright, **settings)]))
    return table.set_index("quantity")["passed"]


def test_the_correct_model_passes_the_rank_check():
    passed = verdicts("reference")
    assert "log_likelihood" in passed
    assert passed.all()


def test_the_model_with_systematic_errors_passes_it():
    passed = verdicts("matched", likelihood="table")
    assert {"atmospheric_tilt", "energy_scale", "angular_scale"} <= set(passed.index)
    assert passed.all()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_it(fault):
    assert not verdicts(fault).all()


@pytest.fixture(scope="module")
def weighted():
    return rows(replace(BACKGROUND, kind="mixture", n_injected=None), 800)


def test_weighted_skies_give_the_plain_background_rate(weighted):
    tail = WeightedTail.of(*weighted[["bayes_statistic", "log_weight"]].to_numpy().T)
    plain = rows(BACKGROUND, 2500)["bayes_statistic"]
    for rate in (0.05, 0.01):
        threshold = tail.threshold(rate)
        found, counted = tail.rate(threshold), stats.binomtest(int((plain > threshold).sum()), 2500)
        low, high = counted.proportion_ci()
        assert found.lo < high
        assert low < found.hi
    assert np.exp(weighted["log_weight"]).mean() == pytest.approx(1, abs=0.25)


def test_doubling_the_nodes_changes_little():
    skies = skies_of(replace(BACKGROUND, kind="mixture", n_injected=None))
    for number in range(30):
        mixture = skies.replicate(number).mixture
        coarse, fine = (fit_by_quadrature(skies.model, mixture, n).log_odds for n in (1, 2))
        assert coarse == pytest.approx(fine, abs=0.02)


def test_a_study_stops_if_quadrature_and_stan_disagree(monkeypatch):
    def without_events(model, mixture):
        return fit_by_quadrature(model, mixture.subset(np.arange(mixture.n_events // 2)))

    monkeypatch.setattr(quadrature_method, "fit_by_quadrature", without_events)
    with pytest.raises(InputError, match="Quadrature and Stan disagree"):
        rows(replace(BACKGROUND, kind="injected", n_injected=30.0, index=2.0), 1)


def test_a_stored_calibration_serves_its_own_settings_alone(weighted, tmp_path):
    def fitted(scenario=BACKGROUND, **settings):
        skies = skies_of(replace(scenario, kind="injected", n_injected=4.0, index=2.0), **settings)
        return fit(skies.model, skies.replicate(0).events, np.random.default_rng(0))

    result, trials = fitted(), weighted[["bayes_statistic", "log_weight"]].to_numpy().T
    stored = Calibration([NullTrials("here", fit_conditions(result.model), *trials)])
    stored.write(tmp_path / "calibration.nc", {"seed": 0})
    calibration = Calibration.read(tmp_path / "calibration.nc")
    found = calibration.significance(result)
    assert found.p_value == pytest.approx(
        np.mean((trials[0] > result.log_odds) * np.exp(trials[1]))
    )
    assert found.sigma == pytest.approx(stats.norm.isf(found.p_value))
    others = {
        "declination": fitted(replace(BACKGROUND, dec_deg=6.0)),
        "redshift": fitted(replace(BACKGROUND, redshift=0.05)),
        "exposure": fitted(livetime="4 yr"),
        "cut on energy": fitted(selection={"radius": "2 deg", "min_energy_reco": "1 TeV"}),
        "priors": fitted(priors={"index": {"width": 0.3}}),
    }
    for cause, other in others.items():
        with pytest.raises(InputError, match=cause):
            calibration.significance(other)


def test_the_table_likelihood_expects_what_the_detector_simulator_gives():
    bright = Scenario("injected", 5.5, 0.04, 20_000.0, 2.5)
    skies = skies_of(bright, simulator="detector", likelihood="table")
    assert (skies.replicate(0).events.component == 0).sum() == pytest.approx(20_000, rel=0.03)
    draws = fit_by_quadrature(skies.model, skies.replicate(0).mixture).draws(skies.rng(0, ""), 500)
    assert draws[:, 1].mean() == pytest.approx(2.5, abs=0.03)
