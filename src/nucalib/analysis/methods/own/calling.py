"""What a user's method is given, and what it may return."""

import math
import random
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.own.loading import OwnMethod
from nucalib.arrays import FloatArray
from nucalib.detector import Events
from nucalib.errors import InputError


def event_table(events: Events, analysis: Analysis) -> pd.DataFrame:
    """Return events with angles in degrees, in order of time, so as to hide their origin."""
    events = events[np.lexsort((events.ra, events.mjd))]
    return pd.DataFrame(
        {
            "ra_deg": np.degrees(events.ra),
            "dec_deg": np.degrees(events.dec),
            "ang_err_deg": np.degrees(events.ang_err),
            "log_energy_reco": events.log_energy_reco,
            "mjd": events.mjd,
            "season": events.season,
            "offset_deg": np.degrees(analysis.selection.region.nearest(events.ra, events.dec)[1]),
        }
    )


def call_method(
    method: OwnMethod, events: Events, analysis: Analysis, seed: int, sky: str
) -> dict[str, FloatArray]:
    """Return a method's results, each a number or posterior draws, with `statistic` among them.

    `seed` starts Python's and NumPy's global generators. An error names the `sky` and the seed.
    """
    table = event_table(events, analysis)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    with method.folder.running(f"The method {method.name} failed on {sky}"):
        found = method.function(table, analysis)
        found = found if isinstance(found, Mapping | pd.Series) else {"statistic": found}
        results = {key: _numbers(key, value) for key, value in dict(found).items()}
        if "statistic" not in results:
            raise InputError(f"it returned {', '.join(results) or 'nothing'}, but no statistic.")
        if results["statistic"].size != 1 or math.isnan(results["statistic"].item()):
            shown = "NaN" if results["statistic"].size == 1 else "not one number"
            raise InputError(f"its statistic is {shown}; return a number for every sky.")
    return results


def _numbers(key: Any, value: Any) -> FloatArray:
    if not (isinstance(key, str) and key.isidentifier()) or key.endswith("_statistic"):
        raise InputError(f"it returned {key!r}; use a plain name that doesn't end in _statistic.")
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf" or not numbers.size:
        raise InputError(f"its {key} is {str(value)[:40]!r}; return a number, or draws.")
    return numbers.astype(float).ravel()
