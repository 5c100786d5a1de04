client_sources = []
subdir('agent')
subdir('commands')
subdir('doctor')
subdir('exchange')
subdir('lib')
subdir('pages')
subdir('render')
client_dep = declare_dependency(
  link_with: static_library('client', client_sources, dependencies: schema_dep),
  dependencies: schema_dep)
