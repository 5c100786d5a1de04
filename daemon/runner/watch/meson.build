runner_sources += files(
  'clocks.c',
  'neighbours.c',
  'watch.c',
)
