"""A user's own method on a replicate, as columns of its row."""

from collections.abc import Callable

import numpy as np

from nucalib.analysis.methods.own.calling import call_method
from nucalib.analysis.methods.own.loading import OwnMethod
from nucalib.errors import InputError
from nucalib.study.methods.estimate_columns import covered_column, summary_columns
from nucalib.study.replicates import Replicate
from nucalib.study.tables.ranks import RANK_DRAWS, rank_of

_SYNONYMS = {"ns": "n", "index": "gamma"}


def own_method(method: OwnMethod) -> Callable[[Replicate], dict[str, float]]:
    """Return the method. Whatever has the name of a true quantity is checked against it.

    A number `x` is an estimate, `x_lo` and `x_hi` bound its interval at `level` (by default 90%),
    and an array `x` holds posterior draws.
    """

    def columns_of(replicate: Replicate) -> dict[str, float]:
        (events, analysis), rng = replicate.alone, replicate.rng(method.name)
        seed, subject = (
            int(rng.integers(2**32)),
            "the list" if analysis.pooling else analysis.source.name,
        )
        sky = (
            f"{subject} in replicate {replicate.number} of {replicate.scenario.name} (the study's "
            f"seed is {analysis.config.seed}, and the replicate's seed is {seed})"
        )
        truth, columns = replicate.truth, {"converged": 1.0}
        for key, values in call_method(method, events, analysis, seed, sky).items():
            head, joint, tail = key.partition("_")
            name = _SYNONYMS.get(head, head) + joint + tail
            if values.size == 1:
                columns[name] = values.item()
                continue
            columns |= summary_columns(name, values, truth.get(name, np.nan))
            if replicate.scenario.kind == "prior" and name in truth and values.size >= RANK_DRAWS:
                columns[f"rank_{name}"] = rank_of(truth[name], values, rng)
        if not 0 < (level := columns.pop("level", 0.9)) < 1:
            raise InputError(
                f"The method {method.name} gave a level of {level:g}; give a fraction."
            )
        for name, value in truth.items():
            low, high = (columns.get(f"{name}_{end}") for end in ("lo", "hi"))
            if low is not None and high is not None and np.isfinite(value):
                columns.setdefault(covered_column(name, level), float(low <= value <= high))
        return columns | {"converged": bool(columns["converged"])}

    return columns_of
