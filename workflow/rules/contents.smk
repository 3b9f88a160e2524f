# What the study consists of; analysis.smk says the same of a user's own analysis.
POPULATION_CHAPTERS = [rules.population_chapter.output.chapter] * bool(SETTINGS.population.draws)
# The chapters of each target that has a report of its own, <target>.html.
TARGET_CHAPTERS = {
    "calibration": [rules.calibration_chapter.output.chapter],
    "ranks": [rules.rank_check.output.chapter],
    "paper": [
        rules.paper_chapter.output.chapter,
        *POPULATION_CHAPTERS,
        rules.llh_paper.output.chapter,
    ],
    "llh": [
        rules.llh_chapter.output.chapter,
        *[rules.llh_paper.output.chapter] * SETTINGS.fits_index,
    ],
    "wrong_models": [rules.compare_wrong_models.output.chapter],
    "tail": [rules.weigh_tail.output.chapter],
    "flares": [rules.flare_chapter.output.chapter],
}
# Those of report.html.
CHAPTERS = [
    *TARGET_CHAPTERS["calibration"],
    *TARGET_CHAPTERS["ranks"] * bool(SETTINGS.ranks.replicates),
    *POPULATION_CHAPTERS,
    *[rules.paper_chapter.output.chapter] * SETTINGS.fits_index,
    *TARGET_CHAPTERS["llh"],
    *(TARGET_CHAPTERS[stage][0] for stage in SETTINGS.also_run),
]
# By rule, the files that it writes only under some settings, or for several wildcards.
MAY_WRITE = (
    INPUTS_MAY_WRITE
    | CALIBRATION_MAY_WRITE
    | POPULATION_MAY_WRITE
    | PAPER_MAY_WRITE
    | LLH_MAY_WRITE
    | FLARES_MAY_WRITE
)
# The names of the files and folders that carry a fingerprint of the present settings.
FINGERPRINTED = {DETECTOR.name, BATCH_SOURCES.name, *SCENARIO_OF, *SAMPLE_FOLDERS.values()}
