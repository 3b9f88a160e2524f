from pathlib import Path

from nucalib.io.provenance import write_tables
from nucalib.study.flare_performance import FlarePerformance
from nucalib.study.flare_stage import stored_flare_sample
from nucalib.study.jobs import job

with job(snakemake) as config:
    sample, name = stored_flare_sample(config, Path(snakemake.input.sky)), snakemake.wildcards.table
    table = getattr(FlarePerformance(config, sample, snakemake.threads), name)()
    write_tables({name: table}, snakemake.output, config.resolved())
