from pathlib import Path

from nucalib.detector.storage import save_detector
from nucalib.study.jobs import job
from nucalib.study.observatory import configured_detector

with job(snakemake) as config:
    save_detector(configured_detector(config), Path(snakemake.output[0]))
