from pathlib import Path

from nucalib.io.provenance import write_rows, write_tables
from nucalib.study.batches import gather_batches
from nucalib.study.running.jobs import job
from nucalib.study.tables.detection import fixed_alpha_table, power_table, threshold_table
from nucalib.study.tables.estimates import bias_table, coverage_table
from nucalib.study.tables.reliability import event_threshold_table

with job(snakemake) as config:
    fits = gather_batches(map(Path, snakemake.input), without="bayes_(rank|z|contraction)_")
    write_rows(fits, Path(snakemake.output.fits), config.resolved())
    thresholds = threshold_table(fits, config.calibration.target_rates)
    tables = {
        "thresholds": thresholds,
        "fixed_alpha": fixed_alpha_table(fits, config.calibration.alpha),
        "power": power_table(fits, thresholds),
        "coverage": coverage_table(fits),
        "bias": bias_table(fits),
    }
    if config.calibration.engine == "stan":
        tables["event_thresholds"] = event_threshold_table(fits, config.calibration.target_rates)
    write_tables(tables, snakemake.output.tables, config.resolved())
