runner_sources += files(
  'build.c',
  'cache_entry.c',
  'checkout.c',
  'key.c',
  'outside.c',
  'step.c',
  'targets.c',
)
