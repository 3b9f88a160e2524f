from pathlib import Path

from nucalib.io.provenance import read_rows, read_tables
from nucalib.stages.calibration.chapter import calibration_chapter
from nucalib.stages.calibration.tables import weighted_tails
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    fits, tables = read_rows(Path(snakemake.input.fits)), read_tables(snakemake.input.tables)
    tails = {}
    if config.analysis:
        tails = weighted_tails(read_rows(Path(snakemake.input.tails)), fits, config)
    folder = Path(snakemake.output.figures[0]).parent
    calibration_chapter(config, fits, tables, tails, folder).write(Path(snakemake.output.chapter))
