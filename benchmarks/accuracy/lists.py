"""Whether a joint fit's p-value is uniform on empty lists. Needs NUCALIB_TEST_DATA.

Each list is of random positions in the real events, with the 14-year release's smearing tables.
"""

from typing import get_args

import numpy as np
from scipy.stats import kstest

from benchmarks._measure import row, timed
from benchmarks._real_skies import random_rank, real_data
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.bayes.model import Pooling
from nucalib.simulate import stream
from nucalib.sky import Source

LISTS, SOURCES, SCRAMBLES = 200, 40, 19


def p_value(data: Analysis, pooling: Pooling, number: int) -> float:
    rng = stream(0, "lists", pooling, number)
    places = zip(
        rng.uniform(0, 2 * np.pi, SOURCES), np.arcsin(rng.uniform(-1, 1, SOURCES)), strict=True
    )
    factor = bayes_factor(data.only([Source(str(k), *at) for k, at in enumerate(places)], pooling))
    return random_rank(rng, factor.observed(), factor.test(number).run(SCRAMBLES))


def p_values(data: Analysis, pooling: Pooling) -> np.ndarray:
    return np.array([p_value(data, pooling, number) for number in range(LISTS)])


def run() -> list[dict]:
    data, rows = real_data(), []
    for pooling in get_args(Pooling.__value__):
        p, seconds = timed(p_values, data, pooling)
        uniform = kstest(p, "uniform").pvalue
        found = f"uniform p (KS p {uniform:.2g}; {np.sum(p < 0.05)} of {p.size} below 0.05)"
        rows.append(row(f"empty_lists_{pooling}", seconds, found, uniform > 0.01))
        print(rows[-1], flush=True)
    return rows
