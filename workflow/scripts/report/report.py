from pathlib import Path

from nucalib.plots.report import Chapter, write_report
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    chapters = [Chapter.read(Path(path)) for path in snakemake.input]
    write_report(Path(snakemake.output[0]), f"nucalib study: {config.name}", chapters, config)
