# Field selection through IndexedArray: four projections at three shapes, with valid and out-of-bounds indexes
# side by side. Its Markdown is a table for a pull request. See docs/awkward.md.
#
#   matrixctl submit jobs/awkward/field-selection.yaml --wait --format markdown
name: awkward-field-selection
vars:
  base: 2.9.0 # releases to install
  candidate: 2.13.0
  base_python: "" # or interpreters that have Awkward already
  candidate_python: ""
  interpreter: python3
  packages: numpy # installed beside a release
  device: cpu
  base_backend: raw # on a GPU: raw, compute or shipped
  candidate_backend: compute
  suite: indexed
  operation: "*"
  shape: 32:8,4096:8,32:4096 # lists:length
  timed: "yes"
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
measure: {stream: default} # where Awkward runs cuda.compute
gate: {max_regression: 1.10}
report: {columns: input}
