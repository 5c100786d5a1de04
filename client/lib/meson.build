client_sources += files(
  'artifacts.c',
  'bisect.c',
  'cli.c',
  'follow.c',
  'history.c',
  'link.c',
  'regression.c',
  'submission.c',
  'timeline.c',
)
subdir('sources')
