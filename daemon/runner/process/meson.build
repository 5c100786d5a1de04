runner_sources += files(
  'affinity.c',
  'child.c',
  'crash_site.c',
  'keeping.c',
  'launched.c',
  'launcher.c',
  'limits.c',
  'script.c',
  'supervisor.c',
  'tree.c',
  'view.c',
)
