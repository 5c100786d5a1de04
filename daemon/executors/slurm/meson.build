daemon_sources += files(
  'cluster.c',
  'cluster_job.c',
  'merge_shards.c',
  'settings.c',
  'shard_folders.c',
  'slurm.c',
  'tracked_shard.c',
)
