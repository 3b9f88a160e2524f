rule report:
    """Gather the stages' chapters into one self-contained page."""
    input:
        CHAPTERS,
    output:
        report(RESULTS / "report.html", caption="../report/page.rst", category="Findings"),
    log:
        LOGS / "report.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/report/report.py"


use rule report as target_report with:
    input:
        lambda wildcards: TARGET_CHAPTERS[wildcards.target],
    output:
        RESULTS / "{target,[a-z_]+}.html",
    log:
        LOGS / "report_{target}.log",


ruleorder: report > target_report
