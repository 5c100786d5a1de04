# Two commits of an index-composition kernel. `jobs/demo/run` makes the repository and submits this.
name: demo
vars: {repository: ../../build/demo, base: HEAD~1, candidate: HEAD}
source: ${repository}
files: [bench.c]
variants:
  baseline: {ref: "${base}"}
  candidate: {ref: "${candidate}"}
build: cc -O2 $MATRIX_CFLAGS -I. -shared -fPIC "$MATRIX_FILES/bench.c" compose.c -o "$MATRIX_BUILD/compose.so"
workload: {native: "${MATRIX_BUILD}/compose.so"}
axes:
  input: [dense, missing, out_of_range]
  rows: [100000]
measure: {budget: 30s}
