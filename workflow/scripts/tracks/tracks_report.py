from pathlib import Path

from nucalib.stages.tracks.report import write_tracks_report
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    write_tracks_report(Path(snakemake.output.page).parent, config)
