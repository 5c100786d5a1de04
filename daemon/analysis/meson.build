daemon_sources += files(
  'blame.c',
  'comparable.c',
  'compare.c',
  'environments.c',
  'history.c',
  'outcome.c',
  'ranges.c',
  'regression.c',
  'report.c',
  'stored_job.c',
  'summary.c',
  'view.c',
)
