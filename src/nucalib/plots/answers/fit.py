"""The answer of `nucalib fit`."""

import math

import pandas as pd

from nucalib.analysis.methods.bayes.list_totals import SHARED_NAME
from nucalib.analysis.methods.bayes.query import FitResult
from nucalib.analysis.queries.query import best_first
from nucalib.analysis.significance.p_values import AT_POLE, is_excess
from nucalib.plots.answers import sentences
from nucalib.plots.answers.sentences import (
    FLAVOUR,
    FLUENCE_UNIT,
    FLUX_UNIT,
    Row,
    energy_text,
    figures,
    interval,
)
from nucalib.plots.wording import probability
from nucalib.sky.spectra import SPECTRAL_PARAMETERS

SUMMARY_COLUMNS = ["name", "significance", "p_value", "p_post_trial", "p_detect", "n_median"]
SUMMARY_COLUMNS += ["n_lo", "n_hi", "gamma_median", "flux_1tev_limit", "table_multiple_limit"]
SUMMARY_COLUMNS += ["converged"]
_FURTHER = {
    **{p.column: p.description for p in SPECTRAL_PARAMETERS if p.name != "index"},
    "log10_luminosity": "log₁₀ of the luminosity in erg/s",
}
_POOLINGS = {
    "independent": "independent (no pooling)",
    "shared": "shared (one strength and one spectrum for all)",
    "partial": "partial (each source is drawn from one population)",
}


def fit_answer(result: FitResult) -> list[str]:
    """The lines that the command prints."""
    ranked, limits = best_first(result.summary, "log_odds"), result.tables["limits"]
    lines = joint_lines(result) + sentences.described(ranked, lambda row: source_lines(row, limits))
    if len(ranked) > 1:
        tests = result.tables.get("population", pd.DataFrame()).to_dict("records")
        lines += [sentences.list_line(row) for row in tests if row["test"] == "best"]
        lines += sentences.table_lines(ranked, SUMMARY_COLUMNS)
    return [*lines, "", *result.notes]


def joint_lines(result: FitResult) -> list[str]:
    """The result of a joint fit's list as a whole; nothing for any other fit."""
    if not (pooling := result.settings["joint"]):
        return []
    row, limits = result.tables["population"].iloc[0].to_dict(), result.tables["limits"]
    tested = {key: value for key, value in row.items() if result.settings["trials"]}
    lines = [
        f"The list of {row['n_sources']:,.0f} sources, fitted jointly with pooling "
        f"{_POOLINGS[pooling]}: {sentences.conclusion(tested)}"
    ]
    if is_excess(row) and row["total_n_lower_bound"] > 0:
        whose = "its detected sources" if pooling == "independent" else "all"
        index = f", index {interval(row, 'gamma', '_median')}" if "gamma_lo" in row else ""
        lines.append(
            f"  {figures(row['total_n_median'])} events from {whose} (over "
            f"{figures(row['total_n_lower_bound'])} with 95% probability){index}."
        )
    elif pooling == "shared" and result.summary["n_median"].notna().any():
        lines.append(f"  {_shared_limits(limits[limits['name'] == SHARED_NAME])}")
    if pooling == "shared":
        lines.append("Each source by itself, without that pooling:")
    return lines


def source_lines(row: Row, limits: pd.DataFrame) -> list[str]:
    """One row of the summary: its conclusion, and then its estimates or its limits."""
    lines = [sentences.conclusion(row)]
    if math.isnan(row["n_median"]):
        return lines if "p_value" in row else [f"no estimate or limit: {AT_POLE}."]
    if is_excess(row) or "p_value" not in row:
        lines += _estimate_lines(row)
    if not is_excess(row):
        lines += _limit_lines(limits[limits["name"] == row["name"]])
    chance = "> 0.9999" if row["p_detect"] > 0.9999 else f"= {probability(row['p_detect'])}"
    lines.append(f"Pr(n̄ ≥ 1) {chance}, with log odds {figures(row['log_odds'])}.")
    if row["log_odds_disagree"]:
        lines[-1] += f" Two routes to them disagree; these are from {row['log_odds_basis']}."
    lines += sentences.neighbour_lines(row)
    return lines if row["converged"] else [*lines, "This fit did not converge; don't quote it."]


def _estimate_lines(row: Row) -> list[str]:
    low, high, energy = (
        figures(row["n_lo"]),
        figures(row["n_hi"]),
        energy_text(row["pivot_energy_gev"]),
    )
    lines = [f"{figures(row['n_median'])} events (90%: {low} to {high})"]
    if not math.isnan(row.get("gamma_lo", math.nan)):
        lines[0] += f", index {interval(row, 'gamma', '_median')}"
    lines.append(
        f"{FLAVOUR} flux at {energy}: {interval(row, 'flux_pivot', '_median')} {FLUX_UNIT}"
    )
    if "fluence_pivot_median" in row:
        lines.append(
            f"E² × fluence there: {interval(row, 'fluence_pivot', '_median')} {FLUENCE_UNIT}"
        )
    lines += [
        f"{label}: {interval(row, name, '_median', 3)}"
        for name, label in _FURTHER.items()
        if row.get(f"{name}_lo", math.nan) < row.get(f"{name}_hi", math.nan)
    ]
    if "table_multiple_median" in row:
        lines.append(f"That is {interval(row, 'table_multiple', '_median')} times the table.")
    return lines


def _limit_lines(limits: pd.DataFrame) -> list[str]:
    rows = limits.dropna(subset="events").to_dict("records")
    laws = [row for row in rows if row["spectrum"] == "power_law" and row["flux_1tev"] > 0]
    level, lines = f"{100 * limits['level'].iloc[0]:g}%", []
    for row in (row for row in rows if not any(row is law for law in laws)):
        strength = f"a {FLAVOUR} flux of {row['flux_pivot']:.2g} {FLUX_UNIT}"
        if row["spectrum"] == "table":
            strength = f"{figures(row['table_multiple'])} times the table, or {strength}"
        energy = energy_text(row["pivot_energy_gev"])
        lines.append(f"{level} limit for the stated spectrum: {strength} at {energy}.")
    for column, kind, unit in (
        ("flux_1tev", "flux", FLUX_UNIT),
        ("fluence_1tev", "E² × fluence", FLUENCE_UNIT),
    ):
        if laws and column in limits:
            values = (f"{row[column]:.2g} for {sentences.power_law(row['gamma'])}" for row in laws)
            lines.append(
                f"{level} limits on the {FLAVOUR} {kind} at 1 TeV: {', '.join(values)}, in {unit}."
            )
    if laws:
        lines.append(f"Those are {' and '.join(figures(row['events'], 3) for row in laws)} events.")
    return lines


def _shared_limits(limits: pd.DataFrame) -> str:
    units = {"events": "events", "flux_1tev": f"{FLUX_UNIT} at 1 TeV", "luminosity": "erg/s"}
    column = next((name for name in units if limits[name].notna().any()), "events")
    values = (
        f"{figures(row[column])} for "
        + (
            sentences.power_law(row["gamma"])
            if row["spectrum"] == "power_law"
            else "the stated spectrum"
        )
        for row in limits.to_dict("records")
    )
    level = f"{100 * limits['level'].iloc[0]:g}%"
    return (
        f"{level} limits on each source, if all are alike: {', '.join(values)}, in {units[column]}."
    )
