project('matrixd', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 0.60',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DMATRIX_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
  cc.get_supported_arguments('-Wno-unused-parameter', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla'),
  language: 'c')

glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
jansson = dependency('jansson', version: '>= 2.13')
libuv = dependency('libuv', version: '>= 1.40')
libyaml = dependency('yaml-0.1')
sqlite = dependency('sqlite3', version: '>= 3.34')
libdw = dependency('libdw')
libelf = dependency('libelf')
libstdcxx = cc.find_library('stdc++')
libm = cc.find_library('m')
libdl = cc.find_library('dl')

root = include_directories('.')
embed = find_program('schema/util/embed')

subdir('schema')
subdir('daemon')
subdir('client')

# The programs find each other in the folder that they are in, so they are all declared here.
matrixd = executable('matrixd', 'daemon/main.c', dependencies: daemon_dep, install: true)
matrixctl = executable('matrixctl', 'client/main.c', dependencies: client_dep, install: true)
executable('matrix-agent', 'client/agent/main.c', dependencies: client_dep, install: true)
executable('matrix-run', 'daemon/runner/main.c', dependencies: runner_dep, install: true)
matrix_ci = configure_file(input: 'deploy/ci/matrix-ci', output: 'matrix-ci', copy: true,
                           install_dir: get_option('bindir'))

# These share a process with the user's code, so they depend on libc alone and are never sanitized.
unsanitized = get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=all']
hosted_link_args = unsanitized + portable_link_args
hosted = {'c_args': unsanitized + portable_args, 'link_args': hosted_link_args, 'link_with': portable_library,
          'dependencies': [libdl, dependency('threads')], 'install': true}
private_dir = 'lib/matrixd'
hosted_library = hosted + {'gnu_symbol_visibility': 'hidden', 'install_dir': private_dir}
executable('matrix-worker', worker_sources, gpu_sources, kwargs: hosted)
shared_library('matrix-gpu', gpu_sources, 'daemon/gpu/nvidia/nvtx.c', kwargs: hosted_library)
shared_library('matrix-check', 'daemon/gpu/nvidia/known.c', kwargs: hosted_library)
shared_library('matrix-footprint', footprint_sources, link_depends: footprint_map,
               kwargs: hosted_library + {'link_args': hosted_link_args + ['-Wl,--version-script=' + footprint_map]})
shared_library('matrix-heap', 'daemon/worker/heap.c', kwargs: hosted_library)
shared_library('matrix-jit', 'daemon/worker/jit.c', kwargs: hosted_library)
shared_library('matrix-sampler', sampler_sources, kwargs: hosted_library)
shared_library('matrix-doctor', 'client/doctor/workload.c', kwargs: hosted_library)
install_headers('schema/matrix/workload.h', subdir: 'matrix')

# What `matrix-ci comment` runs.
comment_modules = []
foreach name : ['__main__', 'api', 'forges', 'publish', 'sections']
  comment_modules += files('deploy/ci/comment' / name + '.py')
endforeach
custom_target('matrix-comment', input: comment_modules, output: 'matrix-comment.pyz',
              command: [find_program('python3'), '-m', 'zipfile', '--create', '@OUTPUT@', '@INPUT@'],
              install: true, install_dir: private_dir)

subdir('deploy')
subdir('tests')
