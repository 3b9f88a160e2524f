# snakemake --profile profiles/slurm. See docs/clusters.md.
executor: slurm
jobs: 200
retries: 2
latency-wait: 60
# A batch of about five minutes, so that queueing and start-up count for little.
config: [batch_size=2000]

# Each retry gets more. A batch of the default sky needs 0.8 GB, and a million rows gather in 2 GB.
default-resources:
  # slurm_account: your_account
  # slurm_partition: your_partition
  mem_mb: 1500 * attempt
  runtime: 15 * attempt

set-resources:
  compile_model: { mem_mb: 4000 * attempt }
  detector: { mem_mb: 3000 * attempt }
  fit_batch: { runtime: 40 * attempt }
  joint_batch: { mem_mb: 3000 * attempt, runtime: 40 * attempt }
  gather_fits: { mem_mb: 3000 * attempt, runtime: 30 * attempt }
  paper_sky: { mem_mb: 3000 * attempt, runtime: 30 * attempt }
  paper_single_source: { runtime: 60 * attempt }
  flare_search: { mem_mb: 4000 * attempt, runtime: 60 * attempt }
  flare_performance: { mem_mb: 2000 * attempt, runtime: 60 * attempt }
  mceq_month: { mem_mb: 4000 * attempt, runtime: 120 * attempt }

set-threads:
  flare_search: 8
