from pathlib import Path

from nucalib.io.provenance import write_rows
from nucalib.study.joint.batches import run_joint_batch
from nucalib.study.joint.scenarios import JointScenario
from nucalib.study.observatory import stored_observatory
from nucalib.study.running.jobs import job
from nucalib.study.sources import read_populations

with job(snakemake, for_paper=True) as config:
    rows = run_joint_batch(
        config,
        stored_observatory(config, Path(snakemake.input.detector)),
        read_populations(Path(snakemake.input.sources)),
        JointScenario(snakemake.wildcards.kind, snakemake.wildcards.case),
        range(int(snakemake.wildcards.first), int(snakemake.wildcards.stop)),
        Path(snakemake.input.program),
    )
    write_rows(rows, Path(snakemake.output[0]), config.resolved())
