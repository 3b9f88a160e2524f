from pathlib import Path

from nucalib.study.jobs import job
from nucalib.study.mceq import checked_database

with job(snakemake) as config:
    Path(snakemake.output[0]).write_text(str(checked_database(config.mceq)), encoding="utf-8")
