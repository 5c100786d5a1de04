runner_sources += files(
  'assets.c',
  'asv.c',
  'command.c',
  'harness.c',
  'kind.c',
  'launch.c',
  'native.c',
  'python.c',
  'request.c',
  'slices.c',
  'traces.c',
  'worker.c',
)
