from pathlib import Path

from nucalib.io.provenance import write_rows
from nucalib.stages.tracks.samples import fit_sample
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    batch = snakemake.wildcards
    rows = fit_sample(config, batch.sample, range(int(batch.first), int(batch.stop)))
    write_rows(rows, Path(snakemake.output[0]), config.resolved())
