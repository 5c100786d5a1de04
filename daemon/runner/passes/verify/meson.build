runner_sources += files(
  'catalog.c',
  'dispute.c',
  'drift.c',
  'inquiry.c',
  'judge.c',
  'recheck.c',
  'replaced.c',
  'restore.c',
  'spread.c',
  'verify.c',
)
