daemon_sources += files(
  'mend.c',
  'queue.c',
  'scheduler.c',
  'stages.c',
  'upgrade.c',
)
