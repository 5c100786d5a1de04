runner_sources += files(
  'absences.c',
  'doubles.c',
  'edits.c',
  'fence.c',
  'outside.c',
  'saved.c',
  'territory.c',
  'trespass.c',
)
