"""The calibration study's figures and its chapter of the report."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from nucalib.config import Config
from nucalib.plots.report import Chapter, Item, Picture, Table, Text, saved_picture
from nucalib.plots.style import METHOD_NAMES
from nucalib.plots.wording import probability
from nucalib.stages.calibration import figures, findings
from nucalib.study.tables.detection import BAYESIAN


def calibration_chapter(
    config: Config, fits: pd.DataFrame, tables: dict[str, pd.DataFrame], folder: Path
) -> Chapter:
    """Save the figures in `folder`. One whose scenarios were not run is left out."""

    def picture(name: str, figure: Figure, caption: str) -> Picture:
        return saved_picture(figure, folder / name, config, caption)

    thresholds, power, coverage = tables["thresholds"], tables["power"], tables["coverage"]
    body: list[Item] = [
        Text(
            text="A source counts as detected when Pr(n̄ ≥ 1 | data) > α, where n̄ is its expected "
            f"number of events within {config.selection.radius:g}° and above "
            f"{config.selection.min_energy_reco:g} GeV. Each α below holds only for its own "
            "declination and redshift, and for this study's exposure, selection, priors and "
            "simulator. The paper's model has a Rayleigh likelihood and no systematic errors. The "
            "fit that is flat in γ has the priors of `nucalib fit`. All intervals on rates are 95% "
            "intervals."
        ),
        picture(
            "false_detections",
            figures.false_detections(fits, thresholds, config.calibration.alpha),
            "The fraction of background skies above each threshold, with 95% intervals. Points are "
            "the thresholds that half of those skies chose for the target rates.",
        ),
        _threshold_table(thresholds),
        _fixed_alpha_table(tables["fixed_alpha"]),
    ]
    if len(power):
        caption = "The fraction of injected sources that pass each calibrated threshold."
        body.append(picture("power", figures.power_curves(power), caption))
    if (coverage["truth"] == "prior").any():
        caption = "Coverage of highest-density intervals with truths drawn from the prior."
        body.append(picture("coverage_prior", figures.prior_coverage(coverage), caption))
    if (coverage["truth"] == "fixed").any():
        caption = (
            "Coverage of intervals and limits at a fixed truth, with the study's priors. "
            "A stated prior pulls weak sources, and soft ones if it expects hard; "
            "limits always come from a flat one."
        )
        body.append(picture("coverage_fixed", figures.fixed_coverage(coverage), caption))
        body.append(picture("bias", figures.fixed_bias(tables["bias"]), "Their bias."))
    return Chapter(
        title="Calibration of the Bayesian fit",
        findings=[
            *findings.fixed_alpha_findings(tables["fixed_alpha"]),
            *findings.threshold_findings(thresholds, power),
            *findings.coverage_findings(coverage),
            *findings.event_threshold_findings(tables.get("event_thresholds")),
            *findings.convergence_findings(fits),
        ],
        body=body,
    )


def _threshold_table(thresholds: pd.DataFrame) -> Table:
    rows = thresholds.dropna(subset="threshold")
    shown = pd.DataFrame(
        {
            "position": figures.position_labels(rows),
            "method": rows["method"].map(METHOD_NAMES),
            "target": rows["target_rate"],
            "threshold": [
                f"α = {probability(value)}" if method in BAYESIAN else f"TS = {value:.2f}"
                for method, value in zip(rows["method"], rows["threshold"], strict=True)
            ],
            **rate_cells(rows, "n_false"),
        }
    )
    caption = (
        "Thresholds, and their rates on independent background skies. The interval includes the "
        "threshold's own error, so it should hold the target."
    )
    return Table.of(shown, caption)


def _fixed_alpha_table(rows: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        {
            "position": figures.position_labels(rows),
            "method": rows["method"].map(METHOD_NAMES),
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
