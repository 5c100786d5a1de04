schema_sources += files(
  'fs.c',
  'git.c',
  'json.c',
  'lists.c',
  'paths.c',
  'robust.c',
  'text.c',
)
