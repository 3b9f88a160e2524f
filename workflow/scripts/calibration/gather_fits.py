from pathlib import Path

from nucalib.io.provenance import read_rows, write_rows, write_tables
from nucalib.stages.calibration.tables import calibration_tables, weighted_tails, with_best_of_list
from nucalib.study.batches import gather_batches, with_own_methods
from nucalib.study.running.jobs import job, own_batches

with job(snakemake) as config:
    fits = gather_batches(map(Path, snakemake.input.ours), without="bayes_(rank|z|contraction)_")
    fits, tails = with_own_methods(fits, own_batches(snakemake)), None
    if config.analysis:
        fits = with_best_of_list(fits)
        tails = weighted_tails(read_rows(Path(snakemake.input.tails)), fits, config)
    write_rows(fits, Path(snakemake.output.fits), config.resolved())
    write_tables(
        calibration_tables(config, fits, tails), snakemake.output.tables, config.resolved()
    )
