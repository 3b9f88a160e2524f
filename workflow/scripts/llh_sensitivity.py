from pathlib import Path

from nucalib.detector.storage import load_detector
from nucalib.provenance import write_csv
from nucalib.study.jobs import job
from nucalib.study.llh_sensitivity import sensitivity_table, source_strengths
from nucalib.study.observatory import configured_observatory
from nucalib.study.sources import read_populations

with job(snakemake) as config:
    observatory = configured_observatory(config, load_detector(Path(snakemake.input.detector)))
    entries = read_populations(Path(snakemake.input.sources))[0]
    write_csv(sensitivity_table(config, observatory), Path(snakemake.output.curves))
    write_csv(source_strengths(config, observatory, entries), Path(snakemake.output.sources))
