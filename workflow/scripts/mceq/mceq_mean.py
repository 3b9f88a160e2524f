from pathlib import Path

from nucalib.stages.mceq.flux import mean_flux, write_flux
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    write_flux(mean_flux(list(map(Path, snakemake.input))), Path(snakemake.output[0]), config)
