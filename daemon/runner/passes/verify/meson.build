runner_sources += files(
  'catalog.c',
  'dispute.c',
  'spread.c',
  'verify.c',
)
