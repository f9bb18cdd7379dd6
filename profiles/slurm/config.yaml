# snakemake --workflow-profile profiles/slurm all      (docs/sweeps.md)
executor: slurm
jobs: 8           # nodes at work at once
cores: 1
latency-wait: 60  # a shard must show on the submitting host's view of the shared folder
keep-going: true
keep-incomplete: true  # a cluster job that is cut off keeps the cells that it finished

default-resources:
  # slurm_partition: gpu
  # slurm_account: my-project
  # constraint: h100   # where a partition mixes devices
  gpu: 1        # 0 for a sweep on the CPU
  runtime: 240  # minutes for all the cells of one problem
  mem_mb: 0     # no request, so the cluster's default for a whole node
  slurm_extra: "'--exclusive'"

# As in profiles/default, which Snakemake does not read beside this one.
scheduler: greedy
rerun-triggers: [mtime]
drop-metadata: true
rerun-incomplete: true
nolock: true
