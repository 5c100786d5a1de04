runner_sources += files(
  'compilers.c',
  'costs.c',
  'first_call.c',
  'fresh.c',
  'leaks.c',
  'need.c',
  'peak.c',
  'usage.c',
)
runner_sources += custom_target('numba-hook',
  input: '../../../worker/python/numba_hook.py',
  output: 'numba_hook.c',
  command: [embed, 'embedded_numba_hook', '@INPUT@'],
  capture: true)
