from pathlib import Path

from nucalib.io.provenance import write_tables
from nucalib.stages.flares.performance import FlarePerformance
from nucalib.stages.flares.search import stored_flare_sample
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    sample, name = stored_flare_sample(config, Path(snakemake.input.sky)), snakemake.wildcards.table
    table = getattr(FlarePerformance(config, sample, snakemake.threads), name)()
    write_tables({name: table}, snakemake.output, config.resolved())
