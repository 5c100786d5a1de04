runner_sources += files(
  'kernel_times.c',
  'kernels.c',
)
