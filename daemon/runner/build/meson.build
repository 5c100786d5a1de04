runner_sources += files(
  'build.c',
  'checkout.c',
  'fill.c',
  'key.c',
  'sharing.c',
  'step.c',
  'targets.c',
)
