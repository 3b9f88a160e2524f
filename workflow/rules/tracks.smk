from nucalib.config.tracks import BUILTIN_ARRAYS

TRACKS = RESULTS / "tracks"
TRACK_FILES = [
    file
    for file in (SETTINGS.tracks.study.array, SETTINGS.tracks.prior.table)
    if file not in ("builtin", *BUILTIN_ARRAYS)
]
TRACK_TABLES = [
    *("selections", "curves", "comparison", "background_tail", "purity"),
    *("resolution", "regimes", "regime_odds", "reliability", "display"),
]
TRACK_FIGURES = [
    *("rejection", "background_tail", "resolution"),
    *("regimes", "reliability", "event_display"),
]


rule tracks_sample:
    """Simulate and reconstruct one batch of events."""
    input:
        TRACK_FILES,
    output:
        TRACKS / "batches/{sample}/{first}-{stop}.nc",
    log:
        LOGS / "tracks/{sample}/{first}-{stop}.log",
    conda:
        ENVIRONMENT
    params:
        seed=SETTINGS.seed,
        settings=lambda wildcards: SETTINGS.tracks.sample_settings(wildcards.sample),
    script:
        "../scripts/tracks_sample.py"


rule tracks_tables:
    """Weigh the samples into efficiencies, fake rates and thresholds."""
    input:
        [
            path
            for sample, (events, batch) in SETTINGS.tracks.study.samples.items()
            for path in batch_paths(TRACKS / "batches" / sample, events, batch)
        ],
    output:
        [TRACKS / f"tables/{name}.csv" for name in TRACK_TABLES],
        TRACKS / "tables/provenance.json",
    log:
        LOGS / "tracks/tables.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved("seed", "tracks"),
    script:
        "../scripts/tracks_tables.py"


rule tracks:
    """The study of track reconstruction, with a page of its own."""
    input:
        rules.tracks_tables.output,
    output:
        [TRACKS / f"figures/{name}.{kind}" for name in TRACK_FIGURES for kind in ("png", "pdf")],
        page=TRACKS / "report.html",
    log:
        LOGS / "tracks/report.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/tracks_report.py"
