from pathlib import Path

from nucalib.study.jobs import job
from nucalib.study.observatory import store_inputs

with job(snakemake) as config:
    store_inputs(config, Path(snakemake.output[0]))
