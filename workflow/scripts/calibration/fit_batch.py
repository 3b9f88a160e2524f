from pathlib import Path

from nucalib.io.provenance import write_rows
from nucalib.study.running.batch_job import batch_rows
from nucalib.study.running.jobs import job
from nucalib.study.scenarios import Scenario

with job(snakemake) as config:
    scenario = Scenario(**snakemake.params.scenario)
    numbers = range(int(snakemake.wildcards.first), int(snakemake.wildcards.stop))
    files = {name: Path(path) for name, path in snakemake.input.items() if path}
    rows = batch_rows(config, scenario, numbers, **files)
    write_rows(rows, Path(snakemake.output[0]), config.resolved())
