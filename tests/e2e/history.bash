# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand these
# A project whose commits say how long it takes, so that no test here depends on a clock.

load ../e2e/helpers

# Usage: release TIME_NS...
# A commit for each. "broken" does not build, and "wrong" fails the check.
release() {
    local time
    for time; do
        commit project time "$time"$'\n'"$RANDOM$RANDOM"
    done
}

# Usage: reporting_job [SPEC_LINE...]
reporting_job() {
    cat >job.yaml <<'END'
name: lib
source: project
build: "! grep -q broken time"
check: "! grep -q wrong time"
workload:
  harness: |
    time=$(head -n 1 time | sed 's/wrong/100/')
    echo "{\"${benchmark:-f}\": {\"latency\": {\"value\": $((time * ${scale:-1}))}}}" >"$MATRIX_OUTPUT"
END
    printf '%s\n' "$@" >>job.yaml
}

# Usage: revision REF
revision() {
    git -C project rev-parse "$1"
}
