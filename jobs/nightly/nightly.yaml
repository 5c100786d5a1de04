# Each night, the newest commit beside the one that was measured last, at two optimization levels.
# `jobs/nightly/run` plays two nights of it. See docs/nightly.md.
#
#   matrixctl schedule add jobs/nightly/nightly.yaml --set repository=URL
name: nightly
vars:
  repository: /path/to/repository # or a URL, which is fetched at each run
  branch: main
schedule:
  cron: "30 2 * * *"
  timezone: Europe/Zurich
  bisect: true
  notify: 'echo "$MATRIX_NAME: $MATRIX_EVENT in job $MATRIX_JOB" >&2' # or: mail -s "$MATRIX_EVENT" ADDRESS
sweep: {level: [O2, O3]}
source: ${repository}
files: [bench.c]
variants:
  before: {ref: "@last"}
  tonight: {ref: "${branch}"}
build: cc "-$level" $MATRIX_CFLAGS -I. -shared -fPIC "$MATRIX_FILES/bench.c" compose.c -o "$MATRIX_BUILD/compose.so"
workload: {native: "${MATRIX_BUILD}/compose.so"}
axes:
  input: [dense, missing, out_of_range]
  rows: [100000]
measure: {budget: 30s}
