runner_sources += files(
  'batch.c',
  'catalog.c',
  'harness.c',
  'lengths.c',
  'open_cases.c',
  'outputs.c',
  'readings.c',
  'score.c',
  'sliced.c',
  'suite.c',
  'turn.c',
)
