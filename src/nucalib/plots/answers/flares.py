"""The answer of `nucalib flares`."""

import math

import pandas as pd

from nucalib.analysis.methods.flares.query import FlareResult, by_source
from nucalib.analysis.queries.query import FEWEST_TRIALS_FOR_LIMITS, MOST_DESCRIBED, best_first
from nucalib.analysis.significance.p_values import is_excess
from nucalib.plots.answers import sentences
from nucalib.plots.answers.sentences import FLAVOUR, FLUENCE_UNIT, Row, figures

_FLARE_COLUMNS = ["name", "ts", "ns", "gamma", "t0_mjd", "sigma_t_days"]
_LIMIT_COLUMNS = ["name", "quantity", "gamma", "level", "events", "fluence_1tev", "relative_error"]
_SIGNIFICANCES = ["significance", "p_value", "p_post_trial"]


def flare_answer(result: FlareResult) -> list[str]:
    """The lines that the command prints."""
    tables, ranked = result.tables, best_first(by_source(result.summary), "ts")
    lines = sentences.described(
        ranked, lambda row: _source_lines(row, result, bool(result.query.stated_flare()))
    )
    if len(ranked) > 1:
        flares = best_first(result.summary, "source_ts")
        flares = flares.assign(t0_mjd=flares["t0_mjd"].map("{:.4f}".format, na_action="ignore"))
        lines += sentences.table_lines(flares, _FLARE_COLUMNS + _SIGNIFICANCES)
    if "limits" in tables and len(
        limits := ranked[["name"]][:MOST_DESCRIBED].merge(tables["limits"])
    ):
        lines += sentences.limit_table_lines(limits, _LIMIT_COLUMNS)
    if "hemispheres" in tables:
        columns = ["hemisphere", "test", "n_sources", "k", "p_pre_trial", "p_post_trial"]
        lines += sentences.table_lines(tables["hemispheres"], columns)
    if "variability" in tables:
        lines += sentences.table_lines(
            tables["variability"], ["name", "steady_ts", "ts", *_SIGNIFICANCES]
        )
    units = f"A fluence is E² dN/dE of {FLAVOUR} summed over a flare, in {FLUENCE_UNIT}."
    return [*lines, "", units, *result.notes]


def _source_lines(row: Row, result: FlareResult, is_stated: bool) -> list[str]:
    flares, weaker = (
        table[table["name"] == row["name"]]
        for table in (result.summary, result.tables["weaker_flares"])
    )
    lines = [sentences.conclusion(row, "flare")]
    if is_excess(row) or ("p_value" not in row and row["n_flares"]):
        for one in flares.to_dict("records"):
            energy = sentences.energy_text(one["pivot_energy_gev"])
            fluence = f"{sentences.interval(one, 'fluence_pivot')} {FLUENCE_UNIT}, 68% interval"
            lines += [_flare(one), f"  {FLAVOUR} fluence at {energy}: {fluence}"]
        lines.append(
            "That is against no source at all. As a steady source it has TS "
            f"{row['steady_ts']:.1f}; --variability tests flares against that."
        )
    elif row["n_flares"]:
        lines += [f"Best cluster: {_flare(one)}" for one in flares.to_dict("records")]
    if not is_excess(row) and row.get("fluence_1tev_limit", math.nan) > 0:
        which = "the injected flare" if is_stated else "its best cluster"
        lines.append(
            f"{row['limit_level']:.0%} limit on the 1 TeV fluence of {which}: "
            f"{row['fluence_1tev_limit']:.2g} {FLUENCE_UNIT} for "
            f"{sentences.power_law(row['limit_gamma'])}."
        )
    elif "p_value" in row and not is_excess(row) and "limit_level" not in row:
        lines.append(f"A limit needs {FEWEST_TRIALS_FOR_LIMITS} trials.")
    return lines + _weaker_lines(weaker) + sentences.neighbour_lines(row)


def _weaker_lines(weaker: pd.DataFrame) -> list[str]:
    lines = []
    for row in weaker.to_dict("records"):
        lines.append(f"Weaker, and not in the fit: {_flare(row)}")
        if "false_alarm_probability" in row:
            p_value = sentences.p_text(row["false_alarm_probability"], row["false_alarm_basis"])
            lines[-1] += f"; false-alarm {p_value}"
    return lines


def _flare(row: Row) -> str:
    return (
        f"MJD {row['t0_mjd']:.4f}, σ_T {figures(row['sigma_t_days'])} days, "
        f"{figures(row['ns'])} events of index {row['gamma']:.1f}, TS {row['ts']:.1f}"
    )
