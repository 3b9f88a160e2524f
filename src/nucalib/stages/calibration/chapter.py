"""The calibration study's figures and its chapter of the report."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from nucalib.config import Config
from nucalib.plots.report import Chapter, Item, Table, Text, saved_picture
from nucalib.plots.style import method_name
from nucalib.plots.wording import rate_name
from nucalib.stages.calibration import figures, findings
from nucalib.stages.calibration.tables import Tails
from nucalib.study.tables.detection import own_methods


def calibration_chapter(
    config: Config, fits: pd.DataFrame, tables: dict[str, pd.DataFrame], tails: Tails, folder: Path
) -> Chapter:
    """Save the figures in `folder`, and a user's methods' in methods/ there.

    A figure whose scenarios were not run is left out.
    """
    shown = {name: figures.featured(table) for name, table in tables.items()}
    is_list = "name" in fits and fits["name"].nunique() > 2
    body: list[Item] = [
        Text(text=_introduction(config, is_list)),
        _threshold_table(shown["thresholds"]),
    ]
    if is_list:
        body.append(_list_table(tables["list_rates"]))
    body.append(_fixed_alpha_table(shown["fixed_alpha"]))
    found = findings.fixed_alpha_findings(shown["fixed_alpha"])
    if config.analysis is None:
        found += findings.threshold_findings(shown["thresholds"], shown["power"])
    for method in ("bayes", *own_methods(fits)):
        stem = "" if method == "bayes" else f"methods/{method}_"
        drawn = _figures(config, fits, shown, tails, method)
        if is_list:
            caption = "each source's thresholds."
            drawn["thresholds"] = figures.list_thresholds(tables["thresholds"], method), caption
        for name, (figure, caption) in drawn.items():
            path = folder / f"{stem}{name}"
            body.append(saved_picture(figure, path, config, f"{method_name(method)}: {caption}"))
        if config.analysis or method != "bayes":
            found += findings.method_findings(shown["thresholds"], shown["power"], method)
        if config.analysis and method == "bayes":
            for other in ("bayes_factor", "llh"):
                found += findings.method_findings(shown["thresholds"], shown["power"][:0], other)
        coverage = shown["coverage"][shown["coverage"]["method"] == method]
        found += [
            f"{method}: " * (method != "bayes") + s for s in findings.coverage_findings(coverage)
        ]
    if config.analysis:  # the thresholds lead
        found += [found.pop(0), *findings.weighted_alpha_findings(shown["fixed_alpha"])]
    if is_list:
        found.append("tables/ has the thresholds, power and coverage of every source.")
    found += findings.event_threshold_findings(tables.get("event_thresholds"))
    title = "Calibration" + " of the Bayesian fit" * (not config.methods)
    return Chapter(title=title, findings=found + findings.convergence_findings(fits), body=body)


def _introduction(config: Config, is_list: bool) -> str:
    text = (
        "A source counts as detected when Pr(n̄ ≥ 1 | data) > α, where n̄ is its expected number "
        "of selected events. Any other method detects it when its statistic exceeds a threshold. "
        "All intervals on rates are 95% intervals. "
    )
    if config.analysis is None:
        return text + (
            f"Events lie within {config.selection.radius:g}° and above "
            f"{config.selection.min_energy_reco:g} GeV. Each α below holds only for its own "
            "declination and redshift, and for this study's exposure, selection, priors and "
            "simulator. The paper's model has a Rayleigh likelihood and no systematic errors. The "
            "fit that is flat in γ has the priors of `nucalib fit`."
        )
    text += "The Bayes factor B is what `nucalib fit` ranks among its scrambles for a p-value."
    if is_list:
        text += " The list's Bayesian statistic is the greatest of its sources'"
        text += "." if config.analysis.joint else ", as is every other method's."
        text += " This page shows the first sources, and tables/ has all."
    return text


def _figures(
    config: Config, fits: pd.DataFrame, tables: dict[str, pd.DataFrame], tails: Tails, method: str
) -> dict[str, tuple[Figure, str]]:
    """One method's figures and their captions, by name."""
    power, coverage, bias = (
        tables[n][tables[n]["method"] == method] for n in ("power", "coverage", "bias")
    )
    empty, alpha = figures.featured(fits[fits["kind"] == "background"]), config.calibration.alpha
    drawn = {
        "false_detections": (
            figures.false_detections(empty, tables["thresholds"], alpha, method, tails),
            "the fraction of background skies above each threshold, with 95% intervals. Points are "
            "the thresholds for the target rates.",
        )
    }
    if len(power):
        caption = "the fraction of injected sources that pass each calibrated threshold."
        drawn["power"] = figures.power_curves(tables["power"], method), caption
    if (coverage["truth"] == "prior").any():
        caption = "coverage of intervals with truths drawn from the prior."
        drawn["coverage_prior"] = figures.prior_coverage(coverage), caption
    if (coverage["truth"] == "fixed").any():
        caption = "coverage of intervals and limits at a fixed truth."
        if method == "bayes" and config.priors.intervals == "stated":
            caption += (
                " A stated prior pulls weak sources, and soft ones if it expects hard; limits "
                "always come from a flat one."
            )
        drawn["coverage_fixed"] = figures.fixed_coverage(coverage), caption
    if (bias["truth"] == "fixed").any():
        drawn["bias"] = figures.fixed_bias(bias), "bias at a fixed truth."
    return drawn


def _list_table(rates: pd.DataFrame) -> Table:
    shown = {
        "method": rates["method"].map(method_name),
        "each source's target": rates["target_rate"].map(rate_name),
        "count": [f"{k} of {n}" for k, n in zip(rates["n_false"], rates["n_trials"], strict=True)],
        "rate": rates["rate"],
        "from": rates["rate_lo"],
        "to": rates["rate_hi"],
        "if independent": rates["rate_if_independent"],
    }
    return Table.of(
        pd.DataFrame(shown), "Empty skies in which any source passes its own threshold."
    )


def _threshold_table(thresholds: pd.DataFrame) -> Table:
    rows = thresholds.dropna(subset="threshold")
    shown = pd.DataFrame(
        {
            "position": figures.position_labels(rows),
            "method": rows["method"].map(method_name),
            "target": rows["target_rate"].map(rate_name),
            "threshold": [findings.threshold_text(row) for row in rows.to_dict("records")],
            **({"from": rows["basis"]} if "basis" in rows else {}),
            **rate_cells(rows, "n_false"),
        }
    )
    caption = (
        "Thresholds, and their rates on independent background skies. The interval of a counted "
        "threshold includes its own error, so it should hold the target."
    )
    return Table.of(shown, caption)


def _fixed_alpha_table(rows: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        {
            "position": figures.position_labels(rows),
            "method": rows["method"].map(method_name),
            "injected events": rows["n_injected"],
            **rate_cells(rows, "n_detected"),
        }
    )
    return Table.of(shown, f"Detections at the fixed threshold α = {rows['alpha'].iloc[0]:g}.")


def rate_cells(rows: pd.DataFrame, count: str) -> dict[str, list[str]]:
    def cells(form: str, *columns: str) -> list[str]:
        return [form.format(*values) for values in rows[list(columns)].itertuples(index=False)]

    return {
        "count": cells("{:.0f} of {:.0f}", count, "n_trials"),
        "rate": cells("{:.3g}", "rate"),
        "interval": cells("{:.2g} to {:.2g}", "rate_lo", "rate_hi"),
        "flagged fits as no, as yes": cells(
            "{:.3g}, {:.3g}", "rate_if_flagged_no", "rate_if_flagged_yes"
        ),
    }
