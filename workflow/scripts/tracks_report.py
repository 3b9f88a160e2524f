from pathlib import Path

from nucalib.plots.tracks_report import write_tracks_report
from nucalib.study.jobs import job

with job(snakemake) as config:
    write_tracks_report(Path(snakemake.output.page).parent, config)
