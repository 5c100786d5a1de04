client_sources += files('host.c')
