worker_sources = files(
  'attach.c',
  'buffers.c',
  'channel.c',
  'command.c',
  'content.c',
  'crash.c',
  'digest.c',
  'emit.c',
  'folder.c',
  'keeper.c',
  'main.c',
  'meter.c',
  'native.c',
  'products.c',
  'shell.c',
  'slices.c',
  'surroundings.c',
)

# Workers and their libraries must load in a container whose glibc is older than the host's: see portable.h.
portable_args = []
portable_link_args = []
portable_library = []
is_known_system = host_machine.cpu_family() in ['x86_64', 'aarch64']
if is_known_system and cc.get_define('__GLIBC__', prefix: '#include <features.h>') != ''
  portable_args = ['-include', meson.current_source_dir() / 'portable.h', '-fno-lto']
  portable_link_args = ['-Wl,--push-state,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,-l:librt.so.1,--pop-state']
  portable_library = static_library('portable', 'portable.c', c_args: portable_args + ['-fno-sanitize=all'], pic: true)
  worker_sources += files('portable_start.c')
endif

header = custom_target('header',
  input: '../../schema/matrix/workload.h',
  output: 'header.c',
  command: [embed, 'embedded_header', '@INPUT@'],
  capture: true)

python_worker = custom_target('python-worker',
  input: [
    'python/matrix_worker/__init__.py',
    'python/matrix_worker/allocations.py',
    'python/matrix_worker/arrays.py',
    'python/matrix_worker/asv.py',
    'python/matrix_worker/asv_benchmark.py',
    'python/matrix_worker/asv_cache.py',
    'python/matrix_worker/asv_case.py',
    'python/matrix_worker/asv_discovery.py',
    'python/matrix_worker/asv_folder.py',
    'python/matrix_worker/asv_mark.py',
    'python/matrix_worker/asv_repeats.py',
    'python/matrix_worker/asv_tracked.py',
    'python/matrix_worker/builds.py',
    'python/matrix_worker/bytecode.py',
    'python/matrix_worker/call.py',
    'python/matrix_worker/case.py',
    'python/matrix_worker/catalog.py',
    'python/matrix_worker/channel.py',
    'python/matrix_worker/clobber.py',
    'python/matrix_worker/clock.py',
    'python/matrix_worker/code_calls.py',
    'python/matrix_worker/code_effects.py',
    'python/matrix_worker/code_files.py',
    'python/matrix_worker/code_names.py',
    'python/matrix_worker/code_places.py',
    'python/matrix_worker/code_reading.py',
    'python/matrix_worker/code_scope.py',
    'python/matrix_worker/code_trace.py',
    'python/matrix_worker/columns.py',
    'python/matrix_worker/deferred.py',
    'python/matrix_worker/doubts.py',
    'python/matrix_worker/forms.py',
    'python/matrix_worker/frames.py',
    'python/matrix_worker/gpu.py',
    'python/matrix_worker/identity.py',
    'python/matrix_worker/inputs.py',
    'python/matrix_worker/lazy.py',
    'python/matrix_worker/memory.py',
    'python/matrix_worker/module.py',
    'python/matrix_worker/naming.py',
    'python/matrix_worker/objects.py',
    'python/matrix_worker/origin.py',
    'python/matrix_worker/outcome.py',
    'python/matrix_worker/outputs.py',
    'python/matrix_worker/profiling.py',
    'python/matrix_worker/provenance.py',
    'python/matrix_worker/pytest.py',
    'python/matrix_worker/pytest_case.py',
    'python/matrix_worker/pytest_collection.py',
    'python/matrix_worker/pytest_fixture.py',
    'python/matrix_worker/pytest_hooks.py',
    'python/matrix_worker/pytest_options.py',
    'python/matrix_worker/pytest_stand_ins.py',
    'python/matrix_worker/pytest_stats.py',
    'python/matrix_worker/pytest_suite.py',
    'python/matrix_worker/pytest_trial.py',
    'python/matrix_worker/reach.py',
    'python/matrix_worker/seeds.py',
    'python/matrix_worker/serve.py',
    'python/matrix_worker/survey.py',
  ],
  output: 'python.c',
  command: [embed, 'embedded_python', '@INPUT@'],
  capture: true)

python_stand_in = custom_target('python-stand-in',
  input: 'python/matrix_workload.py',
  output: 'stand_in.c',
  command: [embed, 'embedded_stand_in', '@INPUT@'],
  capture: true)

subdir('footprint')
subdir('sampler')
