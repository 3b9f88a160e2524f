"""What the Snakefile and its jobs need: batch files, fingerprints, logs and locks."""
