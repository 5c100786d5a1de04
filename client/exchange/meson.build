client_sources += files(
  'layout.c',
  'merge.c',
  'parts.c',
  'places.c',
  'publish.c',
)
