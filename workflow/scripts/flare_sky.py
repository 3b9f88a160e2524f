from pathlib import Path

from nucalib.study.flare_stage import store_flare_sky
from nucalib.study.jobs import job

with job(snakemake) as config:
    store_flare_sky(config, Path(snakemake.output[0]))
