schema_sources = files(
  'cases.c',
  'cron.c',
  'document.c',
  'field.c',
  'journal.c',
  'logcap.c',
  'pin.c',
  'protocol.c',
  'report.c',
  'spec.c',
  'spec_axes.c',
  'spec_derived.c',
  'spec_describe.c',
  'spec_harness.c',
  'spec_measure.c',
  'spec_plan.c',
  'spec_variants.c',
  'template.c',
  'tolerance.c',
  'words.c',
  'util/fs.c',
  'util/git.c',
  'util/json.c',
  'util/paths.c',
  'util/text.c',
)
schema_uses = [glib, jansson, libyaml, libm]
schema_dep = declare_dependency(
  link_with: static_library('schema', schema_sources, include_directories: root, dependencies: schema_uses),
  include_directories: root,
  dependencies: schema_uses)

migrations = custom_target('migrations',
  input: ['migrations/001-initial.sql', 'migrations/002-renamed.sql'],
  output: 'migrations.c',
  command: [embed, 'embedded_migrations', '@INPUT@'],
  capture: true)
