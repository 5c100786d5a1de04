client_sources += files(
  'ancestry.c',
  'lineage.c',
  'mirror.c',
  'overlay.c',
  'refs.c',
  'snapshot.c',
  'sources.c',
  'trailers.c',
)
