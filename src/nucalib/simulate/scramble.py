"""Background skies made from real events, by drawing every right ascension anew.

An event's new right ascension depends only on the scramble's key and the event's row. So each
source can work out just the events near it, and all sources still see one and the same sky.
"""

from dataclasses import replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Events
from nucalib.simulate.seeds import stream


def scramble_keys(seed: int, count: int, purpose: str = "background") -> NDArray[np.uint64]:
    """A key for each scramble. Asking for more leaves the first ones as they were."""
    return stream(seed, "scramble", purpose).integers(2**64, size=count, dtype=np.uint64)


@njit(cache=True)
def scrambled_ra(key: np.uint64, rows: IntArray) -> FloatArray:
    """Right ascensions of these rows: the outputs of Steele, Lea and Flood's SplitMix64."""
    ra = np.empty(rows.size)
    for i in range(rows.size):
        bits = key + np.uint64(rows[i] + 1) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        ra[i] = np.int64(bits >> np.uint64(11)) * (2 * np.pi / 2**53)
    return ra


def scrambled[T: Events](events: T, key: np.uint64) -> T:
    """The whole scrambled sky."""
    return replace(events, ra=scrambled_ra(key, np.arange(len(events))))
