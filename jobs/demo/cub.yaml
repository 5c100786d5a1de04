# The demo's kernel with every pair of index types: a plain version against one that uses CUB, both checked
# against the CPU. It needs nvcc.
#   matrixctl submit jobs/demo/cub.yaml --wait --columns input
name: demo-cub
device: gpu
files: [gpu]
variants:
  plain: {env: {UNIT: plain}}
  cub: {env: {UNIT: cub}}
  cpu:
    device: cpu
    build: c++ -O2 -std=c++17 $MATRIX_CFLAGS -shared -fPIC gpu/cpu.cc -o "$MATRIX_BUILD/compose.so"
build: >-
  nvcc -O2 -std=c++17 -arch="sm_$MATRIX_CUDA_ARCH" -I"$MATRIX_INCLUDE" -shared -Xcompiler -fPIC,-falign-functions=64
  "gpu/$UNIT.cu" -o "$MATRIX_BUILD/compose.so"
workload: {native: "${MATRIX_BUILD}/compose.so"}
cases: compose_typed
axes:
  outer: [int32, uint32, int64]
  inner: [int32, uint32, int64]
  input: [valid, out_of_range]
  rows: [100000]
parity: {reference: cpu}
measure: {budget: 40s}
gate: {max_increase: {sync_calls: 0}}
