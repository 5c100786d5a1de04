runner_sources += files(
  'outcome.c',
  'parity.c',
)
