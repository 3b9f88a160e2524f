from pathlib import Path

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.calibration_query import CalibrationQuery
from nucalib.io.provenance import read_rows, write_tables
from nucalib.stages.calibration.analysis_chapter import analysis_chapter
from nucalib.stages.calibration.tables import stored_calibration
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    query = CalibrationQuery.of_study(config.resolved())
    analysis = Analysis.read(query, query.joint)
    fits, tails = read_rows(Path(snakemake.input.fits)), read_rows(Path(snakemake.input.tails))
    calibration = stored_calibration(analysis, fits, tails)
    calibration.write(Path(snakemake.output.calibration), config.resolved())
    account = analysis.sample.account(query, analysis.config)
    write_tables(account.tables, snakemake.output.tables, config.resolved())
    analysis_chapter(analysis, account.notes).write(Path(snakemake.output.chapter))
