from pathlib import Path

from nucalib.io.provenance import read_tables
from nucalib.stages.flares.chapter import flare_chapter
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    tables = read_tables(snakemake.input)
    chapter = flare_chapter(config, tables, Path(snakemake.output.figures[0]).parent)
    chapter.write(Path(snakemake.output.chapter))
