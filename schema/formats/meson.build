schema_sources += files(
  'awkward.c',
  'bencher.c',
  'decode.c',
  'formats.c',
  'ginkgo.c',
  'google.c',
  'history.c',
  'hyperfine.c',
  'nvbench.c',
  'pytest.c',
  'reader.c',
  'result_file.c',
)
