client_sources += files(
  'agent.c',
  'fingerprint.c',
)
