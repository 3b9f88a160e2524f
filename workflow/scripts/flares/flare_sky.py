from pathlib import Path

from nucalib.stages.flares.search import store_flare_sky
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    store_flare_sky(config, Path(snakemake.output[0]))
