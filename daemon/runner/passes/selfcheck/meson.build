runner_sources += files(
  'known_answers.c',
  'selfcheck.c',
)
