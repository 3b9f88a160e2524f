from pathlib import Path

from nucalib.stages.mceq.flux import month_flux, write_flux
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    database = Path(Path(snakemake.input[0]).read_text(encoding="utf-8"))
    flux = month_flux(config.mceq, snakemake.wildcards.month, database)
    write_flux(flux, Path(snakemake.output[0]), config)
