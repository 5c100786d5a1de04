client_sources += files(
  'layout.c',
  'merge.c',
  'parts.c',
  'publish.c',
)
