from pathlib import Path

from nucalib.io.provenance import write_csv, write_provenance
from nucalib.stages.llh.sensitivity import sensitivity_table
from nucalib.study.observatory import stored_observatory
from nucalib.study.running.jobs import job, study_settings

with job(snakemake, for_paper=True) as config:
    observatory = stored_observatory(config, Path(snakemake.input.detector))
    path = Path(snakemake.output[0])
    write_csv(sensitivity_table(config, observatory), path)
    write_provenance(path.parent, study_settings(snakemake))
