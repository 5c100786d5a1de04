# The nvbench executables and scripts of a CMake project, in two existing trees. See docs/harnesses.md.
#
#   matrixctl submit jobs/nvbench/trees.yaml --wait --set base=/src/old --set test=/src/new \
#       --set base_build_dir=/src/old/build --set test_build_dir=/src/new/build --set native_filter=reduce
name: nvbench
vars:
  base: /path/to/base
  test: /path/to/test
  base_build_dir: "" # already configured for Ninja; takes the place of `configure`
  test_build_dir: ""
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
variants:
  base: {path: "${base}", in_place: true, env: {EXISTING_BUILD_DIR: "${base_build_dir}"}}
  test: {path: "${test}", in_place: true, env: {EXISTING_BUILD_DIR: "${test_build_dir}"}}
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
