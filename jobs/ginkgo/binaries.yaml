# Two builds of one of Ginkgo's benchmark programs, such as spmv or solver. See docs/harnesses.md.
#
#   matrixctl submit jobs/ginkgo/binaries.yaml --wait --set args=-formats=csr,coo \
#       --set base=/old/build/benchmark/spmv/spmv --set candidate=/new/build/benchmark/spmv/spmv
name: ginkgo
vars:
  base: /path/to/base/benchmark/spmv/spmv
  candidate: /path/to/candidate/benchmark/spmv/spmv
  device: gpu
  executor: cuda # or reference or omp, with device=cpu
  input: '[{"stencil": "7pt", "size": 1000000}]' # the cases, or the absolute path of a file that lists them
  matrices: "" # the file or folder on the daemon's host that those cases read, if any
  args: "" # more flags; quotes group words, and nothing is expanded
  metric: time_ns
device: ${device}
files: [run]
data: ["${matrices}"]
variants:
  baseline: {env: {PROGRAM: "${base}"}}
  candidate: {env: {PROGRAM: "${candidate}"}}
workload:
  harness: bash "$MATRIX_FILES/run" "$PROGRAM" "$executor" "$input" "$args"
measure: {metric: "${metric}", trace: false}
