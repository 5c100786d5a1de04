gpu_library_sources = files(
  'code/cubin.c',
  'code/image.c',
  'code/module.c',
  'code/occupancy.c',
  'code/operand.c',
  'code/ptx.c',
  'code/sass.c',
  'code/sections.c',
  'code/symbols.c',
  'host_lock.c',
  'inventory.c',
  'nvidia/nvml.c',
  'tally.c',
  'tenants.c',
  'trace.c',
  'vendors.c',
)
# nvcc compresses device code with either.
gpu_uses = [schema_dep, libdl, libelf, dependency('libzstd'), dependency('liblz4')]
gpu_dep = declare_dependency(
  link_with: static_library('gpu', gpu_library_sources, dependencies: gpu_uses),
  dependencies: gpu_uses)

# What workers load. It depends on libc alone.
gpu_sources = files('nvidia/decode.c', 'nvidia/driver.c', 'nvidia/tracer.c')
