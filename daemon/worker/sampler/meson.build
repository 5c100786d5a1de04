sampler_sources = files(
  'cpython.c',
  'maps.c',
  'sampler.c',
  'stack.c',
  'ticker.c',
  'waits.c',
  'writer.c',
)
