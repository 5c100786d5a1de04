runner_sources += files('probe.c')
