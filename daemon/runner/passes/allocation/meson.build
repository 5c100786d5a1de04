runner_sources += files(
  'allocation.c',
)
