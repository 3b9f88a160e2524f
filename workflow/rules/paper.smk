JOINT_POSTERIORS = {case: RESULTS / f"paper/joint_{case}.nc" for case in SETTINGS.paper.cases}


rule paper_sky:
    """Simulate one northern sky, and fit all its sources together in each case."""
    input:
        ATMOSPHERE,
        program=STAN_PROGRAM,
        detector=rules.detector.output[0],
        sources=rules.population.output[0],
    output:
        events=RESULTS / "paper/events.nc",
        sources=RESULTS / "paper/sources.nc",
        posteriors=list(JOINT_POSTERIORS.values()),
        summary=RESULTS / "paper/joint_summary.csv",
    log:
        LOGS / "paper_sky.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved(*FIT_KEYS),
        paper=SETTINGS.paper.model_dump(mode="json", include={"sky", "cases", "joint"}),
    script:
        "../scripts/paper_sky.py"


rule paper_single_source:
    """Fit that sky's first source alone, with all of its events and with fewer."""
    input:
        ATMOSPHERE,
        programs=sorted({STAN_PROGRAM, STAN_PROGRAM.parent / SETTINGS.paper.single_source.program}),
        detector=rules.detector.output[0],
        sources=rules.population.output[0],
        events=rules.paper_sky.output.events,
    output:
        posterior=RESULTS / "paper/single_source.nc",
        summary=RESULTS / "paper/single_source_summary.csv",
    log:
        LOGS / "paper_single_source.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.paper.single_source.model_dump(mode="json"),
    script:
        "../scripts/paper_single_source.py"
