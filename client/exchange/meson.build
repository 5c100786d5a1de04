client_sources += files(
  'archive_export.c',
  'archive_import.c',
  'identities.c',
  'layout.c',
  'merge.c',
  'parts.c',
  'places.c',
  'publish.c',
)
