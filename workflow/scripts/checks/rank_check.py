from pathlib import Path

from nucalib.io.provenance import write_rows, write_tables
from nucalib.stages.ranks.chapter import rank_chapter
from nucalib.study.batches import gather_batches
from nucalib.study.running.jobs import job
from nucalib.study.tables.ranks import gather_ranks, rank_table
from nucalib.study.tables.reliability import reliability_table

with job(snakemake) as config:
    single = gather_batches(map(Path, snakemake.input.single))
    ranks = gather_ranks([single, *(gather_batches([Path(p)]) for p in snakemake.input.joint)])
    write_rows(ranks, Path(snakemake.output.ranks), config.resolved())
    tables = {"ranks": rank_table(ranks), "reliability": reliability_table(single)}
    write_tables(tables, snakemake.output.tables, config.resolved())
    chapter = rank_chapter(config, ranks, tables, Path(snakemake.output.figures[0]).parent)
    chapter.write(Path(snakemake.output.chapter))
