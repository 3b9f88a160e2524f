FLARES = RESULTS / "flares"
FLARE_SEARCH_TABLES = [
    *("summary", "hemispheres", "binomial", "binomial_trials", "limits"),
    *("variability", "events", "seasons", "fake_flares"),
]
FLARE_PERFORMANCE_TABLES = ["reach", "durations", "recovery", "distributions", "variability_reach"]
FLARE_PERFORMANCE_FILES = [FLARES / f"performance/{name}.csv" for name in FLARE_PERFORMANCE_TABLES]
FLARE_FIGURES = [
    *("catalogue", "significances", "cumulative", "binomial", "binomial_trials", "weights"),
    *("fake_flares", *FLARE_PERFORMANCE_TABLES),
]
FLARE_SETTINGS = CONTENTS.flares.model_dump(mode="json")
FLARE_SKY_SETTINGS = [
    CONTENTS.resolved(*DETECTOR_KEYS, "seed", "atmosphere", "simulator", "likelihood", "sky"),
    WHOLE_RELEASE,
    FLARE_SETTINGS["catalogue"],
    FLARE_SETTINGS["simulated"],
]


rule flare_sky:
    """Store the events to search: a release's own, or a simulated sky's."""
    input:
        rules.detector.output,
    output:
        FLARES / "sky.npz",
    log:
        LOGS / "flares/sky.log",
    conda:
        ENVIRONMENT
    params:
        settings=FLARE_SKY_SETTINGS,
    script:
        "../scripts/flares/flare_sky.py"


rule flare_search:
    """Search the catalogue, and calibrate it on scrambles that all its sources share."""
    input:
        sky=rules.flare_sky.output[0],
    output:
        [FLARES / f"tables/{name}.csv" for name in FLARE_SEARCH_TABLES],
    log:
        LOGS / "flares/search.log",
    conda:
        ENVIRONMENT
    threads: 16
    params:
        sky=FLARE_SKY_SETTINGS,
        settings=FLARE_SETTINGS | {"performance": None},
    script:
        "../scripts/flares/flare_search.py"


rule flare_performance:
    """Inject flares, for one table of what the search can find."""
    input:
        sky=rules.flare_sky.output[0],
    output:
        FLARES / "performance/{table}.csv",
    log:
        LOGS / "flares/{table}.log",
    conda:
        ENVIRONMENT
    threads: 2
    params:
        sky=FLARE_SKY_SETTINGS,
        settings=FLARE_SETTINGS | {"posterior_trials": None, "variability": None},
    script:
        "../scripts/flares/flare_performance.py"


rule flare_chapter:
    """Draw the multi-flare paper's figures, and write that chapter of the report."""
    input:
        rules.flare_search.output,
        FLARE_PERFORMANCE_FILES,
    output:
        chapter=RESULTS / "chapters/flares.json",
        figures=figure_files("catalogue", folder="flares/figures"),
    log:
        LOGS / "flares/chapter.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/flares/flare_chapter.py"


rule flares:
    input:
        RESULTS / "flares.html",


FLARES_MAY_WRITE = {
    "flare_performance": FLARE_PERFORMANCE_FILES,
    "flare_chapter": figure_files(*FLARE_FIGURES, folder="flares/figures"),
}
