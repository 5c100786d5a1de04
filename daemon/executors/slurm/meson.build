daemon_sources += files(
  'cluster.c',
  'merge_shards.c',
  'slurm.c',
)
