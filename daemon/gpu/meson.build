gpu_library_sources = files(
  'host_lock.c',
  'inventory.c',
  'nvidia/nvml.c',
  'tally.c',
  'tenants.c',
  'trace.c',
  'vendors.c',
)
gpu_dep = declare_dependency(
  link_with: static_library('gpu', gpu_library_sources, dependencies: schema_dep),
  dependencies: [schema_dep, libdl])

# What workers load. It depends on libc alone.
gpu_sources = files('nvidia/decode.c', 'nvidia/driver.c', 'nvidia/tracer.c')
