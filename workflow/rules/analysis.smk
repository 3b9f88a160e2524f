# A user's own analysis, in place of the other stages: what `nucalib calibrate` runs.


rule gather_tails:
    """Gather the weighted skies of every test and method."""
    input:
        batch_files(TAIL_PLAN),
        *own_batch_files(TAIL_PLAN).values(),
    output:
        RESULTS / "tails.nc",
    log:
        LOGS / "gather_tails.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/analysis/gather_tails.py"


rule describe_analysis:
    """Say what was calibrated, and store the empty skies for `nucalib significance`."""
    input:
        fits=rules.gather_fits.output.fits,
        tails=rules.gather_tails.output[0],
    output:
        chapter=RESULTS / "chapters/analysis.json",
        calibration=RESULTS / "calibration.nc",
        tables=[RESULTS / "tables/response_check.csv"],
    log:
        LOGS / "describe_analysis.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/analysis/describe_analysis.py"


# contents.smk explains these names.
CHAPTERS = [
    rules.calibration_chapter.output.chapter,
    rules.llh_chapter.output.chapter,
    *[rules.rank_check.output.chapter] * bool(SETTINGS.methods and SETTINGS.ranks.replicates),
    rules.describe_analysis.output.chapter,
]
TARGET_CHAPTERS = {"calibration": CHAPTERS}
MAY_WRITE = INPUTS_MAY_WRITE | CALIBRATION_MAY_WRITE
FINGERPRINTED = {DETECTOR.name, *SCENARIO_OF}
