daemon_sources += files(
  'comparable.c',
  'compare.c',
  'environments.c',
  'history.c',
  'outcome.c',
  'regression.c',
  'report.c',
  'stored_job.c',
  'summary.c',
  'view.c',
)
