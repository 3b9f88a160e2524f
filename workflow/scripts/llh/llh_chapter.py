from pathlib import Path

from nucalib.io.provenance import read_rows, write_csv
from nucalib.stages.calibration.comparison_chapter import llh_chapter
from nucalib.study.running.jobs import job
from nucalib.study.tables import comparison as llh_comparison

with job(snakemake) as config:
    fits, rates = read_rows(Path(snakemake.input.fits)), config.calibration.target_rates
    tables = {
        "power_difference": llh_comparison.power_difference_table(fits, rates, config.seed),
        "method_bias": llh_comparison.method_bias_table(fits),
        "method_coverage": llh_comparison.method_coverage_table(fits),
    }
    for path in map(Path, snakemake.output.tables):
        write_csv(tables[path.stem], path)
    chapter = llh_chapter(
        config, fits, tables, Path(snakemake.output.chapter).parents[1] / "figures"
    )
    chapter.write(Path(snakemake.output.chapter))
