"""The detection statistic against brute-force integration and against counted draws."""

import numpy as np
import pytest
from bayes.brute_force import BruteForce
from bayes.cases import FLAT_INDEX, MOST_SIGMAS, THREE_SOURCES, case, named, source_at
from scipy.special import expit, logsumexp

from nucalib.bayes import fitting
from nucalib.bayes.detection import detection_log_odds
from nucalib.bayes.summary import source_summary
from nucalib.detector import read_detector

LOG_UNIFORM = {"distribution": "loguniform", "min": "1e38 erg/s", "max": "1e50 erg/s"}


def luminosity(**settings):
    return {"priors": {"luminosity": settings}}


# A name, the model's settings, and the source's events and index.
UNUSUAL = {
    "no signal": ({}, (0, 2.0)),
    "very bright": ({}, (5000, 2.0)),
    "narrow prior": (luminosity(centre="1e43 erg/s", width=0.05), (5, 2.0)),
    "prior far too faint": (luminosity(centre="1e42 erg/s", width=0.1), (300, 2.0)),
    "prior far too bright": (luminosity(centre="1e46 erg/s", width=0.3), (0, 2.0)),
    "bounded": (luminosity(centre="5e42 erg/s", min="1e42 erg/s", max="1e43 erg/s"), (14, 2.0)),
    "at the upper bound": (luminosity(centre="1e43 erg/s", max="1e44 erg/s"), (500, 2.0)),
    "flat priors": ({"priors": {"luminosity": LOG_UNIFORM} | FLAT_INDEX}, (0, 2.0)),
    "pole": ({"sources": [source_at(90)]}, (8, 2.0)),
    "horizon": ({"sources": [source_at(-5)]}, (4, 2.0)),
    "1 degree": ({"selection": {"radius": "1 deg"}}, (4, 2.0)),
    "15 degrees": ({"selection": {"radius": "15 deg"}, "livetime": "2 yr"}, (3, 2.0)),
    "near": ({"sources": [source_at(redshift=1e-6)]}, (0, 2.0)),
    "far": ({"sources": [source_at(redshift=8)]}, (20, 2.0)),
    "high cut": ({"selection": {"min_energy_reco": "100 TeV"}}, (2, 2.0)),
    "shared": ({"sources": THREE_SOURCES, "pooling": "shared", "livetime": "3 yr"}, (6, 2.0)),
    "partial": ({"sources": THREE_SOURCES, "pooling": "partial", "livetime": "3 yr"}, (6, 2.0)),
}


def assert_right_odds(setup, signal):
    model, result = setup.model, setup.fit(setup.sky(signal))
    assert result.diagnostics.converged, result.diagnostics
    assert np.isfinite(result.log_odds).all()

    source, theta = len(model.sources) - 1, result.theta[-1]
    given_one_draw = detection_log_odds(model, result.mixture, theta[None])[source]
    expected = BruteForce(model, result.mixture, theta, source).log_odds()
    assert given_one_draw == pytest.approx(expected, abs=0.02)

    counted, p = (named(model, result.theta)["n"] >= 1).mean(axis=0), expit(result.log_odds)
    ess = min(result.diagnostics.ess, len(result.theta) / 2)
    assert np.all(abs(counted - p) <= MOST_SIGMAS * np.sqrt(p * (1 - p) / ess) + 1 / ess)


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_settings(name):
    settings, signal = UNUSUAL[name]
    assert_right_odds(case(**settings), signal)


@pytest.mark.parametrize("seasons", [["IC40"], None], ids=["one season", "ten seasons"])
def test_seasons_of_the_release(release, seasons):
    detector = read_detector(release)
    assert_right_odds(
        case(detector=detector if seasons is None else detector.only(seasons)), (4, 2.0)
    )


@pytest.mark.parametrize("count", [3, 30])
def test_the_average_over_the_backgrounds(count):
    setup = case(selection={"radius": "2 deg"})
    result = setup.fit(setup.sky((count, 2.05)))
    given = np.array(
        [
            detection_log_odds(setup.model, result.mixture, theta[None])[0]
            for theta in result.theta[:: len(result.theta) // 200]
        ]
    )
    expected = logsumexp(-np.logaddexp(0, -given)) - logsumexp(-np.logaddexp(0, given))
    error = given.std() / np.sqrt(given.size)
    assert result.log_odds[0] == pytest.approx(expected, abs=MOST_SIGMAS * error)


def test_bounds_that_rule_out_one_event_give_no_detection_and_no_nan():
    setup = case(**luminosity(centre="1e38 erg/s", max="1e39 erg/s"), livetime="1 yr")
    assert expit(setup.fit(setup.sky((5, 2.0))).log_odds[0]) == 0


@pytest.mark.parametrize("error", [0.0, 1.5])
def test_the_basis_is_recorded_and_a_disagreement_flagged(error, monkeypatch):
    """In so small a region a soft source trades events with the atmosphere."""
    soft = {"index": {"distribution": "fixed", "centre": 3.7}}
    setup = case(selection={"radius": "1 deg"}, priors=soft)
    monkeypatch.setattr(fitting, "detection_log_odds", lambda *a: detection_log_odds(*a) + error)
    result = setup.fit(setup.sky((25, 3.7)))
    row = source_summary(result).iloc[0]
    assert row["log_odds_basis"] == "quadrature"
    assert result.other_log_odds - row["log_odds"] == pytest.approx(error, abs=0.3)
    assert row["log_odds_disagree"] == bool(error)
    assert row["converged"] != bool(error)


def test_a_hard_sources_odds_come_from_the_draws():
    setup = case(livetime="2 yr")
    result = setup.fit(setup.sky((6, 2.0)))
    assert (result.log_odds_basis, result.log_odds_disagree) == ("draws", False)
