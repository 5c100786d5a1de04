runner_sources += files(
  'build.c',
  'build_key.c',
  'checkout.c',
  'outside.c',
  'slot.c',
  'step.c',
  'targets.c',
)
