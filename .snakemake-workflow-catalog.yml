usage:
  mandatory-flags:
    desc: >-
      Install nucalib into the conda environment of environment.yml first, as `make environment`
      does, and use that environment's Snakemake.
    flags:
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
