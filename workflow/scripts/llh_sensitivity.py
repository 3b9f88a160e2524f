from pathlib import Path

from nucalib.detector.storage import load_detector
from nucalib.provenance import write_csv, write_provenance
from nucalib.study.jobs import job
from nucalib.study.llh_sensitivity import sensitivity_table
from nucalib.study.observatory import configured_observatory

with job(snakemake) as config:
    observatory = configured_observatory(config, load_detector(Path(snakemake.input.detector)))
    path = Path(snakemake.output[0])
    write_csv(sensitivity_table(config, observatory), path)
    write_provenance(path.parent, config.resolved())
