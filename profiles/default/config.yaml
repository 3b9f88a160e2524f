# Snakemake applies this profile unless another is named.
software-deployment-method: [conda]
rerun-incomplete: true
