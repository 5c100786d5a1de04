runner_sources += files(
  'affinity.c',
  'child.c',
  'crash_site.c',
  'limits.c',
  'script.c',
  'supervisor.c',
  'tree.c',
)
