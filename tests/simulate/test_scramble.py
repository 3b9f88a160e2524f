import erfa
import numpy as np
from scipy.stats import kstest

from nucalib.detector import Events, read_detector
from nucalib.release_layout import find_tables
from nucalib.simulate.scramble import scramble_keys, scrambled_in_time, scrambled_ra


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


def test_scrambles_in_time_keep_the_real_events_azimuth(release):
    """The release lists each azimuth, and at the pole it fixes right ascension − sidereal time."""
    with find_tables(release)["events"]["IC40"].open() as file:
        mjd, _, _, ra, dec, azimuth, _ = np.loadtxt(file).T
    detector = read_detector(release).only(["IC40"])
    ones = np.ones(mjd.size)
    events = Events(np.zeros(mjd.size, np.intp), mjd, ones, ones, *np.radians([ra, dec]))
    moved = scrambled_in_time(detector, events, np.uint64(1))
    uptime = detector.seasons[0].uptime
    assert uptime.contains(moved.mjd).all()
    assert abs(np.corrcoef(moved.mjd, mjd)[0, 1]) < 0.02

    def offsets(own):
        sidereal = erfa.era00(2_400_000.5, own.mjd)
        return np.exp(1j * (own.ra + np.radians(azimuth) - sidereal))[abs(dec) < 60]

    for own in (events, moved):
        assert np.degrees(abs(np.angle(offsets(own) / offsets(events).mean()))).max() < 0.2
