# First use against warm use, with the builds of each call: the first, and a second with new buffers, another
# length or another type. See docs/awkward-releases.md.
#
#   matrixctl submit jobs/awkward/first-use.yaml --set operation='numba_*' --wait
name: awkward-first-use
vars:
  base: 2.13.0 # releases to install
  candidate: 2.15.1
  base_python: "" # or interpreters that have Awkward already
  candidate_python: ""
  interpreter: python3
  packages: numba # installed beside a release
  device: cpu
  operation: "*"
  call: "*" # first, new_buffers, new_length, new_type
  budget: 30m # for the rounds, and again for the fresh processes
device: ${device}
files: [prepare, akjobs]
variants:
  baseline:
    env: {AWKWARD_SIDE: base, AWKWARD_VERSION: "${base}", AWKWARD_PYTHON: "${base_python}"}
  candidate:
    env: {AWKWARD_SIDE: candidate, AWKWARD_VERSION: "${candidate}", AWKWARD_PYTHON: "${candidate_python}"}
build: AWKWARD_DEVICE=$device sh "$MATRIX_FILES/prepare" "$interpreter" "$packages"
python: ${MATRIX_BUILD}/python
workload: {python: first_use.py}
measure:
  stream: default # where Awkward runs cuda.compute
  budget: ${budget}
  rounds: {max: 24} # each compiles again whatever has no cache on disk
  profile: false
gate:
  max_regression: 1.10
  max_ratio: {first_call_ns: 1.5, first_call_builds: 1}
report: {metrics: [first_call_ns, first_call_builds]}
timeout: 24h
