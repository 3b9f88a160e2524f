from pathlib import Path

import pandas as pd
import xarray as xr

from nucalib.io.provenance import read_rows, write_csv, write_provenance
from nucalib.stages.paper.chapter import FigureFolder, paper_chapter
from nucalib.stages.paper.ensemble_chapter import ensemble_chapter
from nucalib.stages.paper.sky import read_sky
from nucalib.stages.paper.tables import table_3, table_4, totals_table
from nucalib.study.running.jobs import job, study_settings

with job(snakemake, for_paper=True) as config:
    stored, sources = snakemake.input, read_rows(Path(snakemake.input.sources))
    trees = dict(zip(config.paper.cases, map(xr.load_datatree, stored.joint), strict=True))
    joint = {case: tree for case, tree in trees.items() if tree.children}
    tables = {
        "paper_table_3": table_3(config, sources),
        "paper_table_4": table_4(config, sources, joint),
        "paper_totals": totals_table(config, joint),
    }
    for path in map(Path, snakemake.output.tables):
        write_csv(tables[path.stem], path)
    write_provenance(path.parent, study_settings(snakemake))
    folder = FigureFolder(Path(snakemake.output.figures[0]).parent, config)
    folder.remove_optional()
    events, single = read_sky(Path(stored.events)), xr.load_datatree(stored.single)
    chapter = paper_chapter(folder, events, tables, single, joint)
    if stored.ensembles:
        fits, *summaries = map(Path, stored.ensembles)
        tables = {path.stem: pd.read_csv(path) for path in summaries}
        more = ensemble_chapter(config, read_rows(fits), tables, folder.picture)
        chapter.findings += more.findings
        chapter.body += more.body
    chapter.write(Path(snakemake.output.chapter))
