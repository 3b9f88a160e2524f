from pathlib import Path

from nucalib.io.provenance import write_rows
from nucalib.study.batches import gather_batches
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    rows = gather_batches(map(Path, snakemake.input))
    write_rows(rows, Path(snakemake.output[0]), config.resolved())
