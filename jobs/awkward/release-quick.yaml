# Any number of releases and git refs side by side, with time and memory: each public operation on one typical
# input. See docs/awkward-releases.md.
#
#   matrixctl submit jobs/awkward/release-quick.yaml --set base=2.13.0 --set candidate=2.14.0,2.15.1 --wait
name: awkward-release-quick
vars:
  base: 2.13.0 # the release that all others are compared with
  candidate: 2.15.1 # any number of releases
  refs: "" # any number of git refs, such as main
  repository: https://github.com/scikit-hep/awkward.git # or the absolute path of a clone
  install: "" # runs in each ref's checkout, with its new environment active
  interpreter: python3
  packages: numpy pyarrow # installed first, in every variant
  operation: "*"
  shape: "1024:8" # lists:length
  budget: 3m # for the rounds, and again for the fresh processes
files: [prepare, akjobs]
env: {PROFILE: quick, device: cpu, AWKWARD_SIDE: candidate}
variants:
  base:
    each: ${base}
    env: {AWKWARD_SIDE: base, AWKWARD_VERSION: "${MATRIX_VARIANT}"}
  releases:
    each: ${candidate}
    env: {AWKWARD_VERSION: "${MATRIX_VARIANT}"}
  refs:
    each: ${refs}
    source: ${repository}
    ref: ${MATRIX_VARIANT}
    env: {INSTALL_REF: "${install}"}
baseline: ${base}
build: sh "$MATRIX_FILES/prepare" "$interpreter" "$packages" "${INSTALL_REF-}"
python: ${MATRIX_BUILD}/python
workload: {python: release_report.py}
parity: {rtol: 1e-5, atol: 1e-6} # for statistics, which include float32
measure:
  budget: ${budget}
  threshold: 5%
  trace: true # on a CPU, this counts the heap
  profile: false
gate: {max_regression: 1.10}
report: {metrics: [heap_peak_bytes, peak_rss_bytes]}
timeout: 24h
