"""A folder for each Snakemake target: its tables, figures and chapter."""
