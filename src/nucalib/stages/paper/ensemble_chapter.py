"""The part of the paper's chapter that rests on ensembles of joint fits."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nucalib.calibration import binomial_rate
from nucalib.config import Config
from nucalib.plots.report import Chapter, Picture, Table, Text
from nucalib.plots.wording import counted, listed, percent, probability
from nucalib.stages.calibration.chapter import rate_cells
from nucalib.stages.calibration.findings import QUOTED_LEVEL, convergence_findings
from nucalib.stages.paper import ensemble_figures as figures
from nucalib.stages.paper import published as paper_values
from nucalib.stages.paper.ensemble_tables import ANY_SOURCE, TOTAL, background_subjects
from nucalib.stages.paper.figures import CASE_NAMES, MOST_SOURCES
from nucalib.study.joint.skies import LIST_ROW

type Saver = Callable[[str, Figure, str], Picture]

_TAIL = 0.05
_SHOWN = [*(f"#{number + 1}" for number in range(MOST_SOURCES)), ANY_SOURCE, TOTAL]


def ensemble_chapter(
    config: Config, fits: pd.DataFrame, tables: Mapping[str, pd.DataFrame], picture: Saver
) -> Chapter:
    """Return the chapter on whichever ensembles were simulated; `picture` saves its figures."""
    chapter = Chapter(title="Ensembles of joint fits", findings=[], body=[])
    if len(tables["joint_stated"]):
        _add_stated(chapter, tables["joint_stated"], fits[fits["kind"] == "stated"], picture)
    if len(tables["joint_fixed_alpha"]):
        _add_background(chapter, config.calibration.alpha, fits, tables, picture)
    if len(tables["joint_coverage"]):
        _add_totals(chapter, tables["joint_coverage"], tables["joint_bias"], picture)
    fitted = fits[(fits["source"] == LIST_ROW) & (fits["n_sources"] > 0)]
    chapter.findings += convergence_findings(fitted)
    return chapter


def _add_stated(chapter: Chapter, table: pd.DataFrame, fits: pd.DataFrame, picture: Saver) -> None:
    for row in table[table["source"] == LIST_ROW].to_dict("records"):
        finding = (
            f"Over {row['n_trials']:,} skies with the stated counts, the bound on the total n̄ in "
            f"{CASE_NAMES[row['case']]} has a median of {row['median']:.1f} (90% of skies: "
            f"{row['q05']:.1f} to {row['q95']:.1f})."
        )
        if pd.notna(row["paper"]):
            reached = binomial_rate(row["n_trials"] - row["skies_below"], row["n_trials"])
            finding += f" It reaches the paper's {row['paper']:.0f} in {counted(reached)}."
        chapter.findings.append(finding)
    caption = "Results of skies with the same sources and counts; open markers are medians."
    chapter.body.append(picture("joint_stated", figures.stated_figure(table), caption))
    published = table[table["paper"].notna()]
    if len(published):
        chapter.findings.append(_table_4_finding(published[published["source"] != LIST_ROW]))
        chapter.body += [_published_table(published), _differences(fits)]


def _table_4_finding(rows: pd.DataFrame) -> str:
    beyond = rows[["skies_below", "skies_above"]].max(axis=1) / rows["n_trials"]
    outside = [
        f"#{row['source']} in {CASE_NAMES[row['case']]}"
        for row in rows[beyond > 1 - _TAIL].to_dict("records")
    ]
    finding = (
        f"Of the {len(rows)} values of the paper's Table 4, {len(rows) - len(outside)} lie within "
        f"the central {percent(1 - 2 * _TAIL)} of those skies."
    )
    return f"{finding} Outside are {listed(outside)}." if outside else finding


def _published_table(rows: pd.DataFrame) -> Table:
    shown = []
    for row in rows.to_dict("records"):
        whole = row["source"] == LIST_ROW
        digits, quantity = 3, f"Pr(n̄ ≥ 1) of #{row['source']}"
        if whole:
            digits, quantity = 1, "bound on the total n̄"
        shown.append(
            {
                "fit": CASE_NAMES[row["case"]],
                "quantity": quantity,
                "paper": f"{row['paper']:.0f}" if whole else f"{row['paper']:.3f}",
                "our median": f"{row['median']:.{digits}f}",
                "90% of our skies": f"{row['q05']:.{digits}f} to {row['q95']:.{digits}f}",
                "skies below the paper": f"{row['skies_below']:.0f} of {row['n_trials']}",
                "above it": f"{row['skies_above']:.0f}",
            }
        )
    caption = "The paper's one sky among ours. Other skies equal it to the digits that it prints."
    return Table.of(pd.DataFrame(shown), caption)


def _differences(fits: pd.DataFrame) -> Text:
    """Return a paragraph on how the paper's sky differs from ours with the same source counts."""
    skies = fits[fits["case"] == fits["case"].iloc[0]]
    lists, fifth = (skies[skies["source"] == source] for source in (LIST_ROW, 5))
    kept = sum(paper_values.TABLE_3["n_signal_joint"])
    as_many = binomial_rate(int(np.sum(lists["n_signal"] >= kept)), len(lists))
    energetic = fifth["top_log_energy"] >= np.log10(paper_values.SOURCE_5_ENERGY)
    return Text(
        text="Equal counts leave much to chance, since a few energetic events carry most of the "
        f"evidence. The paper's sky keeps {kept} source events above the joint fits' cut. Ours "
        f"keep {lists['n_signal'].mean():.1f} on average, and at least {kept} in "
        f"{counted(as_many)}. Its source #5 made an event of "
        f"{paper_values.SOURCE_5_ENERGY / 1e6:g} PeV, which ours matched in "
        f"{counted(binomial_rate(int(energetic.sum()), len(fifth)))}. Its regions hold "
        f"{sum(paper_values.TABLE_3['n_region_joint']):,} events above the cut and ours "
        f"{lists['n_events'].mean():,.0f} on average; a gap of more than about 200 is no chance, "
        "but a difference in response or exposure."
    )


def _add_background(
    chapter: Chapter,
    alpha: float,
    fits: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    picture: Saver,
) -> None:
    rates, thresholds = (
        table[table["subject"].isin(_SHOWN)]
        for table in (tables["joint_fixed_alpha"], tables["joint_thresholds"])
    )
    for case, rows in rates.groupby("case", sort=False):
        rate = {
            row["subject"]: counted(binomial_rate(row["n_false"], row["n_trials"]))
            for row in rows.to_dict("records")
        }
        chapter.findings.append(
            f"With background alone and α = {alpha:g}, {CASE_NAMES[str(case)]} detects some source "
            f"in {rate[ANY_SOURCE]}, and a total n̄ ≥ 1 in {rate[TOTAL]}."
        )
    figure = figures.false_detections_figure(background_subjects(fits), alpha)
    caption = "The fraction of background skies above each threshold, with 95% intervals."
    chapter.body += [
        picture("joint_false_detections", figure, caption),
        _rate_table(rates, {}, f"False detections at α = {alpha:g}."),
    ]
    if len(resolved := thresholds.dropna(subset="threshold")):
        cells = {"target": resolved["target_rate"], "α": resolved["threshold"].map(probability)}
        caption = "Thresholds from half of the background skies, and their rates on the other half."
        chapter.body.append(_rate_table(resolved, cells, caption))
    if len(unresolved := thresholds[thresholds["threshold"].isna()]):
        needs = [
            f"{row['replicates_needed']:,} for {percent(row['target_rate'])}"
            for row in unresolved.drop_duplicates("target_rate").to_dict("records")
        ]
        text = f"A threshold that is missing needs more background skies: {listed(needs)}."
        chapter.body.append(Text(text=text))


def _rate_table(rows: pd.DataFrame, cells: Mapping[str, pd.Series], caption: str) -> Table:
    labels = {"fit": rows["case"].map(CASE_NAMES), "detection of": rows["subject"]}
    return Table.of(pd.DataFrame({**labels, **cells, **rate_cells(rows, "n_false")}), caption)


def _add_totals(
    chapter: Chapter, coverage: pd.DataFrame, bias: pd.DataFrame, picture: Saver
) -> None:
    quoted = coverage[coverage["level"] == QUOTED_LEVEL]
    for row in quoted.merge(bias[["case", "truth", "bias", "bias_error"]]).to_dict("records"):
        rate = counted(binomial_rate(row["n_covered"], row["n_trials"]))
        covers = f"{QUOTED_LEVEL:.0%} intervals hold the total n̄ in {rate}"
        error = f" ± {row['bias_error']:.1f}" if row["n_trials"] > 1 else ""
        chapter.findings.append(
            f"With truths from the prior of {CASE_NAMES[row['case']]}, {covers}."
            if row["truth"] == "prior"
            else f"At a fixed truth of {row['mean_true_n']:.1f} events, {CASE_NAMES[row['case']]} "
            f"is off by {row['bias']:+.1f}{error} on average, and its {covers}."
        )
    caption = (
        "Coverage of credible intervals of the total n̄, and its bias, with 95% intervals. Coverage "
        "must follow the diagonal with truths from the prior; at a fixed truth it need not."
    )
    chapter.body.append(picture("joint_total", figures.total_figure(coverage, bias), caption))
