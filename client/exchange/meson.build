client_sources += files(
  'export.c',
  'import.c',
  'layout.c',
  'merge.c',
  'parts.c',
  'publish.c',
)
