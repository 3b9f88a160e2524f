from pathlib import Path

from nucalib.io.provenance import read_rows, write_tables
from nucalib.stages.calibration.comparison_chapter import comparison_chapter
from nucalib.stages.calibration.tables import with_all_sources
from nucalib.study.running.jobs import job
from nucalib.study.tables import comparison

with job(snakemake) as config:
    fits, rates = read_rows(Path(snakemake.input.fits)), config.calibration.target_rates
    tables = {
        "power_difference": comparison.power_difference_table(fits, rates, config.seed),
        "method_bias": comparison.method_bias_table(with_all_sources(fits)),
        "method_coverage": comparison.method_coverage_table(with_all_sources(fits)),
    }
    write_tables(tables, snakemake.output.tables, config.resolved())
    path = Path(snakemake.output.chapter)
    comparison_chapter(config, fits, tables, path.parents[1] / "figures").write(path)
