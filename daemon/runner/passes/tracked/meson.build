runner_sources += files(
  'tally.c',
  'tracked.c',
)
