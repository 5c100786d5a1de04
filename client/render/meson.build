client_sources += files(
  'cases.c',
  'digest.c',
  'report.c',
  'rows.c',
  'table.c',
  'values.c',
)
