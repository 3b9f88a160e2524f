from nucalib.study.joint.scenarios import joint_batch_files, joint_scenarios

JOINT_RANK_SCENARIOS = {s: n for s, n in joint_scenarios(SETTINGS).items() if s.kind == "prior"}


rule rank_check:
    """Test the ranks of truths drawn from the prior, and the reliability of probabilities."""
    input:
        single=batch_files(rank_scenarios(SETTINGS)),
        joint=joint_batch_files(CONTENTS, RESULTS, JOINT_RANK_SCENARIOS),
    output:
        ranks=RESULTS / "ranks.nc",
        tables=[RESULTS / "tables/ranks.csv", RESULTS / "tables/reliability.csv"],
        chapter=RESULTS / "chapters/ranks.json",
        figures=figure_files("reliability", "ranks_single_ecdf"),
    log:
        LOGS / "rank_check.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/checks/rank_check.py"


rule compare_wrong_models:
    """Set each wrong model's false detections, power and coverage beside the correct one's."""
    input:
        batch_files(wrong_model_scenarios(SETTINGS)),
    output:
        fits=RESULTS / "wrong_model_fits.nc",
        table=RESULTS / "tables/wrong_models.csv",
        chapter=RESULTS / "chapters/wrong_models.json",
        figures=figure_files("wrong_models"),
    log:
        LOGS / "compare_wrong_models.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/checks/compare_wrong_models.py"


rule weigh_tail:
    """Weight skies with sources back to background, for thresholds out to 5σ."""
    input:
        batches=batch_files(tail_scenarios(SETTINGS)),
        detector=rules.detector.output[0],
        llh=rules.llh_sensitivity.output.curves if SETTINGS.llh.sensitivity.declinations else [],
    output:
        calibration=RESULTS / "calibration.nc",
        tables=[
            RESULTS / f"tables/tail_{name}.csv"
            for name in ("thresholds", "fixed_alpha", "reach", "plain")
        ],
        chapter=RESULTS / "chapters/tail.json",
        figures=figure_files("tail", "tail_reach"),
    log:
        LOGS / "weigh_tail.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/checks/weigh_tail.py"


rule ranks:
    input:
        RESULTS / "ranks.html",


rule wrong_models:
    input:
        RESULTS / "wrong_models.html",


rule tail:
    input:
        RESULTS / "tail.html",


MAY_WRITE["rank_check"] = [
    path
    for model in ("single", *(f"joint_{case}" for case in JOINT_CASES))
    for kind in ("ecdf", "histograms", "coverage", "contraction")
    for path in figure_files(f"ranks_{model}_{kind}")
]
TARGET_CHAPTERS["ranks"] = [rules.rank_check.output.chapter]
TARGET_CHAPTERS["wrong_models"] = [rules.compare_wrong_models.output.chapter]
TARGET_CHAPTERS["tail"] = [rules.weigh_tail.output.chapter]
if SETTINGS.ranks.replicates:
    CHAPTERS.insert(1, rules.rank_check.output.chapter)
