runner_sources += files(
  'list.c',
  'pass.c',
  'probe.c',
)
subdir('allocation')
subdir('costs')
subdir('kernels')
subdir('profile')
subdir('selfcheck')
subdir('timing')
subdir('trace')
subdir('tracked')
subdir('verify')
