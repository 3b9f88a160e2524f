from pathlib import Path

import pandas as pd

from nucalib.io.provenance import write_tables
from nucalib.stages.tail.chapter import tail_chapter
from nucalib.stages.tail.tables import tail_results
from nucalib.study.batches import gather_batches
from nucalib.study.observatory import stored_observatory
from nucalib.study.running.jobs import job, study_settings

with job(snakemake, for_paper=True) as config:
    observatory = stored_observatory(config, Path(snakemake.input.detector))
    fits = gather_batches(map(Path, snakemake.input.batches))
    calibration, tables = tail_results(config, observatory, fits)
    calibration.write(Path(snakemake.output.calibration), config.resolved())
    write_tables(tables, snakemake.output.tables, study_settings(snakemake))
    if snakemake.input.llh:
        tables["sensitivity"] = pd.read_csv(snakemake.input.llh)
    chapter = tail_chapter(config, tables, Path(snakemake.output.figures[0]).parent)
    chapter.write(Path(snakemake.output.chapter))
