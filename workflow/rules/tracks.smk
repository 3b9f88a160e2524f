TRACKS = RESULTS / "tracks"
TRACK_SETTINGS = [SETTINGS.resolved("seed", "tracks"), fingerprint(CONTENTS.resolved("tracks"))]
SAMPLE_FOLDERS = {
    sample: f"{sample}-{fingerprint(SETTINGS.seed, CONTENTS.tracks.sample_settings(sample))}"
    for sample in SETTINGS.tracks.study.samples
}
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
    output:
        TRACKS / "batches/{sample}-{content}/{first}-{stop}.nc",
    log:
        LOGS / "tracks/{sample}-{content}/{first}-{stop}.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/tracks/tracks_sample.py"


rule tracks_tables:
    """Weigh the samples into efficiencies, fake rates and thresholds."""
    input:
        [
            path
            for sample, (events, batch) in SETTINGS.tracks.study.samples.items()
            for folder in [TRACKS / "batches" / SAMPLE_FOLDERS[sample]]
            for path in batch_paths(folder, events, batch, aside=set_aside_path(RESULTS, folder))
        ],
    output:
        [TRACKS / f"tables/{name}.csv" for name in TRACK_TABLES],
        TRACKS / "tables/provenance.json",
    log:
        LOGS / "tracks/tables.log",
    conda:
        ENVIRONMENT
    params:
        settings=TRACK_SETTINGS,
    script:
        "../scripts/tracks/tracks_tables.py"


rule tracks:
    """The study of track reconstruction, with a page of its own."""
    input:
        rules.tracks_tables.output,
    output:
        figure_files(*TRACK_FIGURES, folder="tracks/figures"),
        page=TRACKS / "report.html",
    log:
        LOGS / "tracks/report.log",
    conda:
        ENVIRONMENT
    params:
        settings=TRACK_SETTINGS,
    script:
        "../scripts/tracks/tracks_report.py"
