daemon_sources += files(
  'dispatch.c',
  'mend.c',
  'queue.c',
  'scheduler.c',
  'stages.c',
  'upgrade.c',
)
