client_sources += files(
  'artifacts.c',
  'bisect.c',
  'cli.c',
  'decode.c',
  'fetch.c',
  'follow.c',
  'groups.c',
  'history.c',
  'install.c',
  'lease.c',
  'link.c',
  'submission.c',
  'timeline.c',
  'upload.c',
)
subdir('ab')
subdir('sources')
