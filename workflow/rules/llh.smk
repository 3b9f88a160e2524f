COMPARISON_TABLES = ["power_difference", "method_bias", "method_coverage"]


rule llh_sensitivity:
    """Find the likelihood ratio's sensitivity and discovery potentials over the northern sky."""
    input:
        ATMOSPHERE,
        detector=rules.detector.output[0],
        sources=rules.population.output[0],
    output:
        curves=RESULTS / "tables/sensitivity.csv",
        sources=RESULTS / "tables/source_strengths.csv",
    log:
        LOGS / "llh_sensitivity.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved("seed", "atmosphere", "simulator", "selection", "sky"),
        sensitivity=SETTINGS.llh.sensitivity.model_dump(mode="json"),
    script:
        "../scripts/llh_sensitivity.py"


rule llh:
    """Compare the two methods on the same replicates, and write that chapter of the report."""
    input:
        fits=rules.gather_fits.output.fits,
        tables=rules.llh_sensitivity.output if SETTINGS.llh.sensitivity.declinations else [],
    output:
        chapter=RESULTS / "chapters/llh.json",
        tables=[RESULTS / f"tables/{name}.csv" for name in COMPARISON_TABLES],
    log:
        LOGS / "llh.log",
    conda:
        ENVIRONMENT
    params:
        figures=lambda wildcards, output: str(Path(output.chapter).parents[1] / "figures"),
    script:
        "../scripts/llh_chapter.py"


rule skyllh:
    """Optional: fit one simulated release with the real SkyLLH, and plot its fits against ours."""
    input:
        ATMOSPHERE,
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
        settings=SETTINGS.resolved("seed", "atmosphere", "simulator", "sky", "whole_sky"),
        skyllh=SETTINGS.llh.skyllh.model_dump(mode="json"),
    script:
        "../scripts/skyllh_comparison.py"


CHAPTERS.append(rules.llh.output.chapter)
