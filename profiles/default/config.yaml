# Snakemake applies this profile unless another is named.
software-deployment-method: [conda]
rerun-incomplete: true
# Each study has a lock of its own, which a killed Snakemake can't leave behind.
nolock: true
