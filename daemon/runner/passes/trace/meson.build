runner_sources += files(
  'trace.c',
)
