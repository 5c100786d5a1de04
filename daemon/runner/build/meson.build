runner_sources += files(
  'build.c',
  'checkout.c',
  'claims.c',
  'contents.c',
  'edited.c',
  'fill.c',
  'installer.c',
  'key.c',
  'reuse.c',
  'sharing.c',
  'shelf.c',
  'step.c',
  'targets.c',
  'usage.c',
  'witness.c',
)

runner_sources += custom_target('installer',
  input: [
    'install/__main__.py',
    'install/environments.py',
    'install/hook.py',
    'install/loans.py',
    'install/wheels.py',
  ],
  output: 'embedded_installer.c',
  command: [embed, 'embedded_installer', '@INPUT@'],
  capture: true)
