import shutil
from pathlib import Path

from nucalib.bayes.compiler import compiled_program
from nucalib.io.files import written_whole
from nucalib.study.jobs import job

with job(snakemake), written_whole(Path(snakemake.output[0])) as partial:
    shutil.copy(compiled_program(snakemake.wildcards.program), partial)
