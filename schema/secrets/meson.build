schema_sources += files(
  'secrets.c',
  'shapes.c',
  'withhold.c',
)
