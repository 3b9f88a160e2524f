"""Methods side by side on the same replicates: power, bias and coverage.

They are compared on equal knowledge of the spectrum. So where a study has the method `flat`, that
stands for the Bayesian fit, except on skies from the study's own prior.
"""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from nucalib.calibration import trials_needed
from nucalib.calibration.comparison import power_difference
from nucalib.simulate import stream
from nucalib.study.tables.detection import (
    by_scenario,
    labelled,
    own_methods,
    position_of,
    scenario_labels,
    source_labels,
)
from nucalib.study.tables.estimates import bias_table, coverage_table

_LABELS = ["scenario", "dec_deg", "redshift", "simulator", "n_injected", "gamma_injected"]
_LABELS += ["method", "against", "target_rate", "n_background", "n_trials"]


def compared_methods(fits: pd.DataFrame) -> dict[str, str]:
    """Return the prefix of each compared method's columns, by its name in the comparison."""
    bayes = "flat" if "flat_statistic" in fits else "bayes"
    return {"bayes": bayes, "llh": "llh"} | {name: name for name in own_methods(fits)}


def with_background(fits: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield the replicates of each injected scenario, and the background ones of its position."""
    backgrounds = {position_of(scenario_labels(s)): s for s in by_scenario(fits, "background")}
    for injected in by_scenario(fits, "injected"):
        if (position := position_of(scenario_labels(injected))) in backgrounds:
            yield injected, backgrounds[position]


def power_difference_table(
    fits: pd.DataFrame, target_rates: Sequence[float], seed: int
) -> pd.DataFrame:
    """Return the power of `method` less that of `against`, at thresholds from all empty skies.

    The Bayesian fit is set against the likelihood ratio, and a user's method against both.
    `power_<name>` is a method's power, and `only_<name>` counts the skies that only it detects.
    """
    prefixes, rows = compared_methods(fits), []
    pairs = [
        ("bayes", "llh"),
        *((own, ours) for own in own_methods(fits) for ours in ("bayes", "llh")),
    ]
    for injected, background in with_background(fits):
        labels = scenario_labels(injected) | source_labels(injected)
        labels |= {"n_background": len(background), "n_trials": len(injected)}
        for first, second in pairs:
            columns = [f"{prefixes[name]}_statistic" for name in (first, second)]
            null, signal = (skies[columns].to_numpy(float) for skies in (background, injected))
            for rate in (rate for rate in target_rates if len(null) >= trials_needed(rate)):
                rng = stream(seed, "power difference", labels["scenario"], repr(rate))
                found = power_difference(rng, null, signal, rate)
                rows.append(
                    labels
                    | {"method": first, "against": second, "target_rate": rate}
                    | {f"power_{first}": found.first, f"power_{second}": found.second}
                    | {f"only_{first}": found.only_first, f"only_{second}": found.only_second}
                    | {"difference": found.difference}
                    | {"difference_lo": found.lo, "difference_hi": found.hi}
                )
    each = [f"{measure}_{name}" for measure in ("power", "only") for name in prefixes]
    return labelled(fits, rows, [*_LABELS, *each, "difference", "difference_lo", "difference_hi"])


def method_bias_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Return `bias_table` of n̄ and γ at a fixed truth, for each compared method."""
    table = _side_by_side(bias_table, fits)
    return table[table["truth"] == "fixed"].reset_index(drop=True)


def method_coverage_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Return `coverage_table` of n̄ and γ for each compared method; the ratio's are Wilks's."""
    return _side_by_side(coverage_table, fits)


def _side_by_side(table_of: Callable[..., pd.DataFrame], fits: pd.DataFrame) -> pd.DataFrame:
    prefixes = compared_methods(fits)
    parameters = [name for name in ("n", "gamma") if f"true_{name}" in fits]
    table = table_of(fits, parameters, list(dict.fromkeys(["bayes", *prefixes.values()])))
    is_replaced = (table["method"] == "bayes") & (table["truth"] == "fixed")
    table = table[~(is_replaced & (prefixes["bayes"] == "flat"))]
    return table.replace({"method": {"flat": "bayes"}}).reset_index(drop=True)
