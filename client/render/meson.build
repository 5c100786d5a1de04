client_sources += files(
  'cases.c',
  'digest.c',
  'prose.c',
  'report.c',
  'rows.c',
  'table.c',
  'values.c',
)
