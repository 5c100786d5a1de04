daemon_sources += files(
  'collection.c',
  'disk.c',
  'errand.c',
  'executor.c',
  'file_survey.c',
  'filestore.c',
  'folder.c',
  'follower.c',
  'gc.c',
  'hold.c',
  'kinds.c',
  'leases.c',
  'lifecycle.c',
  'vault.c',
)
subdir('local')
subdir('slurm')
