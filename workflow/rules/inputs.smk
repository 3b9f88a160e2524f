rule detector:
    """Convert the detector once, so that no later job reads a release or a cache."""
    output:
        RESULTS / "inputs/detector.npz",
    log:
        LOGS / "detector.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved("detector", "seasons", "livetime"),
    script:
        "../scripts/detector.py"
