daemon_sources += files(
  'mend.c',
  'queue.c',
  'scheduler.c',
  'upgrade.c',
)
