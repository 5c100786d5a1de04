runner_sources += files(
  'catalog.c',
  'dispute.c',
  'drift.c',
  'inquiry.c',
  'judge.c',
  'recheck.c',
  'restore.c',
  'spread.c',
  'verify.c',
)
