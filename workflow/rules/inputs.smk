from nucalib.io.files import PROJECT

SKY_FILES = [
    *checked(atmosphere_files, key="atmosphere"),
    *checked(spectrum_files, key="sky.source_spectrum.table"),
]


rule detector:
    """Convert the detector once, so that no later job reads a release or a cache."""
    input:
        checked(release_files, SETTINGS.background == "data", key="detector"),
    output:
        RESULTS / "inputs/detector.npz",
    log:
        LOGS / "detector.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved(
            "detector", "seasons", "livetime", "background", "ang_err_systematic"
        ),
    script:
        "../scripts/detector.py"


rule compile_model:
    """Compile a Stan program, once for all jobs."""
    input:
        PROJECT / "stan/{program}.stan",
        sorted(PROJECT.glob("stan/parts/*.stan")),
    output:
        RESULTS / "inputs/stan/{program}",
    log:
        LOGS / "compile_model/{program}.log",
    priority: 10
    conda:
        ENVIRONMENT
    script:
        "../scripts/compile_model.py"


STAN_PROGRAM = RESULTS / "inputs/stan/point_sources"
