import shutil
from pathlib import Path

from nucalib.bayes.stan.compiler import compiled_program
from nucalib.io.files import written_whole
from nucalib.study.running.jobs import job

with job(snakemake), written_whole(Path(snakemake.output[0])) as partial:
    shutil.copy(compiled_program(snakemake.wildcards.program), partial)
