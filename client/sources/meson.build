client_sources += files(
  'ancestry.c',
  'mirror.c',
  'refs.c',
  'snapshot.c',
  'sources.c',
  'trailers.c',
)
