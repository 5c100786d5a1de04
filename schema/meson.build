schema_sources = files(
  'archive.c',
  'cause.c',
  'case_limits.c',
  'job_folder.c',
  'journal.c',
  'lease_folder.c',
  'logcap.c',
  'metrics.c',
  'protocol.c',
  'record.c',
  'report.c',
  'words.c',
)
subdir('formats')
subdir('secrets')
subdir('spec')
subdir('util')
schema_uses = [glib, jansson, libyaml, libm, libstdcxx]
schema_dep = declare_dependency(
  link_with: static_library('schema', schema_sources, include_directories: root, dependencies: schema_uses),
  include_directories: root,
  dependencies: schema_uses)

migrations = custom_target('migrations',
  input: [
    'migrations/001-initial.sql',
    'migrations/002-renamed.sql',
    'migrations/003-editions.sql',
    'migrations/004-backfill.sql',
    'migrations/005-commits.sql',
    'migrations/006-archives.sql',
    'migrations/007-health.sql',
  ],
  output: 'migrations.c',
  command: [embed, 'embedded_migrations', '@INPUT@'],
  capture: true)
