from nucalib.study.scenarios import FIT_KEYS, batch_ranges, fingerprint, scenarios

CALIBRATION_TABLES = ["thresholds", "fixed_alpha", "power", "coverage", "bias"]
SCENARIOS = scenarios(SETTINGS)


def scenario_folder(scenario):
    return f"{scenario.name}-{fingerprint(SETTINGS.resolved(*FIT_KEYS), scenario.content)}"


def batch_files(planned):
    return [
        RESULTS / f"batches/{folder}/{numbers.start}-{numbers.stop}.nc"
        for scenario, replicates in planned.items()
        for folder in [scenario_folder(scenario)]
        for numbers in batch_ranges(replicates, SETTINGS.batch_size)
    ]


SCENARIO_OF = {scenario_folder(scenario): scenario for scenario in SCENARIOS}


rule fit_batch:
    """Simulate and fit one batch of a scenario's replicates."""
    input:
        ATMOSPHERE,
        program=STAN_PROGRAM,
        detector=rules.detector.output[0],
    output:
        RESULTS / "batches/{scenario}/{first}-{stop}.nc",
    log:
        LOGS / "fit_batch/{scenario}/{first}-{stop}.log",
    conda:
        ENVIRONMENT
    params:
        scenario=lambda wildcards: SCENARIO_OF[wildcards.scenario].content,
    message:
        "Fitting replicates {wildcards.first} to {wildcards.stop} of {wildcards.scenario}"
    script:
        "../scripts/fit_batch.py"


rule gather_fits:
    """Gather the batches into a row a replicate, and make the tables from those rows."""
    input:
        batch_files(SCENARIOS),
    output:
        fits=RESULTS / "fits.nc",
        tables=[RESULTS / f"tables/{name}.csv" for name in CALIBRATION_TABLES],
    log:
        LOGS / "gather_fits.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved(),
    script:
        "../scripts/gather_fits.py"


rule calibration:
    """Draw the calibration's figures, and write its chapter of the report."""
    input:
        fits=rules.gather_fits.output.fits,
        tables=rules.gather_fits.output.tables,
    output:
        chapter=RESULTS / "chapters/calibration.json",
        figures=figure_files("false_detections"),
    log:
        LOGS / "calibration.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/calibration_chapter.py"


CHAPTERS.insert(0, rules.calibration.output.chapter)
