stats_sources = files(
  'gate.c',
  'pace.c',
  'robust.c',
  'shape.c',
  'steps.c',
  'student.c',
  'unpaired.c',
  'verdict.c',
)
