daemon_sources += files(
  'comparable.c',
  'compare.c',
  'report.c',
  'summary.c',
  'view.c',
)
