import numpy as np
import pytest

from nucalib.detector.cleaning import read_clean_events
from nucalib.frequentist import Sample
from nucalib.sky import Source


@pytest.fixture(scope="session")
def sample(release):
    """The real events of IC40 and IC86_I."""
    return Sample.from_data(*read_clean_events(release)[:2])


@pytest.fixture(scope="session")
def rayleigh_sample(release):
    """The same with the likelihood of SkyLLH and of the multi-flare paper."""
    return Sample.from_data(*read_clean_events(release)[:2], "rayleigh")


@pytest.fixture(scope="session")
def txs(sample):
    return sample.search(Source("TXS 0506+056", *np.radians([77.35, 5.7])))


@pytest.fixture(scope="session")
def hot_spot(sample):
    return sample.search(Source("hot spot", *np.radians([59.6, 6.15])))
