#!/usr/bin/env bats
# A report's JSON may gain members, and must keep those in golden/. RECORD_GOLDEN=1 writes those files anew.
# shellcheck disable=SC2154,SC2016 # `run` sets $stderr, and the jobs' shells expand their own variables

load helpers
load harness

# Usage: like_golden NAME [TIMED]
like_golden() {
    local golden=$BATS_TEST_DIRNAME/golden
    jq --argjson timed "${2:-false}" -f "$golden/steady.jq" <<<"$output" >steady.json
    [ -z "${RECORD_GOLDEN:-}" ] || cp steady.json "$golden/$1.json"
    jq -r --slurpfile golden "$golden/$1.json" -f "$golden/beyond.jq" steady.json | diff /dev/null -
}

# Usage: scripted_job [SPEC_LINE...]
scripted_job() {
    harness_script <<'END'
entry steady 10 '"items_per_second": 500'
entry slower $((10 + N * 10 * SCALE))
[ "$N" = 1 ] || entry lost 5
[ "$N" = 0 ] || entry broken 0 '"error_occurred": true, "error_message": "no input"'
END
    sed -i 's/^here=.*/here=$MATRIX_CACHE/' harness
    printf '%s\n' 'name: scripted' 'files: [harness]' 'vars: {scale: 1}' 'env: {SCALE: "${scale}"}' \
        'variants: {baseline: {env: {N: 0}}, candidate: {env: {N: 1}}}' 'workload: {harness: $MATRIX_FILES/harness}' \
        'measure: {rounds: 6}' "$@" >job.yaml
}

@test "golden: a report of a native workload" {
    native_job 'axes: {n: [1, 2, 3]}' 'check: "true"' 'measure: {rounds: 2}' 'gate: {unsure: pass, accept: ["*n=3]"]}' <<'END'
MX_BENCH(fill)
{
    int64_t n = mx_axis_int(mx, "n"), *out = mx_buffer(mx, "out", MX_INT64, 1, MX_OUT);
    while (mx_next(mx))
        *out = n > 1 ? n + CANDIDATE : n;
}
END
    submit 1
    like_golden report true
}

@test "golden: a report of a harness, with its samples" {
    scripted_job
    submit 1 job.yaml --samples
    like_golden harness
}

@test "golden: a sweep" {
    scripted_job 'sweep: {scale: [0, 2]}'
    submit 1
    like_golden sweep
}

@test "golden: a comparison of two stored jobs" {
    scripted_job
    submit 1
    submit 1 job.yaml --set scale=3
    run -1 --separate-stderr matrixctl compare 1 2 --format json
    like_golden comparison
}

@test "golden: a failure" {
    printf '%s\n' 'name: broken' 'variants: {a: {}, b: {}}' 'build: echo no such header; exit 7' 'check: "true"' >job.yaml
    submit 3
    like_golden failure
}
