runner_sources += files(
  'catalog.c',
  'dispute.c',
  'drift.c',
  'judge.c',
  'restore.c',
  'spread.c',
  'verify.c',
)
