# The nvbench executables and scripts of a CMake project, on two git refs. See docs/harnesses.md.
#
#   matrixctl submit jobs/nvbench/refs.yaml --wait --set repository="$PWD" --set base=main --set test=HEAD \
#       --set configure='cmake -DCMAKE_BUILD_TYPE=Release' --set native_filter='reduce|scan'
name: nvbench
vars:
  repository: /path/to/repository # or a URL
  base: main
  test: HEAD
  configure: "" # a cmake command line, to which -B FOLDER is added; empty leaves out the native targets
  arch: "" # CMAKE_CUDA_ARCHITECTURES
  native_filter: "" # a regular expression for the executables' names
  native_tool: nvbench # or google-benchmark
  install: "" # runs in each tree, with that side's new environment active; empty leaves out the scripts
  interpreter: python3
  python_dir: "" # where the scripts are: python/cuda_cccl/benchmarks if there is one, or benchmarks
  python_filter: "" # a regular expression for their paths in it
  python_tool: nvbench # or pytest-benchmark
  args: "" # for every benchmark; quotes group words, and nothing is expanded
  build_root: "" # build here, not in the daemon's cache
  device: gpu
  metric: time_ns
  threshold: 2%
  max_regression: 1.10
  budget: 10m
  trace: false
device: ${device}
files: [steps]
source: ${repository}
variants:
  base: {ref: "${base}"}
  test: {ref: "${test}"}
build: bash "$MATRIX_FILES/steps" prepare "$configure" "$arch" "$install" "$interpreter" "$build_root"
workload:
  nvbench:
    list: bash "$MATRIX_FILES/steps" list
    build: bash "$MATRIX_FILES/steps" build
    kind: bash "$MATRIX_FILES/steps" kind
    run: bash "$MATRIX_FILES/steps" run
    targets:
      - '^(?!.*\.py$).*?(?:${native_filter})'
      - '^(?=.*\.py$).*?(?:${python_filter})'
measure: {metric: "${metric}", threshold: "${threshold}", budget: "${budget}", trace: "${trace}"}
gate: {max_regression: "${max_regression}"}
timeout: 24h
