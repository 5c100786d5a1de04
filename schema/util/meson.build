schema_sources += files(
  'demangle.c',
  'forge.c',
  'fs.c',
  'git.c',
  'json.c',
  'lists.c',
  'paths.c',
  'robust.c',
  'stamps.c',
  'text.c',
)
