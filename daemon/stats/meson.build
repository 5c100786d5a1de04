stats_sources += files(
  'cost.c',
  'gate.c',
  'lumps.c',
  'pace.c',
  'shape.c',
  'steps.c',
  'student.c',
  'unpaired.c',
  'verdict.c',
)
