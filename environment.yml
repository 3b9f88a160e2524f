# The programs that pip can't provide. `make` adds the Python packages of pyproject.toml.
name: nucalib
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cmdstan>=2.37
  - cmdstanpy>=1.3
  - conda
  - pip
