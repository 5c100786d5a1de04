runner_sources += files(
  'build.c',
  'checkout.c',
  'fill.c',
  'installer.c',
  'key.c',
  'sharing.c',
  'step.c',
  'targets.c',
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
