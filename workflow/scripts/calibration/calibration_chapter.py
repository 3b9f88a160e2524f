from pathlib import Path

import pandas as pd

from nucalib.io.provenance import read_rows
from nucalib.stages.calibration.chapter import calibration_chapter
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    fits = read_rows(Path(snakemake.input.fits))
    tables = {Path(path).stem: pd.read_csv(path) for path in snakemake.input.tables}
    chapter = calibration_chapter(config, fits, tables, Path(snakemake.output.figures[0]).parent)
    chapter.write(Path(snakemake.output.chapter))
