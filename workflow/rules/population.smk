import json

from nucalib import __version__
from nucalib.config.population import DRAWN, NONE, PAPER
from nucalib.study.running.input_contents import file_digest

POPULATION_BATCHES = [
    RESULTS / f"inputs/populations/{numbers.start}-{numbers.stop}.npz"
    for numbers in SETTINGS.population.batches
]
DRAWING = {
    "format_version": 1,
    "nucalib_version": __version__,
    "seed": SETTINGS.seed,
    "cosmology": SETTINGS.sky.cosmology.model_dump(),
    **SETTINGS.population.model_dump(exclude={"sources", "draws", "draws_per_job"}),
}
SOURCE_FILES = {DRAWN: POPULATION_BATCHES, PAPER: [], NONE: []}
DRAWING_SCRIPT = (
    Path(str(workflow.current_basedir)).parent / "scripts/population/draw_populations.py"
)
SOURCE_SETTINGS = scenarios.source_settings(CONTENTS)
BATCH_SOURCES = RESULTS / f"inputs/sources-{fingerprint(SOURCE_SETTINGS)}.csv"


rule draw_populations:
    """Draw a batch of populations with popsynth, which needs an older Python."""
    input:
        script=ancient(DRAWING_SCRIPT),
    output:
        RESULTS / "inputs/populations/{first}-{stop}.npz",
    log:
        LOGS / "draw_populations/{first}-{stop}.log",
    conda:
        "../envs/popsynth.yaml"
    params:
        settings=lambda w: json.dumps(DRAWING | {"populations": [int(w.first), int(w.stop)]}),
        content=fingerprint(DRAWING, file_digest(DRAWING_SCRIPT)),
    shell:
        "python -I {input.script:q} {params.settings:q} {output:q} >{log:q} 2>&1"
        " || (tail -n 1 {log:q} >&2; false)"


rule population:
    """List the sources of the study's skies: drawn, the paper's or the user's."""
    input:
        SOURCE_FILES.get(SETTINGS.population.sources, ancient(SETTINGS.population.sources)),
    output:
        RESULTS / "inputs/sources.csv",
    log:
        LOGS / "population.log",
    conda:
        ENVIRONMENT
    params:
        sources=SOURCE_SETTINGS,
    script:
        "../scripts/population/list_sources.py"


# Joint batches read a copy that is set aside with them, and so needn't be made again on their return.
use rule population as batch_sources with:
    input:
        SOURCE_FILES.get(SETTINGS.population.sources, []),
    output:
        BATCH_SOURCES,
    log:
        LOGS / "batch_sources.log",


rule population_chapter:
    """Show the first drawn population against the formulas that it was drawn from."""
    input:
        POPULATION_BATCHES,
    output:
        chapter=RESULTS / "chapters/population.json",
        figures=figure_files("population"),
    log:
        LOGS / "population_chapter.log",
    conda:
        ENVIRONMENT
    params:
        settings=ALL_SETTINGS,
    script:
        "../scripts/population/population_chapter.py"


POPULATION_MAY_WRITE = {"draw_populations": RESULTS.glob("inputs/populations/[0-9]*-[0-9]*.npz")}
