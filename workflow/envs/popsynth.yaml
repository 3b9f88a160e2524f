# popsynth can't be imported on Python 3.11 or with SciPy 1.9.3 or later, and Snakemake needs 3.11.
channels:
  - conda-forge
dependencies:
  - python=3.10
  - setuptools<81
  - pip
  - pip:
      - popsynth==1.1.1
      - scipy==1.8.1
      - numpy==1.24.4
      - ipython_genutils
