import numpy as np
import pytest

from nucalib.bayes.summary import estimate


def test_a_faint_sources_interval_spans_that_of_its_profile_likelihood():
    """The likelihood is normal(2.5, 0.3) in γ times exp(−n̄ / w), where w grows as exp(3γ)."""
    rng = np.random.default_rng(0)
    gamma = rng.normal(2.5 + 3 * 0.3**2, 0.3, 200_000)
    found = estimate(gamma, counts=rng.exponential(np.exp(3 * gamma)))
    assert found["lo"] == pytest.approx(2.5 - 1.645 * 0.3, abs=0.05)
    assert found["hi"] == pytest.approx(2.77 + 1.645 * 0.3, abs=0.03)
    assert found["median"] == pytest.approx(2.77, abs=0.01)
