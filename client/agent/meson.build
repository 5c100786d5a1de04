client_sources += files(
  'fingerprint.c',
  'following.c',
  'notify.c',
)
