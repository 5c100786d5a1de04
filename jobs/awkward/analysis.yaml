# A small analysis of generated events, in chunks, in one process: each chunk's time and builds, the memory after
# it, and the histograms so far. See docs/awkward-releases.md.
#
#   matrixctl submit jobs/awkward/analysis.yaml --set base=2.13.0 --set candidate=2.15.1 --wait
name: awkward-analysis
vars:
  base: 2.13.0 # releases to install
  candidate: 2.15.1
  base_python: "" # or interpreters that have Awkward already
  candidate_python: ""
  interpreter: python3
  packages: numpy # installed beside a release
  device: cpu
  chunks: 5
  events: 20000 # in the first chunk; each later one has one more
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
workload: {python: analysis.py}
measure:
  stream: default # where Awkward runs cuda.compute
  budget: ${budget}
  rounds: {max: 24} # each compiles again whatever has no cache on disk
gate:
  max_regression: 1.10
  max_ratio: {first_call_ns: 1.5, first_call_builds: 1, held_bytes: 1.2, peak_rss_bytes: 1.2}
report: {metrics: [first_call_ns, first_call_builds, held_bytes, peak_rss_bytes]}
timeout: 24h
