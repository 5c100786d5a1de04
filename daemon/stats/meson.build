stats_sources = files(
  'gate.c',
  'lumps.c',
  'pace.c',
  'robust.c',
  'shape.c',
  'steps.c',
  'student.c',
  'unpaired.c',
  'verdict.c',
)
