runner_sources += files(
  'absences.c',
  'doubles.c',
  'edits.c',
  'fence.c',
  'footprint.c',
  'redirect.c',
  'saved.c',
  'territory.c',
  'trespass.c',
)
runner_sources += custom_target('sitecustomize',
  input: '../../worker/python/sitecustomize.py',
  output: 'sitecustomize.c',
  command: [embed, 'embedded_sitecustomize', '@INPUT@'],
  capture: true)
