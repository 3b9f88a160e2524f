"""The chapter that says which analysis was calibrated, and on what skies."""

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.notes import model_notes
from nucalib.analysis.significance.p_values import AT_POLE, is_testable
from nucalib.plots.report import Chapter, Text
from nucalib.plots.wording import listed
from nucalib.study.scrambled_skies import tested_groups, without_ranks

_SKIES = {
    "scrambled": "The skies are these events at new right ascensions, plus any simulated source. "
    "Each is analysed as `nucalib fit` analyses the real one.",
    "simulated": "The skies are simulated from the modelled background, so the thresholds hold for "
    "real events only as far as that model does.",
}


def analysis_chapter(analysis: Analysis, sample_notes: list[str]) -> Chapter:
    """Return what `nucalib fit` would say of its events and model, and how the skies are made."""
    assert analysis.config.analysis is not None
    sample, findings = analysis.sample, [_SKIES[analysis.config.analysis.skies]]
    if poles := [s.name for s in analysis.sources if not is_testable(s, sample.real_sky)]:
        findings.append(f"Left out: {listed(poles)}; {AT_POLE}.")
    beside = [
        group.sources[place].name
        for group, places in tested_groups(analysis)
        if len(group.sources) > 1 and not group.pooling
        for place in places
        if place is not None
    ]
    if beside:
        findings.append(
            f"{listed(beside)} are fitted together with their neighbours, which emit nothing in "
            "these skies. The other methods take each source alone."
        )
    if analysis.config.methods and (short := [s.name for s in without_ranks(analysis)]):
        findings.append(
            f"No rank check is made for {listed(short)}: near a pole or in a cut-out, scrambles "
            "are not Poisson draws of the background."
        )
    notes = sample_notes + model_notes(analysis)
    return Chapter(
        title="The analysis", findings=findings + notes[:1], body=[Text(text=n) for n in notes]
    )
