if workflow.is_main_process and not SETTINGS.analysis:
    if SETTINGS.detector != BUILTIN:
        checked(check_seasons, key="detector")
    if SETTINGS.atmosphere != BUILTIN:
        checked(check_atmosphere, key="atmosphere")
    if SETTINGS.sky.source_spectrum.table is not None:
        checked(check_spectrum, key="sky.source_spectrum.table")

DETECTOR_KEYS = ("detector", "seasons", "livetime", "background", "ang_err_systematic")
SAMPLE_KEYS = {"response", "cone", "mjd_min", "mjd_max"}
DETECTOR_SETTINGS = CONTENTS.resolved(*DETECTOR_KEYS)
if SETTINGS.analysis:
    DETECTOR_SETTINGS |= CONTENTS.analysis.model_dump(include=SAMPLE_KEYS)
# It is set aside with its batches. To make it again would make Snakemake fit them again.
DETECTOR = RESULTS / f"inputs/detector-{fingerprint(DETECTOR_SETTINGS)}.npz"
STAN_PROGRAM = RESULTS / "inputs/stan/point_sources"


rule detector:
    """Convert the detector once, so that no later job reads a release or a cache."""
    output:
        DETECTOR,
    log:
        LOGS / "detector.log",
    conda:
        ENVIRONMENT
    params:
        settings=DETECTOR_SETTINGS,
    script:
        "../scripts/inputs/detector.py"


rule compile_model:
    """Compile a Stan program, once for all jobs."""
    output:
        RESULTS / "inputs/stan/{program}",
    log:
        LOGS / "compile_model/{program}.log",
    priority: 10
    conda:
        ENVIRONMENT
    params:
        sources=stan_digest(),
    script:
        "../scripts/inputs/compile_model.py"


INPUTS_MAY_WRITE = {"compile_model": [STAN_PROGRAM, STAN_PROGRAM.with_name("latent_energies")]}
