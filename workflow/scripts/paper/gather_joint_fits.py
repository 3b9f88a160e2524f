from pathlib import Path

from nucalib.io.provenance import write_csv, write_provenance, write_rows
from nucalib.stages.paper.ensemble_tables import joint_tables
from nucalib.study.batches import gather_batches
from nucalib.study.running.jobs import job, study_settings

with job(snakemake, for_paper=True) as config:
    fits = gather_batches(map(Path, snakemake.input))
    write_rows(fits, Path(snakemake.output.fits), config.resolved())
    tables = joint_tables(config, fits)
    for path in map(Path, snakemake.output.tables):
        write_csv(tables[path.stem], path)
    write_provenance(path.parent, study_settings(snakemake))
