"""The chapter on ranks and on the reliability of probabilities."""

from pathlib import Path

import pandas as pd

from nucalib.calibration import Rate
from nucalib.config import Config
from nucalib.plots.report import Chapter, Item, Table, Text, saved_picture
from nucalib.plots.style import inputs_note
from nucalib.plots.wording import counted, listed, percent
from nucalib.stages.ranks import figures
from nucalib.study.tables.ranks import FAMILY_LEVEL, RANK_DRAWS

_OWN_METHODS = (
    "A method of your own has ranks if it gives posterior draws of a source's parameters. It can "
    "pass only if its priors are those of the study, from which the truths are drawn."
)
_FIGURES = {
    "ecdf": (
        figures.rank_ecdf,
        "the ranks' ECDF less the uniform one, with 95% simultaneous bands",
    ),
    "histograms": (figures.rank_histograms, "rank histograms, with 99% bands for each bin"),
    "coverage": (figures.coverage_at_every_level, "coverage at every level, with 95% bands"),
    "contraction": (figures.z_against_contraction, "the error of each fit against what it learnt"),
}


def rank_chapter(
    config: Config, ranks: pd.DataFrame, tables: dict[str, pd.DataFrame], folder: Path
) -> Chapter:
    if ranks.empty:
        return Chapter(title="Ranks", findings=[], body=[Text(text=_OWN_METHODS)])
    note = inputs_note(config.model_copy(update={"simulator": "matched"}))
    body: list[Item] = [
        Text(
            text="Each sky comes from a draw of the prior, by the simulator that follows the "
            f"likelihood. If the fit is right, the truth's rank among {RANK_DRAWS} of its draws is "
            "uniform for every quantity."
        )
    ]
    findings = []
    for (scenario, method), fits in ranks.groupby(["scenario", "method"], sort=False):
        stem, model = "ranks_single", "the single-source model"
        if method != "bayes":
            stem, model = f"methods/{method}_ranks", f"the method {method}"
        elif (case := str(scenario).removesuffix("_prior")).startswith("joint_"):
            stem, model = f"ranks_{case}", f"the {case.removeprefix('joint_')} joint model"
        tests = tables["ranks"].query("scenario == @scenario and method == @method")
        findings.append(_verdict(model, tests))
        for name, (draw, caption) in _FIGURES.items():
            if name == "contraction" and method != "bayes":  # its prior is not known
                continue
            path = folder / f"{stem}_{name}"
            body.append(saved_picture(draw(fits), path, config, f"For {model}: {caption}.", note))
    columns = ["scenario", "method", "quantity", "n_trials", "p_value", "p_corrected", "passed"]
    caption = (
        f"Tests of uniformity. A quantity passes if its corrected p-value exceeds {FAMILY_LEVEL}."
    )
    body.append(Table.of(tables["ranks"][columns], caption))
    if config.methods:
        body.append(Text(text=_OWN_METHODS))
    if "reliability" not in tables:
        return Chapter(title="Ranks", findings=findings, body=body)
    reliability = tables["reliability"]
    caption = "Stated probabilities against how often they came true, with 95% intervals."
    body.append(
        saved_picture(
            figures.reliability_diagram(reliability), folder / "reliability", config, caption, note
        )
    )
    return Chapter(
        title="Ranks and reliability", findings=findings + _reliability(reliability), body=body
    )


def _verdict(model: str, tests: pd.DataFrame) -> str:
    least = tests.sort_values("p_value").iloc[0]
    sample = f"{least['n_trials']:,} replicates, {least['n_flagged']:,} flagged"
    if tests["passed"].all():
        subject = f"all {len(tests)} quantities" if len(tests) > 1 else least["quantity"]
        return (
            f"T{model[1:]} passes the rank check on {subject} ({sample}; "
            f"least corrected p-value {least['p_corrected']:.2g})."
        )
    failed = listed(list(tests.loc[~tests["passed"], "quantity"]))
    return f"T{model[1:]} FAILS the rank check on {failed} ({sample})."


def _reliability(table: pd.DataFrame) -> list[str]:
    findings = []
    for claim, subject, outcome in (
        ("association", "events", "came from the source"),
        ("detection", "skies", "had n̄ ≥ 1"),
    ):
        rows = table[(table["claim"] == claim)]
        middle = rows.iloc[int((rows["stated"] - 0.9).abs().argmin())]
        rate = Rate(*middle[["n_true", "n_trials", "fraction_lo", "fraction_hi"]])
        inside = rows["stated"].between(rows["fraction_lo"], rows["fraction_hi"])
        findings.append(
            f"Of {subject} given a probability of {percent(middle['stated'])} on average, "
            f"{counted(rate)} {outcome}. The stated probability lies within the interval in "
            f"{inside.sum()} of {len(rows)} bins."
        )
    return findings
