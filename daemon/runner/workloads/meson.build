runner_sources += files(
  'assets.c',
  'launch.c',
  'slices.c',
  'worker.c',
)
