from pathlib import Path

from nucalib.io.provenance import write_rows
from nucalib.study.batches import run_batch
from nucalib.study.methods.choice import study_methods
from nucalib.study.observatory import stored_observatory
from nucalib.study.running.jobs import job
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import scenario_skies

with job(snakemake) as config:
    observatory = stored_observatory(config, Path(snakemake.input.detector))
    skies = scenario_skies(config, observatory, Scenario(**snakemake.params.scenario))
    numbers = range(int(snakemake.wildcards.first), int(snakemake.wildcards.stop))
    rows = run_batch(skies, study_methods(skies, Path(snakemake.input.program)), numbers)
    write_rows(rows, Path(snakemake.output[0]), config.resolved())
