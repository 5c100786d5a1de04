runner_sources += files(
  'build.c',
  'build_key.c',
  'checkout.c',
  'slot.c',
  'targets.c',
)
