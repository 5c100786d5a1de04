# Kernels on large inputs, checked and timed. See docs/awkward-kernels.md.
#
#   matrixctl submit jobs/awkward/migrations.yaml --set suite=indexed --wait \
#       --set base_contracts=$PWD/awkward-2.9.0 --set candidate_contracts=$PWD/awkward-2.13.0
name: awkward-migrations
vars:
  base: 2.9.0 # releases to install
  candidate: 2.13.0
  base_python: "" # or interpreters that have Awkward already
  candidate_python: ""
  base_contracts: "" # folders with kernel-specification.yml and kernel-test-data.json
  candidate_contracts: ""
  interpreter: python3
  packages: numpy # installed beside a release
  device: cpu
  base_backend: raw # on a GPU: raw, compute or shipped
  candidate_backend: compute
  suite: "*" # indexed, listarray, listoffsetarray, regulararray, unionarray, generated, recorded
  family: "*"
  kernel: "*"
  specialization: "" # the commonest of each kernel
  shape: 32:8,4096:8,32:4096 # lists:length
  timed: "yes"
  rtol: 1e-9 # a GPU adds in another order
  atol: 1e-12
device: ${device}
files: [prepare, akjobs]
variants:
  baseline:
    env: {AWKWARD_SIDE: base, AWKWARD_VERSION: "${base}", AWKWARD_PYTHON: "${base_python}"}
  candidate:
    env: {AWKWARD_SIDE: candidate, AWKWARD_VERSION: "${candidate}", AWKWARD_PYTHON: "${candidate_python}"}
build: AWKWARD_DEVICE=$device sh "$MATRIX_FILES/prepare" "$interpreter" "$packages"
python: ${MATRIX_BUILD}/python
workload: {python: migrations.py}
parity: {rtol: "${rtol}", atol: "${atol}"}
measure: {stream: default} # where Awkward runs cuda.compute
gate: {max_regression: 1.10}
