from pathlib import Path

import pandas as pd

from nucalib.io.provenance import read_rows, write_csv, write_provenance
from nucalib.stages.tracks.tables import study_tables
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    rows = pd.concat([read_rows(Path(path)) for path in snakemake.input], ignore_index=True)
    folder = Path(snakemake.output[0]).parent
    for name, table in study_tables(rows, config).items():
        write_csv(table, folder / f"{name}.csv")
    write_provenance(folder, config.resolved())
