# Tests put this folder of the build on LD_LIBRARY_PATH. The libraries share a process with workloads, so they are
# never sanitized.
fake = {
  'c_args': unsanitized + portable_args + ['-Wno-cast-function-type'],
  'link_args': hosted_link_args,
  'dependencies': [cuda_headers, libdl],
  'build_by_default': false,
}
fake_cuda = shared_library('cuda', 'driver.c', 'gpu.c', 'runtime.c', soversion: 1, kwargs: fake)
fake_cupti = shared_library('cupti', 'cupti.c', soversion: 13, link_with: fake_cuda, kwargs: fake)

# Not every toolkit has nvml.h, so tests/run may fetch NVIDIA's package of it.
fetched = meson.project_source_root() / 'build/environments/nvml/nvidia/cu13/include'
fake_nvml = shared_library('nvidia-ml', 'nvml.c', soversion: 1,
                           kwargs: fake + {'c_args': unsanitized + ['-isystem', fetched]})
subdir('toolkit')
alias_target('fakes', fake_cuda, fake_cupti, fake_nvml, fake_toolkit)
