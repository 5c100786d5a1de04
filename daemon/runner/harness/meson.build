runner_sources += files(
  'catalog.c',
  'harness.c',
  'outputs.c',
  'readings.c',
  'score.c',
  'suite.c',
  'turn.c',
)
