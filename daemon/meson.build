stats_sources = []
subdir('stats')
stats_dep = declare_dependency(
  link_with: static_library('stats', stats_sources, dependencies: schema_dep),
  dependencies: schema_dep)

subdir('gpu')

daemon_sources = files('config.c')
subdir('analysis')
subdir('executors')
subdir('queue')
subdir('server')
subdir('store')
daemon_uses = [stats_dep, gpu_dep, libuv, sqlite]
daemon_dep = declare_dependency(
  link_with: static_library('daemon', daemon_sources, migrations, dependencies: daemon_uses),
  dependencies: daemon_uses)

subdir('worker')

runner_sources = []
runner_uses = [stats_dep, gpu_dep, libdw, libelf]
subdir('runner')
runner_dep = declare_dependency(
  link_with: static_library('runner', runner_sources, header, python_worker, python_stand_in, dependencies: runner_uses),
  dependencies: runner_uses)
