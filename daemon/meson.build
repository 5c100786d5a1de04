subdir('stats')
stats_dep = declare_dependency(
  link_with: static_library('stats', stats_sources, dependencies: schema_dep),
  dependencies: schema_dep)

subdir('formats')
formats_dep = declare_dependency(
  link_with: static_library('formats', formats_sources, dependencies: stats_dep),
  dependencies: stats_dep)

daemon_sources = files(
  'config.c',
  'executors.c',
  'gpu/host_lock.c',
  'gpu/inventory.c',
  'gpu/tenants.c',
)
subdir('queue')
subdir('server')
subdir('store')
daemon_uses = [stats_dep, libuv, sqlite]
daemon_dep = declare_dependency(
  link_with: static_library('daemon', daemon_sources, migrations, dependencies: daemon_uses),
  dependencies: daemon_uses)

subdir('worker')

runner_sources = files(
  'gpu/inventory.c',
  'gpu/nvml.c',
  'gpu/tally.c',
  'gpu/tenants.c',
  'gpu/trace.c',
)
subdir('runner')
subdir('runner/build')
subdir('runner/fence')
subdir('runner/job')
subdir('runner/passes/verify')
runner_dep = declare_dependency(
  link_with: static_library('runner', runner_sources, header, python_worker, python_stand_in, dependencies: schema_dep),
  dependencies: [formats_dep, libdl])

gpu_sources = files('gpu/decode.c', 'gpu/driver.c', 'gpu/tracer.c')
