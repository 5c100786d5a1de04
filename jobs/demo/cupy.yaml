# Index composition in CuPy: array operations against one fused kernel, both checked against NumPy.
#   matrixctl submit jobs/demo/cupy.yaml --wait --set python=/path/to/a/python/with/cupy
name: demo-cupy
vars: {python: python3}
device: gpu
python: ${python}
variants:
  arrays: {}
  fused: {}
  numpy: {device: cpu}
workload: {python: compose_arrays.py}
axes: {rows: [4096, 1000000]}
parity: {reference: numpy}
measure: {budget: 30s}
