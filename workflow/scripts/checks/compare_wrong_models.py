from pathlib import Path

from nucalib.io.provenance import write_rows, write_tables
from nucalib.stages.wrong_models.chapter import wrong_model_chapter
from nucalib.stages.wrong_models.tables import wrong_model_table
from nucalib.study.batches import gather_batches
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    fits = gather_batches(map(Path, snakemake.input))
    write_rows(fits, Path(snakemake.output.fits), config.resolved())
    table = wrong_model_table(fits, config.wrong_models.target_rate, config.calibration.alpha)
    write_tables({"wrong_models": table}, [snakemake.output.table], config.resolved())
    chapter = wrong_model_chapter(config, table, Path(snakemake.output.figures[0]).parent)
    chapter.write(Path(snakemake.output.chapter))
