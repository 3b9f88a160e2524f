rule compare_wrong_models:
    """Set each wrong model's false detections, power and coverage beside the correct one's."""
    input:
        batch_files(scenarios.wrong_model_scenarios(SETTINGS)),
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
        batches=batch_files(TAIL_PLAN),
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
