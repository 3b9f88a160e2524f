from pathlib import Path

import pandas as pd

from nucalib.stages.flares.chapter import flare_chapter
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    text = dict.fromkeys(["name", "names", "season"], str)
    tables = {Path(path).stem: pd.read_csv(path, converters=text) for path in snakemake.input}
    chapter = flare_chapter(config, tables, Path(snakemake.output.figures[0]).parent)
    chapter.write(Path(snakemake.output.chapter))
