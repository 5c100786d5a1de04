# Public operations over thirteen layouts, five dtypes and three shapes. Timing all of them takes hours: select
# some, or pass --set timed=no. See docs/awkward-operations.md.
#
#   matrixctl submit jobs/awkward/operations.yaml --set operation='sum*' --set layout=list --wait
name: awkward-operations
vars:
  base: 2.9.0 # releases to install
  candidate: 2.13.0
  base_python: "" # or interpreters that have Awkward already
  candidate_python: ""
  interpreter: python3
  packages: numpy pyarrow pandas safetensors # installed beside a release
  device: cpu
  base_backend: raw # on a GPU: raw, compute or shipped
  candidate_backend: compute
  suite: matrix,options,strings,conversions,metadata,classes # or a migration's, such as indexed
  operation: "*"
  layout: "*"
  dtype: "*"
  shape: 32:8,4096:8,32:4096 # lists:length
  timed: "yes"
  rtol: 1e-5 # for statistics, which include float32
  atol: 1e-6
device: ${device}
files: [prepare, akjobs]
variants:
  baseline:
    env: {AWKWARD_SIDE: base, AWKWARD_VERSION: "${base}", AWKWARD_PYTHON: "${base_python}"}
  candidate:
    env: {AWKWARD_SIDE: candidate, AWKWARD_VERSION: "${candidate}", AWKWARD_PYTHON: "${candidate_python}"}
build: AWKWARD_DEVICE=$device sh "$MATRIX_FILES/prepare" "$interpreter" "$packages"
python: ${MATRIX_BUILD}/python
workload: {python: operations.py}
parity: {rtol: "${rtol}", atol: "${atol}"}
measure: {stream: default} # where Awkward runs cuda.compute
gate: {max_regression: 1.10}
timeout: 24h
