runner_sources += files(
  'blame.c',
  'couples.c',
  'entries.c',
  'growth.c',
  'kernel_times.c',
  'kernels.c',
  'listings.c',
  'matches.c',
  'pieces.c',
  'selection.c',
)
