schema_sources += files(
  'fs.c',
  'git.c',
  'json.c',
  'paths.c',
  'robust.c',
  'text.c',
)
