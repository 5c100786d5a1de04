footprint_sources = files('files.c', 'git.c', 'log.c', 'programs.c')
footprint_map = meson.current_source_dir() / 'versions.map'
