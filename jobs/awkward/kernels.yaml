# Every kernel specialization on Awkward's fixtures and on generated inputs. Nothing is timed.
# See docs/awkward-kernels.md.
#
#   matrixctl submit jobs/awkward/kernels.yaml --wait \
#       --set base_contracts=$PWD/awkward-2.9.0 --set candidate_contracts=$PWD/awkward-2.13.0
name: awkward-kernels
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
  family: "*"
  kernel: "*"
  specialization: "*"
  rtol: 0
  atol: 0
device: ${device}
files: [prepare, akjobs]
variants:
  baseline:
    env: {AWKWARD_SIDE: base, AWKWARD_VERSION: "${base}", AWKWARD_PYTHON: "${base_python}"}
  candidate:
    env: {AWKWARD_SIDE: candidate, AWKWARD_VERSION: "${candidate}", AWKWARD_PYTHON: "${candidate_python}"}
build: AWKWARD_DEVICE=$device sh "$MATRIX_FILES/prepare" "$interpreter" "$packages"
python: ${MATRIX_BUILD}/python
workload: {python: kernels.py}
parity: {rtol: "${rtol}", atol: "${atol}"}
measure: {stream: default} # where Awkward runs cuda.compute
