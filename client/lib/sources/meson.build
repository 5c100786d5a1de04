client_sources += files(
  'ancestry.c',
  'caller.c',
  'lineage.c',
  'mirror.c',
  'overlay.c',
  'refs.c',
  'snapshot.c',
  'sources.c',
  'trailers.c',
)
