daemon_sources += files(
  'disk.c',
  'file_survey.c',
  'filestore.c',
  'folder.c',
  'gc.c',
  'hold.c',
  'leases.c',
  'lifecycle.c',
  'settings.c',
  'vault.c',
)
subdir('local')
subdir('slurm')
