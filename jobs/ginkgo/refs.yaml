# One of Ginkgo's benchmark programs on two git refs, each built by your command. See docs/harnesses.md.
#
#   matrixctl submit jobs/ginkgo/refs.yaml --wait --set repository="$PWD" --set candidate=my-branch \
#       --set build='./my-build-script "$MATRIX_BUILD"' --set args=-formats=csr,coo
name: ginkgo
vars:
  repository: /path/to/ginkgo # or a URL
  base: develop
  candidate: HEAD
  build: "" # runs in each checkout, and builds into $MATRIX_BUILD
  program: benchmark/spmv/spmv # within $MATRIX_BUILD
  device: gpu
  executor: cuda # or reference or omp, with device=cpu
  input: '[{"stencil": "7pt", "size": 1000000}]' # the cases, or the absolute path of a file that lists them
  matrices: "" # the file or folder on the daemon's host that those cases read, if any
  args: "" # more flags; quotes group words, and nothing is expanded
  metric: time_ns
device: ${device}
source: ${repository}
files: [run]
data: ["${matrices}"]
variants:
  baseline: {ref: "${base}"}
  candidate: {ref: "${candidate}"}
build: sh -ec "${build:?say how to build Ginkgo, with --set build=COMMAND}"
workload:
  harness: bash "$MATRIX_FILES/run" "$MATRIX_BUILD/$program" "$executor" "$input" "$args"
measure: {metric: "${metric}", trace: false}
timeout: 12h
