# Any number of releases and git refs side by side, with time and memory: each public operation in four sizes, and
# on every other layout and dtype. It takes hours. See docs/awkward-releases.md.
#
#   matrixctl submit jobs/awkward/release-full.yaml --set base=2.13.0 --set candidate=2.14.0,2.15.1 --wait
name: awkward-release-full
vars:
  base: 2.13.0 # the release that all others are compared with
  candidate: 2.15.1 # any number of releases
  refs: "" # any number of git refs, such as main
  repository: https://github.com/scikit-hep/awkward.git # or the absolute path of a clone
  install: "" # runs in each ref's checkout, with its new environment active
  interpreter: python3
  packages: numpy pyarrow pandas safetensors # installed first, in every variant
  operation: "*"
  shape: 4096:8,32:8,32:4096,65536:8 # lists:length; the other layouts and dtypes get the first
  budget: 6h # for the rounds, and again for the fresh processes
files: [prepare, akjobs]
env: {PROFILE: full, device: cpu, AWKWARD_SIDE: candidate}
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
  trace: true # on a CPU, this counts the heap
gate:
  max_regression: 1.10
  max_ratio: {peak_rss_bytes: 1.2}
report: {metrics: [heap_peak_bytes, peak_rss_bytes]}
timeout: 48h
