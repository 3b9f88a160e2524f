JOINT_BATCHES = batch_files(JOINT_PLAN)
JOINT_TABLES = ["stated", "fixed_alpha", "thresholds", "coverage", "bias"]
JOINT_POSTERIORS = {case: RESULTS / f"paper/joint_{case}.nc" for case in SETTINGS.paper.cases}
PAPER_SKY_SETTINGS = [
    PAPER_CONTENTS.resolved(*FIT_KEYS),
    SETTINGS.paper.model_dump(mode="json", include={"sky", "cases", "joint"}),
    SOURCE_SETTINGS,
    stan_digest(),
]


rule paper_sky:
    """Simulate one northern sky, and fit all its sources together in each case."""
    input:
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
        settings=PAPER_SKY_SETTINGS,
    script:
        "../scripts/paper/paper_sky.py"


rule paper_single_source:
    """Fit that sky's first source alone, with all of its events and with fewer."""
    input:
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
        sky=PAPER_SKY_SETTINGS,
        settings=SETTINGS.paper.single_source.model_dump(mode="json"),
    script:
        "../scripts/paper/paper_single_source.py"


# Simulates one batch of skies around all sources, and fits each by one joint model.
use rule fit_batch as joint_batch with:
    input:
        program=STAN_PROGRAM,
        detector=DETECTOR,
        sources=BATCH_SOURCES,
    output:
        RESULTS / "joint_batches/{scenario}/{first}-{stop}.nc",
    log:
        LOGS / "joint_batch/{scenario}/{first}-{stop}.log",


rule gather_joint_fits:
    """Gather the joint fits into one file, and make the tables from its rows."""
    input:
        JOINT_BATCHES,
    output:
        fits=RESULTS / "joint_fits.nc",
        tables=[RESULTS / f"tables/joint_{name}.csv" for name in JOINT_TABLES],
    log:
        LOGS / "gather_joint_fits.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/paper/gather_joint_fits.py"


rule paper_chapter:
    """Draw the paper's figures and tables, and write their chapter of the report."""
    input:
        events=rules.paper_sky.output.events,
        sources=rules.paper_sky.output.sources,
        joint=rules.paper_sky.output.posteriors,
        single=rules.paper_single_source.output.posterior,
        ensembles=rules.gather_joint_fits.output if JOINT_BATCHES else [],
    output:
        chapter=RESULTS / "chapters/paper.json",
        figures=figure_files("paper_figure_1", "paper_figure_3"),
        tables=[RESULTS / f"tables/paper_{name}.csv" for name in ("table_3", "table_4", "totals")],
    log:
        LOGS / "paper_chapter.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/paper/paper_chapter.py"


rule paper:
    input:
        RESULTS / "paper.html",


PAPER_MAY_WRITE = {
    "paper_sky": [RESULTS / f"paper/joint_{case}.nc" for case in JOINT_CASES],
    "paper_chapter": figure_files(
        *(f"paper_figure_{number}" for number in range(4, 10)),
        *("paper_table_3", "paper_table_4"),
        *("joint_stated", "joint_false_detections", "joint_total"),
    ),
}
