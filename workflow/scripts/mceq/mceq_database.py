from pathlib import Path

from nucalib.stages.mceq.flux import checked_database
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    Path(snakemake.output[0]).write_text(str(checked_database(config.mceq)), encoding="utf-8")
