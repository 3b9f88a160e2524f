from dataclasses import asdict
from typing import get_args

from nucalib.config.paper import Case

JOINT_CASES = get_args(Case)
CALIBRATION_TABLES = ["thresholds", "fixed_alpha", "power", "coverage", "bias"]
if SETTINGS.analysis:
    CALIBRATION_TABLES += ["list_rates"]
elif SETTINGS.calibration.engine == "stan":
    CALIBRATION_TABLES += ["event_thresholds"]
RANK_TABLES = ["ranks"] if SETTINGS.analysis else ["ranks", "reliability"]
COMPARISON_TABLES = ["power_difference", "method_bias", "method_coverage"]
# A lone source of a user's analysis is fitted by quadrature, and so waits for no compiler.
NEEDS_STAN = (
    not SETTINGS.analysis
    or SOURCES > 1
    or SETTINGS.analysis.joint
    or SETTINGS.calibration.engine == "stan"
)


rule fit_batch:
    """Simulate and fit one batch of a scenario's replicates."""
    input:
        program=STAN_PROGRAM if NEEDS_STAN else [],
        detector=DETECTOR,
    output:
        RESULTS / "batches/{scenario}/{first}-{stop}.nc",
    log:
        LOGS / "fit_batch/{scenario}/{first}-{stop}.log",
    # A tail is the longest job, so it starts first.
    priority: lambda wildcards: int(SCENARIO_OF[wildcards.scenario].kind == "tail")
    conda:
        ENVIRONMENT
    params:
        scenario=lambda wildcards: asdict(SCENARIO_OF[wildcards.scenario]),
    message:
        "Fitting replicates {wildcards.first} to {wildcards.stop} of {wildcards.scenario}"
    script:
        "../scripts/calibration/fit_batch.py"


rule gather_fits:
    """Gather the batches into a row a replicate, and make the tables from those rows."""
    input:
        **own_batch_files(CALIBRATION_PLAN),
        ours=batch_files(CALIBRATION_PLAN),
        tails=RESULTS / "tails.nc" if SETTINGS.analysis else [],
    output:
        fits=RESULTS / "fits.nc",
        tables=report(
            [RESULTS / f"tables/{name}.csv" for name in CALIBRATION_TABLES],
            caption="../report/tables.rst",
            category="Tables",
        ),
    log:
        LOGS / "gather_fits.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/calibration/gather_fits.py"


rule calibration_chapter:
    """Draw the calibration's figures, and write its chapter of the report."""
    input:
        fits=rules.gather_fits.output.fits,
        tables=rules.gather_fits.output.tables,
        tails=rules.gather_fits.input.tails,
    output:
        chapter=RESULTS / "chapters/calibration.json",
        figures=figure_files("false_detections"),
    log:
        LOGS / "calibration_chapter.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/calibration/calibration_chapter.py"


rule llh_chapter:
    """Compare the methods on the same replicates, and write that chapter of the report."""
    input:
        fits=rules.gather_fits.output.fits,
    output:
        chapter=RESULTS / "chapters/llh.json",
        tables=[RESULTS / f"tables/{name}.csv" for name in COMPARISON_TABLES],
    log:
        LOGS / "llh_chapter.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/calibration/comparison_chapter.py"


rule rank_check:
    """Test the ranks of truths drawn from the prior, and the reliability of probabilities."""
    input:
        **own_batch_files(RANK_PLAN),
        single=[] if SETTINGS.analysis else batch_files(RANK_PLAN),
        joint=batch_files({s: n for s, n in JOINT_PLAN.items() if s.kind == "prior"}),
    output:
        ranks=RESULTS / "ranks.nc",
        tables=[RESULTS / f"tables/{name}.csv" for name in RANK_TABLES],
        chapter=RESULTS / "chapters/ranks.json",
        figures=[] if SETTINGS.analysis else figure_files("reliability", "ranks_single_ecdf"),
    log:
        LOGS / "rank_check.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/calibration/rank_check.py"


rule calibration:
    input:
        RESULTS / "calibration.html",


CALIBRATION_MAY_WRITE = {
    "gather_fits": [RESULTS / "tables/event_thresholds.csv"],
    "calibration_chapter": [
        *figure_files("power", "coverage_prior", "coverage_fixed", "bias", "thresholds"),
        *RESULTS.glob("figures/methods/*.p[nd][gf]"),
    ],
    "llh_chapter": figure_files("power_difference", "roc", "method_bias", "method_coverage"),
    "rank_check": [
        path
        for model in ("single", *(f"joint_{case}" for case in JOINT_CASES))
        for kind in ("ecdf", "histograms", "coverage", "contraction")
        for path in figure_files(f"ranks_{model}_{kind}")
    ],
}
