import numpy as np
from scipy.stats import kstest

from nucalib.simulate.scramble import scramble_keys, scrambled_ra


def test_it_is_splitmix64():
    """The generator's first outputs from a state of 0."""
    expected = np.array([0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]) / 2**64
    assert np.allclose(scrambled_ra(np.uint64(0), np.arange(3)), 2 * np.pi * expected.astype(float))


def test_right_ascensions_are_uniform_and_independent():
    ra = np.array([scrambled_ra(key, np.arange(300)) for key in scramble_keys(0, 300)]) / (
        2 * np.pi
    )
    for values in (ra, np.diff(ra, axis=0) % 1, np.diff(ra, axis=1) % 1):
        assert kstest(values.ravel(), "uniform").pvalue > 0.001


def test_a_part_of_a_scramble_is_the_same_sky():
    keys, rows = scramble_keys(0, 5), np.array([7, 2, 900])
    assert (keys == scramble_keys(0, 50)[:5]).all()
    assert (scrambled_ra(keys[0], rows) == scrambled_ra(keys[0], np.arange(1000))[rows]).all()
