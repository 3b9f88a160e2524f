FLARES = RESULTS / "flares"
FLARE_SEARCH_TABLES = [
    *("summary", "hemispheres", "binomial", "binomial_trials", "limits"),
    *("variability", "events", "seasons", "fake_flares"),
]
FLARE_PERFORMANCE_TABLES = ["reach", "durations", "recovery", "distributions", "variability_reach"]
FLARE_CATALOGUE = [] if SETTINGS.flares.catalogue == BUILTIN else [SETTINGS.flares.catalogue]
FLARE_SETTINGS = SETTINGS.flares.model_dump(mode="json")


rule flare_sky:
    """Store the events to search: a release's own, or a simulated sky's."""
    input:
        SKY_FILES,
        FLARE_CATALOGUE,
        checked(release_files, True, key="detector"),
        rules.detector.output,
    output:
        FLARES / "sky.npz",
    log:
        LOGS / "flares/sky.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved("seed", "atmosphere", "simulator", "likelihood", "sky"),
        simulated=FLARE_SETTINGS["simulated"],
    script:
        "../scripts/flare_sky.py"


rule flare_search:
    """Search the catalogue, and calibrate it on scrambles that all its sources share."""
    input:
        FLARE_CATALOGUE,
        sky=rules.flare_sky.output[0],
    output:
        [FLARES / f"tables/{name}.csv" for name in FLARE_SEARCH_TABLES],
    log:
        LOGS / "flares/search.log",
    conda:
        ENVIRONMENT
    threads: 16
    params:
        settings=FLARE_SETTINGS | {"performance": None},
    script:
        "../scripts/flare_search.py"


rule flare_performance:
    """Inject flares, for one table of what the search can find."""
    input:
        FLARE_CATALOGUE,
        sky=rules.flare_sky.output[0],
    output:
        FLARES / "performance/{table}.csv",
    log:
        LOGS / "flares/{table}.log",
    conda:
        ENVIRONMENT
    threads: 2
    params:
        settings=FLARE_SETTINGS | {"posterior_trials": None, "variability": None},
    script:
        "../scripts/flare_performance.py"


rule flare_chapter:
    """Draw the multi-flare paper's figures, and write that chapter of the report."""
    input:
        rules.flare_search.output,
        [FLARES / f"performance/{name}.csv" for name in FLARE_PERFORMANCE_TABLES],
    output:
        chapter=RESULTS / "chapters/flares.json",
        figures=directory(FLARES / "figures"),
    log:
        LOGS / "flares/chapter.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/flare_chapter.py"


rule flares:
    input:
        RESULTS / "flares.html",


TARGET_CHAPTERS["flares"] = [rules.flare_chapter.output.chapter]
