# The demo's kernel on a GPU: two passes against one fused pass, both checked against the CPU. Fusing gains on a
# large input, loses on a small one, and has a bug, so the gate fails on purpose.
#   matrixctl submit jobs/demo/gpu.yaml --wait
name: demo-gpu
device: gpu
files: [gpu]
variants:
  plain: {env: {UNIT: plain}}
  fused: {env: {UNIT: fused}}
  cpu: {env: {UNIT: cpu}, device: cpu}
# tests/gpu/pack puts the libraries in gpu/compiled, for hosts that have no compiler.
build: |
  if [ -d gpu/compiled ]; then
      cp gpu/compiled/libcudart.so.* "$MATRIX_BUILD"
      cp "gpu/compiled/$UNIT.so" "$MATRIX_BUILD/compose.so"
  elif [ "$UNIT" = cpu ]; then
      c++ -O2 -std=c++17 $MATRIX_CFLAGS -shared -fPIC gpu/cpu.cc -o "$MATRIX_BUILD/compose.so"
  else
      nvcc -O2 -std=c++17 -arch="sm_$MATRIX_CUDA_ARCH" -I"$MATRIX_INCLUDE" -shared \
          -Xcompiler -fPIC,-falign-functions=64 "gpu/$UNIT.cu" -o "$MATRIX_BUILD/compose.so"
  fi
workload: {native: "${MATRIX_BUILD}/compose.so"}
cases: ["compose[input=valid,*", "compose[*,rows=1000]"]
axes:
  input: [valid, out_of_range]
  rows: [1000, 16000000]
parity: {reference: cpu}
measure: {budget: 30s, rounds: {max: 12}}
