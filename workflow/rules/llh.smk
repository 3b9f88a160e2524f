PAPER_LLH_TABLES = ["source_strengths", "paper_llh_fits", "paper_llh_contours"]


rule llh_sensitivity:
    """Find the likelihood ratio's sensitivity and discovery potentials over the northern sky."""
    input:
        detector=rules.detector.output[0],
    output:
        curves=RESULTS / "tables/sensitivity.csv",
    log:
        LOGS / "llh_sensitivity.log",
    conda:
        ENVIRONMENT
    params:
        settings=PAPER_CONTENTS.resolved(*(key for key in FIT_KEYS if key != "priors")),
        sensitivity=SETTINGS.llh.sensitivity.model_dump(mode="json"),
    script:
        "../scripts/llh/llh_sensitivity.py"


rule llh_paper:
    """Fit each source of the paper's sky, and draw the paper's Figures 2 and 10."""
    input:
        detector=rules.detector.output[0],
        sources=rules.population.output[0],
        events=rules.paper_sky.output.events,
        posterior=JOINT_POSTERIORS.get("independent", []),
        curves=rules.llh_sensitivity.output.curves if SETTINGS.llh.sensitivity.declinations else [],
    output:
        chapter=RESULTS / "chapters/llh_paper.json",
        tables=[RESULTS / f"tables/{name}.csv" for name in PAPER_LLH_TABLES],
    log:
        LOGS / "llh_paper.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/llh/llh_paper.py"


rule skyllh:
    """Optional: fit one simulated release with the real SkyLLH, and plot its fits against ours."""
    input:
        rules.detector.output,
        rules.population.output,
    output:
        table=RESULTS / "skyllh/fits.csv",
        figures=figure_files("skyllh"),
    log:
        LOGS / "skyllh.log",
    conda:
        ENVIRONMENT
    params:
        settings=CONTENTS.resolved(*FIT_KEYS, "whole_sky"),
        sources=SOURCE_SETTINGS,
        skyllh=SETTINGS.llh.skyllh.model_dump(mode="json"),
    script:
        "../scripts/llh/skyllh_comparison.py"


rule llh:
    """The likelihood ratio's two chapters, as a page of their own."""
    input:
        RESULTS / "llh.html",


LLH_MAY_WRITE = {"llh_paper": figure_files("llh_sensitivity", "llh_regions")}
