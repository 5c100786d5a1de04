runner_sources += files(
  'calls.c',
  'debug.c',
  'program.c',
  'tool.c',
)
worker_sources += files('../../worker/attach.c')
