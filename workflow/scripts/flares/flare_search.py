from pathlib import Path

from nucalib.io.provenance import write_tables
from nucalib.stages.flares.search import search_tables, stored_flare_sample
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    sample = stored_flare_sample(config, Path(snakemake.input.sky))
    tables = search_tables(config, sample, snakemake.threads)
    write_tables(tables, snakemake.output, config.resolved())
