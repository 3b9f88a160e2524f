"""The two densities of reconstructed events that every method can assume.

Both split a source's rate at an event into Σ_k weight[event, k] × table[spectrum, row[event], k].
The weights and rows come from `source_terms`, and the table from `spectrum_table`.
"""

from functools import lru_cache
from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.likelihood.rayleigh import RayleighLikelihood
from nucalib.detector.likelihood.table import TableLikelihood
from nucalib.detector.seasons import Detector

type LikelihoodName = Literal["table", "rayleigh"]
type Likelihood = TableLikelihood | RayleighLikelihood


@lru_cache(maxsize=4)
def likelihood_of(detector: Detector, name: LikelihoodName) -> Likelihood:
    """Return the likelihood of that name for a detector's events."""
    return TableLikelihood(detector) if name == "table" else RayleighLikelihood(detector)


@njit(cache=True, fastmath={"reassoc", "contract"})
def summed_terms(row: IntArray, weight: FloatArray, table: NDArray[np.floating]) -> FloatArray:
    """Return the rates as [event, spectrum], from a table laid out as [row, k, spectrum]."""
    rates = np.zeros((row.size, table.shape[2]))
    for i in range(row.size):
        own, total = table[row[i]], rates[i]
        for k in range(weight.shape[1]):
            for spectrum in range(total.size):
                total[spectrum] += weight[i, k] * own[k, spectrum]
    return rates
