from dataclasses import asdict

CALIBRATION_TABLES = ["thresholds", "fixed_alpha", "power", "coverage", "bias"]
if SETTINGS.calibration.engine == "stan":
    CALIBRATION_TABLES.append("event_thresholds")
SCENARIOS = scenarios(SETTINGS)


SCENARIO_OF = {scenario_folder(scenario): scenario for plan in PLANS for scenario in plan}


rule fit_batch:
    """Simulate and fit one batch of a scenario's replicates."""
    input:
        program=STAN_PROGRAM,
        detector=DETECTOR,
    output:
        RESULTS / "batches/{scenario}/{first}-{stop}.nc",
    log:
        LOGS / "fit_batch/{scenario}/{first}-{stop}.log",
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
        batch_files(SCENARIOS),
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


rule calibration:
    input:
        RESULTS / "calibration.html",


FINGERPRINTED.update(SCENARIO_OF)
MAY_WRITE["gather_fits"] = [RESULTS / "tables/event_thresholds.csv"]
MAY_WRITE["calibration_chapter"] = figure_files("power", "coverage_prior", "coverage_fixed", "bias")
CHAPTERS.insert(0, rules.calibration_chapter.output.chapter)
TARGET_CHAPTERS["calibration"] = [rules.calibration_chapter.output.chapter]
