worker_sources = files(
  'buffers.c',
  'channel.c',
  'command.c',
  'emit.c',
  'main.c',
  'meter.c',
  'native.c',
)

header = custom_target('header',
  input: 'matrix/workload.h',
  output: 'header.c',
  command: [embed, 'embedded_header', '@INPUT@'],
  capture: true)

python_worker = custom_target('python-worker',
  input: [
    'python/matrix_worker/__init__.py',
    'python/matrix_worker/allocations.py',
    'python/matrix_worker/arrays.py',
    'python/matrix_worker/call.py',
    'python/matrix_worker/case.py',
    'python/matrix_worker/channel.py',
    'python/matrix_worker/columns.py',
    'python/matrix_worker/forms.py',
    'python/matrix_worker/frames.py',
    'python/matrix_worker/gpu.py',
    'python/matrix_worker/memory.py',
    'python/matrix_worker/objects.py',
    'python/matrix_worker/outcome.py',
    'python/matrix_worker/provenance.py',
    'python/matrix_worker/serve.py',
  ],
  output: 'python.c',
  command: [embed, 'embedded_python', '@INPUT@'],
  capture: true)
