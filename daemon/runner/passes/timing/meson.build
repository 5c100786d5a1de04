runner_sources += files(
  'case_round.c',
  'gain.c',
  'placement.c',
  'round.c',
  'samples.c',
  'survey.c',
  'timing.c',
  'totals.c',
  'tuning.c',
  'warnings.c',
  'worker_set.c',
)
