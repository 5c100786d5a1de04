runner_sources += files(
  'absences.c',
  'doubles.c',
  'fence.c',
  'outside.c',
  'saved.c',
  'suites.c',
  'territory.c',
  'timers.c',
  'trespass.c',
)
