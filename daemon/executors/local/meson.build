daemon_sources += files(
  'local.c',
  'runner.c',
)
