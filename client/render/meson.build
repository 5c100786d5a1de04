client_sources += files(
  'accept.c',
  'cases.c',
  'causes.c',
  'digest.c',
  'kernels.c',
  'names.c',
  'prose.c',
  'report.c',
  'rows.c',
  'steps.c',
  'table.c',
  'values.c',
)
