from pathlib import Path

from nucalib.study.observatory import store_inputs
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    store_inputs(config, Path(snakemake.output[0]))
