runner_sources += files(
  'calls.c',
  'debug.c',
  'program.c',
  'tool.c',
  'words.c',
)
