rule report:
    """Gather the stages' chapters into one self-contained page."""
    input:
        CHAPTERS,
    output:
        RESULTS / "report.html",
    log:
        LOGS / "report.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved(),
    script:
        "../scripts/report.py"
