from pathlib import Path

from nucalib.study.jobs import job
from nucalib.study.mceq import mean_flux, write_flux

with job(snakemake) as config:
    write_flux(mean_flux(list(map(Path, snakemake.input))), Path(snakemake.output[0]), config)
