daemon_sources += files(
  'stage.c',
  'strays.c',
)
