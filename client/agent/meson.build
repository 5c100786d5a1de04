client_sources += files(
  'fingerprint.c',
  'notify.c',
)
