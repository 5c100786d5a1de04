# matrixd itself declares what it needs of CUDA. The toolkit serves to check that, and to build the fakes.
nvcc = find_program('nvcc', dirs: '/usr/local/cuda/bin', required: get_option('cuda'))
toolkit = nvcc.found() ? import('fs').parent(import('fs').parent(nvcc.full_path())) : '/nonexistent'
cuda_headers = declare_dependency(
  compile_args: ['-isystem', toolkit / 'include', '-isystem', toolkit / 'extras/CUPTI/include'])
has_cuda = get_option('cuda').require(
  nvcc.found() and cc.has_type('CUpti_ActivityMemcpy6', prefix: '#include <cupti.h>', dependencies: cuda_headers),
  error_message: 'the tests need the CUDA toolkit 12.8 or later, with CUPTI').allowed()
if has_cuda
  subdir('fakes')
endif
subdir('gpu')
subdir('toy')

cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit = [cmocka, client_dep, daemon_dep, runner_dep]
unit_tests = [
  'analysis',
  'archive',
  'cache_entry',
  'causes',
  'costs',
  'cron',
  'doctor',
  'footprint',
  'forge',
  'formats',
  'gate',
  'globs',
  'judging',
  'kernels',
  'lumps',
  'parity',
  'record',
  'replies',
  'script',
  'secrets',
  'spec',
  'stats',
  'steps',
  'store',
  'suite',
  'text',
  'trace',
]
foreach name : unit_tests
  test(name, executable('test_' + name, 'unit/test_' + name + '.c', dependencies: unit))
endforeach
test('queue', executable('test_queue', 'unit/test_queue.c', 'unit/scripted_executor.c',
                         dependencies: [cmocka, daemon_dep]))
test('report', executable('test_report', 'unit/test_report.c', dependencies: unit,
                          c_args: '-DGOLDEN="@0@"'.format(meson.current_source_dir() / 'e2e/golden')))
executable('fuzz', 'fuzz/archive.c', 'fuzz/fuzz.c', 'fuzz/targets.c', dependencies: [client_dep, daemon_dep])
if has_cuda
  test('cupti', executable('test_cupti', 'unit/test_cupti.c', '../daemon/gpu/nvidia/decode.c',
                           c_args: '-DTOOLKIT="@0@"'.format(toolkit), dependencies: unit + cuda_headers))
endif
