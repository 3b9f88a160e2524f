"""The answer of `nucalib llh`."""

import math

import pandas as pd

from nucalib.analysis.methods.llh.query import LlhResult
from nucalib.analysis.queries.query import FEWEST_TRIALS_FOR_LIMITS, MOST_DESCRIBED, best_first
from nucalib.analysis.significance.p_values import AT_POLE, is_excess
from nucalib.calibration.tails import BOUND
from nucalib.plots.answers import sentences
from nucalib.plots.answers.sentences import FLAVOUR, FLUX_UNIT, Row, figures, interval

_COLUMNS = ["name", "ra_deg", "dec_deg", "ts", "ns", "gamma", "flux_1tev", "table_multiple"]
_COLUMNS += ["significance", "p_value", "p_post_trial"]
_FIXED_BACKGROUND = (
    "As is usual, discovery potentials keep the signal out of the background and the scrambles. A "
    "real source enters both, and needs more events, most of all far from the equator."
)
_LIMIT_COLUMNS = ["name", "quantity", "gamma", "level", "events", "flux_1tev", "table_multiple"]
_LIMIT_COLUMNS += ["relative_error"]


def llh_answer(result: LlhResult) -> list[str]:
    """The lines that the command prints."""
    ranked, is_scan = best_first(result.summary, "ts"), "scan" in result.tables
    is_power_law = spectrum_name(result) == "power_law"
    if is_scan:
        lines = _scan_lines(ranked.iloc[0].to_dict())
    else:
        lines = sentences.described(ranked, lambda row: _source_lines(row, is_power_law))
    if len(ranked) > 1 or is_scan:
        tests = result.tables.get("population", pd.DataFrame()).to_dict("records")
        lines += [sentences.list_line(row) for row in tests]
        lines += sentences.table_lines(ranked, _COLUMNS)
    if result.settings["limits"]:
        limits = ranked[["name"]][:MOST_DESCRIBED].merge(result.tables["limits"])
        lines += sentences.limit_table_lines(limits, _LIMIT_COLUMNS)
        if limits["events"][limits["quantity"].str.startswith("discovery")].notna().any():
            lines.append(_FIXED_BACKGROUND)
    units = f"flux_1tev is dN/dE of {FLAVOUR} at 1 TeV, in {FLUX_UNIT}."
    return [*lines, "", units, *result.notes]


def spectrum_name(result: LlhResult) -> str:
    """The config's `shape`."""
    model = result.settings.get("model")
    return str(model["sky"]["source_spectrum"]["shape"]) if model else "power_law"


def _scan_lines(row: Row) -> list[str]:
    place = f"The hottest spot, at RA {row['ra_deg']:.2f}°, dec {row['dec_deg']:.2f}°"
    if "p_value" not in row:
        return [f"{place}, has TS {row['ts']:.1f}; give --trials and --scan-trials for a p-value."]
    lines = [f"{place}: {sentences.conclusion(row)}"]
    if row["p_post_trial_basis"] == BOUND and not is_excess(row):
        lines.append("  After trials that is only a bound; --scan-trials gives the value.")
    return lines


def _source_lines(row: Row, is_power_law: bool) -> list[str]:
    lines = [sentences.conclusion(row)]
    if math.isnan(row["ns"]):
        return lines if "p_value" in row else [f"no estimate: {AT_POLE}."]
    if is_excess(row) or "p_value" not in row:
        lines += _estimate_lines(row)
    elif row.get("limit_level", math.nan) > 0:
        lines += _limit_lines(row, is_power_law)
    else:
        lines.append(f"TS {row['ts']:.1f}. A limit needs {FEWEST_TRIALS_FOR_LIMITS} trials.")
    return lines + sentences.neighbour_lines(row)


def _estimate_lines(row: Row) -> list[str]:
    events = (
        f"{figures(row['ns'])} events (68%: {figures(row['ns_lo'])} to {figures(row['ns_hi'])})"
    )
    index = f", index {interval(row, 'gamma')}" if row["gamma_lo"] < row["gamma_hi"] else ""
    energy = sentences.energy_text(row["pivot_energy_gev"])
    lines = [
        f"TS {row['ts']:.1f}: {events}{index}",
        f"{FLAVOUR} flux at {energy}: {interval(row, 'flux_pivot')} {FLUX_UNIT}",
    ]
    if "table_multiple" in row:
        lines.append(f"That is {interval(row, 'table_multiple')} times the table.")
    return lines


def _limit_lines(row: Row, is_power_law: bool) -> list[str]:
    start = f"TS {row['ts']:.1f}. {row['limit_level']:.0%} limit"
    if row.get("table_multiple_limit", math.nan) > 0:
        return [f"{start}: {figures(row['table_multiple_limit'])} times the table."]
    if not row["flux_1tev_limit"] > 0:
        return [f"TS {row['ts']:.1f}. There is no limit at 1 TeV; see limits.csv."]
    gamma = row["limit_gamma"]
    spectrum = sentences.power_law(gamma) if is_power_law else f"this spectrum with index {gamma:g}"
    flux = f"{row['flux_1tev_limit']:.2g} {FLUX_UNIT}"
    return [f"{start} on the {FLAVOUR} flux at 1 TeV: {flux} for {spectrum}."]
