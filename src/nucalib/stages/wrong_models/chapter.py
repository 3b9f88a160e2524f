"""The chapter on wrong models."""

from pathlib import Path

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from scipy.stats import fisher_exact

from nucalib.config import Config
from nucalib.config.checks import REFERENCE, Variant
from nucalib.plots.report import Chapter, Table, Text, saved_picture
from nucalib.plots.style import GREY, METHOD_COLOURS, PAGE_WIDTH, new_figure
from nucalib.plots.wording import listed, percent

_MEASURES = {
    "false_rate": "false detections",
    "false_rate_fixed_alpha": "false detections at the fixed α",
    "power": "power",
    "power_recalibrated": "power after recalibration",
    "coverage_n": "coverage of n̄",
    "coverage_log10_luminosity": "coverage of L",
    "coverage_gamma": "coverage of γ",
}
_PLOTTED = ("false_rate", "power", "coverage_n", "coverage_gamma")
_CLEAR = 0.01


def describe(variant: Variant) -> str:
    """Return a phrase that lists how a variant differs from the correct model."""
    changes = {
        f"the {variant.simulator} simulator": variant.simulator,
        f"the {variant.likelihood} likelihood": variant.likelihood,
        f"tables filled from {variant.table_sample or 0:,} events": variant.table_sample,
        f"AngErr × {variant.ang_err_factor:g}": variant.ang_err_factor != 1,
        f"energies × {variant.energy_factor:g}": variant.energy_factor != 1,
        f"exposure × {variant.exposure_factor:g}": variant.exposure_factor != 1,
        f"an atmosphere tilted by E^{variant.atmospheric_tilt:g}": variant.atmospheric_tilt,
        f"a source cut off at {variant.source_cutoff or 0:g} GeV": variant.source_cutoff,
        f"another prior on {listed(list(variant.priors) or [''])}": variant.priors,
    }
    return listed([text for text, made in changes.items() if made] or ["the correct model"])


def wrong_model_figure(table: pd.DataFrame) -> Figure:
    """Return each variant's main rates with 95% intervals, beside the correct model's."""
    variants = list(table["variant"].unique())
    measures = [measure for measure in _PLOTTED if (table["measure"] == measure).any()]
    figure = new_figure(PAGE_WIDTH, 1.0 + 0.28 * len(variants))
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, measure in zip(panels, measures, strict=True):
        rows = table[table["measure"] == measure]
        errors = [rows["rate"] - rows["rate_lo"], rows["rate_hi"] - rows["rate"]]
        y = rows["variant"].map(variants.index)
        axes.axvline(rows["rate"].iloc[0], color=GREY, ls="--", lw=1)
        axes.errorbar(rows["rate"], y, xerr=errors, fmt="o", ms=4, color=METHOD_COLOURS["bayes"])
        axes.set_xlabel(_MEASURES[measure].replace("n̄", r"$\bar n$"))
    panels[0].set_yticks(range(len(variants)), [name.replace("_", " ") for name in variants])
    panels[0].invert_yaxis()
    sns.despine(figure)
    return figure


def wrong_model_chapter(config: Config, table: pd.DataFrame, folder: Path) -> Chapter:
    """Return the chapter from a `wrong_model_table`, and save its figure in `folder`."""
    settings, target = config.wrong_models, table["target_rate"].iloc[0]
    reference = table[table["variant"] == REFERENCE.name].set_index("measure")
    findings = [
        f"With {describe(variant)} ({variant.name}): "
        f"{_changes(table[table['variant'] == variant.name].set_index('measure'), reference)}."
        for variant in settings.variants
    ]
    cells = table.assign(
        cell=[
            f"{row['count']}/{row['n_trials']} ({row['rate_lo']:.3f}–{row['rate_hi']:.3f})"
            for _, row in table.iterrows()
        ],
        measure=table["measure"].map(_MEASURES),
    ).pivot_table("cell", "variant", "measure", aggfunc="first", sort=False)
    text = (
        f"False detections and power use the threshold that the correct model gives for a rate of "
        f"{percent(target)}; the source has {settings.events:g} expected events. Coverage is of "
        "90% intervals, with truths from the prior."
    )
    caption = "Each wrong model beside the correct one (dashed), with 95% intervals."
    return Chapter(
        title="Wrong models",
        findings=findings,
        body=[
            Text(text=text),
            saved_picture(wrong_model_figure(table), folder / "wrong_models", config, caption),
            Table.of(cells.reset_index(), "Counts, and 95% intervals of their rates."),
        ],
    )


def _changes(rows: pd.DataFrame, reference: pd.DataFrame) -> str:
    """Return the main rates in words, each compared with the correct model's by Fisher's test."""
    parts = []
    for measure in (m for m in _PLOTTED if m in rows.index):
        pair = pd.concat([rows.loc[[measure]], reference.loc[[measure]]])
        counts = pair.assign(missed=pair["n_trials"] - pair["count"])[["count", "missed"]]
        own, correct = pair["rate"]
        clear = fisher_exact(counts.to_numpy(int)).pvalue < _CLEAR
        change = f"{'up' if own > correct else 'down'} from" if clear else "consistent with"
        parts.append(f"{_MEASURES[measure]} {percent(own)} ({change} {percent(correct)})")
    return listed(parts)
