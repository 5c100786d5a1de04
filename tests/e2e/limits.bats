#!/usr/bin/env bats
# gate.cases: limits that only some cases have.

load helpers
load harness

# bats test_tags=sanitize
@test "limits: a case is judged by its most literal glob, in a job, a comparison and a report" {
    harness_job 'measure: {rounds: 12}' 'gate:' '  cases:' '    "tiny_s*": {max_regression: 2%}' \
        '    "tiny*": {max_regression: 1.5}' '    "*tied": {max_regression: 1.2}' '    "tyop*": {max_regression: 2}' <<'END'
[ -z "${OLD:-}" ] || N=0
entry tiny $((1000 + N * 300 + round % 3))
entry tiny_strict $((1000 + N * 70 + round % 3))
entry tiny_tied $((1000 + N * 400 + round % 3))
entry tiny_near $((1000 + N * (400 + round % 2 * 200)))
entry large $((1000 + N * 300 + round % 3))
END
    submit 1
    json '[.cases[] | [.gate, .limits.max_regression]] == [["pass", 1.5], ["fail", 1.02], ["fail", 1.2], ["incomplete", 1.5], ["fail", null]]'
    json '.reasons[:3] == ["1 case slowed past the limit of 1.1×", "2 cases slowed past the limit of 1.02× to 1.2× in gate.cases",
        "1 case may have slowed past the limit of 1.5× in gate.cases"] and .reasons[-1] == "no case matches \"tyop*\" in gate.cases"'
    json '.settings.gate.cases["tiny*"] == {max_regression: 1.5}'
    run -1 matrixctl report 1
    contains "$output" "gate.cases allows 1.5×"

    echo 'env: {OLD: yes}' >>job.yaml
    submit 0 job.yaml --case tiny --case large --rounds 6
    json '.reasons | all(contains("gate.cases") | not)'
    run -1 matrixctl compare 2 1 --across workload --format json
    json '[row("tiny", "large").gate] == ["pass", "fail"]'
    run -1 matrixctl compare 2 1 --across workload --max-regression 1.1 --format json
    json 'row("tiny") | .gate == "fail" and .limits == null'
}

@test "limits: a stricter one whose glob matches no case does not pass" {
    local cases expected
    start_daemon
    while IFS='|' read -r expected cases; do
        harness_job 'measure: {rounds: 6}' "gate: {cases: {$cases}}" <<<"entry tiny \$((1000 + round % 3))"
        submit "$expected"
        json 'all(.cases[]; .gate == "pass") and .reasons[-1] == "no case matches \"tyni\" in gate.cases"'
    done <<'END'
0|tyni: {max_regression: 1.5}
3|tyni: {max_regression: 1.05}
3|tyni: {max_regression: 1.5}, "t*": {max_regression: 2}
3|tyni: {max_ratio: {cpu_ns: 2}}
3|tyni: {max_increase: {heap_allocs: 0}}
END
}

# bats test_tags=thorough
@test "limits: counters and costs have them too, and a bisection seeks what broke one" {
    commit project size 1000
    commit project notes 1
    commit project size 900000
    commit project notes 2
    cat >bench.c <<'END'
#include <matrix/workload.h>
#include <stdlib.h>
#include <string.h>
static void allocate(mx_case *mx)
{
    while (mx_next(mx)) {
        void *volatile block = malloc(SIZE);
        free(block);
    }
}
MX_BENCH(loose) { allocate(mx); }
MX_BENCH(tight) { allocate(mx); }
MX_BENCH(free_of_limits) { allocate(mx); }
MX_BENCH(wide)
{
    static char *volatile kept;
    while (mx_next(mx))
        kept = kept ? kept : memset(malloc(SIZE * 40), 1, SIZE * 40);
}
END
    cat >job.yaml <<'END'
name: counted
source: project
files: [bench.c]
variants: {baseline: {ref: main~3}, candidate: {ref: main}}
build: cc $MATRIX_CFLAGS -DSIZE=$(cat size) -shared -fPIC "$MATRIX_FILES/bench.c" -o "$MATRIX_BUILD/bench.so"
workload: {native: "${MATRIX_BUILD}/bench.so"}
measure: {rounds: 1}
gate:
  unsure: pass
  max_regression: 1e9
  cases:
    "?????": {max_increase: {heap_peak_bytes: 1000}}
    loose: {max_increase: {heap_peak_bytes: 2000000}}
    wide: {max_ratio: {peak_rss_bytes: 2}}
END
    submit 1
    json '.settings.measure.trace and [row("loose", "tight", "free_of_limits").gate] == ["pass", "fail", "pass"]'
    json 'any(row("tight").notes[]; test("^heap_peak_bytes rose by .*gate.cases allows"))'
    json 'row("wide") | .gate == "fail" and any(.notes[]; test("^peak_rss_bytes is .*gate.cases allows 2×"))'
    run -0 matrixctl bisect 1
    contains "$output" "$(git -C project rev-parse --short=8 main~1)"
    contains "$output" "tight raises heap_peak_bytes"
}

@test "limits: validate shows them, warns of a glob without a case, and refuses what is no limit" {
    spec() { printf '%s\n' 'name: x' 'workload: {command: "true"}' 'axes: {n: [1, 2]}' "gate: {cases: $1}" >job.yaml; }
    spec '{"*[n=1]": {max_regression: 50%}, "*[n=3]": {max_ratio: {cpu_ns: 2}}}'
    run -0 --separate-stderr matrixctl validate job.yaml --format json
    json '.gate.cases == {"*[n=1]": {max_regression: 1.5}, "*[n=3]": {max_ratio: {cpu_ns: 2}}}'
    # shellcheck disable=SC2154 # `run` sets it
    same "$stderr" 'warning: no case matches "*[n=3]" in gate.cases'
    local cases message
    while IFS='|' read -r cases message; do
        spec "$cases"
        run -2 matrixctl validate job.yaml
        contains "$output" "job.yaml:4: gate.cases"
        contains "$output" "$message"
    done <<'END'
[tiny]|expected a map
{tiny: 1.5}|such as {max_regression: 1.5}
{tiny: {}}|such as {max_regression: 1.5}
{"": {max_regression: 2}}|is empty
{tiny: {max_regresion: 2}}|did you mean "max_regression"
{tiny: {max_regression: 0.5}}|a ratio of at least 1
{tiny: {max_increase: {registers: 1}}}|move it to gate.max_increase
END
}
