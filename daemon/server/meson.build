daemon_sources += files(
  'chunk.c',
  'connection.c',
  'control.c',
  'devices.c',
  'intake.c',
  'logs.c',
  'query.c',
  'schedules.c',
  'server.c',
  'session.c',
  'submit.c',
  'upkeep.c',
)
