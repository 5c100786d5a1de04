# What tests/gpu/pack puts in the archive besides the product. Nothing here is built by default.
executable('probe', 'tools/probe.c', 'tools/answers.c', c_args: unsanitized, link_args: unsanitized,
           dependencies: libdl, build_by_default: false)
if not has_cuda
  subdir_done()
endif

# Machine code for the A100 and the H100, and PTX for the driver to compile on any other card. The runtime is a
# shared library so that the scripted one can take its place under the very same files.
nvcc_command = [
  nvcc, '-O2', '-std=c++17', '-Werror', 'all-warnings', '-arch=compute_75', '-code=compute_75,sm_80,sm_90',
  '-cudart', 'shared', '-shared',
  '-Xcompiler', '-fPIC,-falign-functions=64,-static-libstdc++', '-Xlinker', '--exclude-libs=ALL,--gc-sections',
  '-I' + meson.project_source_root() / 'schema', '@INPUT@', '-o', '@OUTPUT@',
]
kernels = custom_target(output: 'libkernels.so', input: ['spin.cu', 'native/kernels.cu'],
                        depend_files: ['spin.h', 'native/kernels.h'],
                        command: nvcc_command + ['-Xlinker', '-soname=libkernels.so'])
packed = [kernels]

demo = '../../jobs/demo/gpu'
demo_headers = files(demo / 'bench.h', demo / 'device.cuh', demo / 'kernels.cuh',
                     '../../schema/matrix/workload.h')
foreach source : ['plain.cu', 'fused.cu', 'cpu.cc']
  packed += custom_target(output: '@BASENAME@.so', input: demo / source, depend_files: demo_headers,
                          command: nvcc_command)
endforeach

on_cuda = {
  'c_args': unsanitized,
  'link_args': unsanitized + ['-L' + toolkit / 'lib64', '-lcudart'],
  'link_with': kernels,
  'include_directories': [root, include_directories('../../schema')],
  'dependencies': [cuda_headers, libdl, dependency('threads')],
  'build_by_default': false,
}
packed += [
  shared_module('known', 'known.c', name_prefix: '', kwargs: on_cuda),
  shared_module('timed', 'native/timed.c', 'native/work.c', name_prefix: '', kwargs: on_cuda),
  executable('program', 'program.c', kwargs: on_cuda),
  executable('calls', 'tools/calls.c', 'native/work.c', kwargs: on_cuda),
  executable('bracketed', 'tools/bracketed.c', gpu_sources, kwargs: on_cuda),
]
alias_target('gpu-tests', packed)
