runner_sources += files(
  'difference.c',
  'elements.c',
  'leeway.c',
  'outcome.c',
  'parity.c',
  'show.c',
  'value.c',
)
