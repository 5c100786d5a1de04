runner_sources += files(
  'profile.c',
)
