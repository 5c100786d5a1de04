client_sources += files('arguments.c', 'recognise.c', 'spec.c')
