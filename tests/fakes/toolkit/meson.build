# Stand-ins for the toolkit's libraries, under which programs that nvcc built run on the scripted driver.
twins = custom_target(output: 'twins.o', input: 'twins.cc',
                      depend_files: ['twins.h', '../../../jobs/demo/gpu/kernels.cuh'],
                      command: [nvcc, '-O2', '-std=c++17', '-Xcompiler', '-fPIC,-fno-exceptions,-fvisibility=hidden',
                                '-c', '@INPUT@', '-o', '@OUTPUT@'])
fake_cudart = shared_library('cudart', 'launch.c', '../runtime.c', twins, soversion: 13, link_with: fake_cuda,
                             kwargs: fake + {'link_args': unsanitized + ['-Wl,--default-symver']})
fake_toolkit = [fake_cudart]
if cc.has_header('cublas_api.h', dependencies: cuda_headers)
  fake_toolkit += shared_library('cublas', 'cublas.c', soversion: 13, link_with: fake_cuda, kwargs: fake)
endif
