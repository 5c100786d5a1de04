# shellcheck shell=bash
# A scripted harness, whose times are whatever a test says.

# Usage: harness_script <BODY
# Writes ./harness, which logs "VARIANT TARGET" in ./runs and then runs BODY. There, `round` counts the runs of
# that pair, and `entry NAME TIME [MEMBERS]` adds a benchmark to a file in Google Benchmark's format.
# `nvbench_file PATH SECONDS TYPE...` writes one in nvbench's.
harness_script() {
    {
        printf '#!/bin/sh\nset -e\nhere=%s\n' "$PWD"
        cat <<'SCRIPT'
echo "$MATRIX_VARIANT ${MATRIX_TARGET:-}" >>"$here/runs"
round=$(grep -cxF "$MATRIX_VARIANT ${MATRIX_TARGET:-}" "$here/runs")
entry() {
    entries="${entries:+$entries, }{\"name\": \"$1\", \"real_time\": $2, \"time_unit\": \"us\"${3:+, $3}}"
    echo "{\"context\": {}, \"benchmarks\": [$entries]}" >"$MATRIX_OUTPUT"
}
nvbench_file() {
    file=$1 seconds=$2 states=
    shift 2
    for type; do
        states="${states:+$states, }{\"name\": \"T=$type\", \"device\": 0,
            \"axis_values\": [{\"name\": \"T\", \"type\": \"string\", \"value\": \"$type\"}],
            \"summaries\": [{\"tag\": \"nv/cold/time/gpu/mean\", \"data\": [{\"name\": \"value\", \"type\": \"float64\", \"value\": \"$seconds\"}]}]}"
    done
    echo "{\"meta\": {}, \"devices\": [{\"id\": 0, \"name\": \"card\"}], \"benchmarks\": [{\"name\": \"base\", \"states\": [$states]}]}" >"$file"
}
SCRIPT
        cat
    } >harness
    chmod +x harness
}

# Usage: harness_job [SPEC_LINE...] <BODY
# N is 0 for the baseline and 1 for the candidate.
harness_job() {
    harness_script
    printf '%s\n' "name: harness" "variants: {baseline: {env: {N: 0}}, candidate: {env: {N: 1}}}" \
        "workload: {harness: $PWD/harness}" "$@" >job.yaml
}

# Usage: runs PATTERN
runs() {
    grep -c -- "$1" runs || true
}
