import pytest

from nucalib.config import load_config
from nucalib.tracks.arrays import module_positions
from nucalib.tracks.reconstruct import Reconstructor
from nucalib.tracks.simulate import TrackSimulator


@pytest.fixture(scope="session")
def settings():
    return load_config().tracks


@pytest.fixture(scope="session")
def ice(settings):
    return Reconstructor(settings, "ice")


@pytest.fixture(scope="session")
def water(settings):
    return Reconstructor(settings, "water")


@pytest.fixture(scope="session")
def icecube(ice):
    return TrackSimulator(module_positions("icecube"), ice.medium, ice.prior, 8)
