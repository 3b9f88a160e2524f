"""The parts that the commands' answers share."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.neighbours.finding import SAME_PLACE_DEG
from nucalib.analysis.queries.query import MOST_DESCRIBED
from nucalib.analysis.significance.p_values import AT_POLE, UNTESTED, is_excess
from nucalib.calibration.population import sidak, significance
from nucalib.calibration.tails import BOUND, TAIL_FIT
from nucalib.sky.angles import separation

type Row = Mapping[Any, Any]

FLAVOUR, FLUX_UNIT, FLUENCE_UNIT = "ν_μ + ν̄_μ", "/GeV/cm²/s", "TeV/cm²"
MOST_PRINTED = 20
# Above this p-value, a number of σ says nothing.
_WORTH_SIGMAS = 0.16
_SUPERSCRIPTS = str.maketrans("0123456789.-", "⁰¹²³⁴⁵⁶⁷⁸⁹·⁻")
_BASES = {
    "p_value": "p_value_basis",
    "p_post_trial": "p_post_trial_basis",
    "p_pre_trial": "p_pre_trial_basis",
    "false_alarm_probability": "false_alarm_basis",
    "significance": "p_value_basis",
}


def title_of(row: Row) -> str:
    """A source's name, or its position if it was given none."""
    if row["name"] != "source":
        return str(row["name"])
    return f"RA {row['ra_deg']:g}°, dec {row['dec_deg']:g}°"


def p_text(p_value: float, basis: str) -> str:
    return (
        f"p {'<' if basis == BOUND else '='} {p_value:.2g}{' by a tail fit' * (basis == TAIL_FIT)}"
    )


def _tenths(sigmas: float) -> str:
    """Rounded down, so that 2.96σ never reads as the 3σ that it misses."""
    return f"{np.floor(10 * sigmas) / 10:.1f}"


def sigma_text(p_value: float, basis: str) -> str:
    return f"{'over ' * (basis == BOUND)}{_tenths(float(significance(p_value)))}σ"


def chance(p_value: float, basis: str) -> str:
    """`2.4σ, p = 0.008`, or the p-value alone where it is high."""
    sigmas = f"{sigma_text(p_value, basis)}, " * (p_value < _WORTH_SIGMAS)
    return sigmas + p_text(p_value, basis)


def conclusion(row: Row, nothing: str = "excess") -> str:
    """Whether there is a signal, and how sure that is: the words that follow a source's name."""
    if "p_value" not in row:
        return "not tested, as --trials is 0."
    if row["p_value_basis"] == UNTESTED.basis:
        return f"no p-value, estimate or limit: {AT_POLE}."
    own, trials = (row["p_value"], row["p_value_basis"]), ""
    if "p_post_trial" in row:
        trials = f" before trials; {chance(row['p_post_trial'], row['p_post_trial_basis'])} after"
    if is_excess(row):
        return f"an excess of {sigma_text(*own)} ({p_text(*own)}{trials or ', before trials'})."
    if isinstance(row.get("neighbours"), str) and row["neighbours"]:
        nothing += " beside its neighbours"
    return f"no {'significant ' * (own[0] < _WORTH_SIGMAS)}{nothing} ({chance(*own)}{trials})."


def neighbour_lines(row: Row) -> list[str]:
    if not isinstance(names := row.get("neighbours"), str) or not names:
        return []
    line = f"Fitted together with {names}, whose events its null hypothesis holds."
    alone = row.get("p_value_alone", math.nan), row.get("p_value_alone_basis", "")
    if not is_excess(row) and is_excess({"significance": significance(alone[0])}):
        line += f" Taken alone it has {chance(*alone)}, but those events may be a neighbour's."
    return [line]


def unresolved_lines(ranked: pd.DataFrame) -> list[str]:
    """A line on each excess that neighbours share, so that none of them shows it by itself."""
    if "p_value_alone" not in ranked:
        return []
    told = {row["name"] for row in ranked.to_dict("records") if is_excess(row)}
    tests, lines = int(ranked["p_value"].count()), []
    for row in (
        ranked.dropna(subset="p_value_alone").sort_values("p_value_alone").to_dict("records")
    ):
        names, basis = [row["name"], *row["neighbours"].split("; ")], row["p_value_alone_basis"]
        alone = {"p_value": row["p_value_alone"], "p_value_basis": basis}
        alone |= {"significance": significance(alone["p_value"]), "p_post_trial_basis": basis}
        alone["p_post_trial"] = float(sidak(alone["p_value"], tests))
        if is_excess(alone) and told.isdisjoint(names):
            told.update(names)
            lines.append(f"{' or '.join(names)}: {conclusion(alone)}")
            lines.append("  The events can't tell which; for their sum, fit one of them alone.")
    return lines


def list_line(row: Row) -> str:
    """The row `best` of population.csv."""
    if math.isnan(row["p_value"]):
        return "So the list has no p-value either."
    found = chance(row["p_value"], row["p_value_basis"])
    return (
        f"The best of {row['n_sources']:,.0f} sources, against none at all: {found} after trials."
    )


def described(ranked: pd.DataFrame, describe: Callable[[Row], list[str]]) -> list[str]:
    """A paragraph on each excess and each of the first few sources, and a count of the untested."""
    rows, lines = ranked.to_dict("records"), unresolved_lines(ranked)
    untested = [row for row in rows if row.get("p_value_basis") == UNTESTED.basis]
    if len(untested) > 1:
        rows = [row for row in rows if row["p_value_basis"] != UNTESTED.basis]
    for number, row in enumerate(rows[:MOST_PRINTED]):
        if number < MOST_DESCRIBED or is_excess(row) or row.get("p_value_basis") == UNTESTED.basis:
            first, *rest = describe(row) + _same_place_lines(row, ranked)
            lines += [f"{title_of(row)}: {first}", *(f"  {line}" for line in rest)]
    if len(untested) > 1 or (untested and len(rows) > MOST_PRINTED):
        lines.append(f"No p-value, estimate or limit for {len(untested):,} of the list: {AT_POLE}.")
    return lines


def _same_place_lines(row: Row, sources: pd.DataFrame) -> list[str]:
    places = np.radians(sources[["ra_deg", "dec_deg"]].to_numpy(float).T)
    offset = np.degrees(separation(*np.radians([row["ra_deg"], row["dec_deg"]]), *places))
    names = sources["name"][(offset < SAME_PLACE_DEG) & (sources["name"] != row["name"])]
    line = f"{', '.join(names)} lies within {SAME_PLACE_DEG}°, so this is a test of their sum."
    return [line] * (len(names) > 0)


def interval(row: Row, name: str, centre: str = "", digits: int = 2) -> str:
    """`4.4e-15 (2.8e-15 to 6.1e-15)`, of the columns `name` + `centre`, `_lo` and `_hi`."""
    value, low, high = (figures(row[name + end], digits) for end in (centre, "_lo", "_hi"))
    return f"{value} ({low} to {high})"


def figures(value: float, digits: int = 2) -> str:
    """At least so many significant digits, and no exponent for counts."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e6 else f"{value:.{digits}g}"


def energy_text(gev: float) -> str:
    power = min(max(math.floor(math.log10(gev) / 3), 0), 3)
    return f"{figures(gev / 1000**power)} {'GTPE'[power]}eV"


def power_law(gamma: float) -> str:
    return "E" + f"{-gamma:g}".translate(_SUPERSCRIPTS)


def shown(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Those of the `columns` that hold anything, with every bound marked as one."""
    marked = {}
    for name in table.columns.intersection(list(_BASES)):
        mark, form = (">", _tenths) if name == "significance" else ("<", "{:.2g}".format)
        text = table[name].map(form).where(table[name].notna(), "-").astype(str)
        is_bound = (table[_BASES[name]] == BOUND) & ~text.isin(["1", "0.0"])
        marked[name] = text.mask(is_bound, mark + text)
    return table.assign(**marked).filter(columns).dropna(axis=1, how="all")


def table_lines(table: pd.DataFrame, columns: list[str]) -> list[str]:
    """The first rows, after a blank line."""
    part = shown(table[:MOST_PRINTED], columns)
    return ["", part.to_string(index=False, na_rep="-", float_format="{:.4g}".format)]


def limit_table_lines(limits: pd.DataFrame, columns: list[str]) -> list[str]:
    """`table_lines`, and then the reason for each blank."""
    blank = limits[limits["reason"] != ""].drop_duplicates(["quantity", "reason"])
    reasons = [f"No {row['quantity']}: {row['reason']}." for row in blank.to_dict("records")]
    return table_lines(limits, columns) + reasons
