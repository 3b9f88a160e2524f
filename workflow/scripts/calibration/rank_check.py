from pathlib import Path

import pandas as pd

from nucalib.io.provenance import write_rows, write_tables
from nucalib.stages.ranks.chapter import rank_chapter
from nucalib.study.batches import gather_batches
from nucalib.study.running.jobs import job, own_batches
from nucalib.study.tables.ranks import gather_ranks, rank_table
from nucalib.study.tables.reliability import reliability_table

with job(snakemake) as config:
    single, tables = gather_batches(map(Path, snakemake.input.single)), {}
    parts = [
        gather_ranks([gather_batches(map(Path, paths))], method)
        for method, paths in own_batches(snakemake).items()
    ]
    if len(single):
        joint = (gather_batches([Path(path)]) for path in snakemake.input.joint)
        parts.insert(0, gather_ranks([single, *joint]))
        tables["reliability"] = reliability_table(single)
    ranks, path = pd.concat(parts, ignore_index=True), Path(snakemake.output.chapter)
    write_rows(ranks, Path(snakemake.output.ranks), config.resolved())
    tables["ranks"] = rank_table(ranks)
    write_tables(tables, snakemake.output.tables, config.resolved())
    rank_chapter(config, ranks, tables, path.parents[1] / "figures").write(path)
