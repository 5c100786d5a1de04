#!/usr/bin/env bats
# Whose fault a case is, what a pass vouches for, and accepting an intended change.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers
load harness

# bats test_tags=sanitize
@test "gate: a known wrong answer excuses only itself, and a broken or lost case blames nobody" {
    python_job "${QUICK[@]}" <<'END'
def gives(case, before, after, **options): case.measure(lambda: after if CANDIDATE else before, timed=False, **options)
def bench_same(case): gives(case, 9, 9, expected=10)
def bench_fixed(case): gives(case, 9, 10, expected=10)
def bench_other(case): gives(case, [9, 1], [9, 2], expected=[10, 1])
def bench_beside(case): gives(case, 1, 2, outputs=9, expected=10)
def bench_crash(case): case.measure(lambda: os.abort() if CANDIDATE else 9, expected=10, timed=False)
def bench_silent(case): gives(case, 1, 1, raises=KeyError)
def bench_broken(case): case.measure(lambda: open("absent.csv"))
def bench_lost(case): case.skip("no data") if CANDIDATE else gives(case, 1, 1)
def bench_nowhere(case): case.skip("no data")
END
    submit 1
    json '[.cases[].gate] == ["pass", "pass", "fail", "fail", "fail", "pass", "incomplete", "incomplete", "pass"]'
    json 'row("same").notes == ["baseline gives the same answer"] and (row("broken").detail | contains("absent.csv"))'
    json 'row("other").detail | contains("another: result[1]: baseline 1, candidate 2")'
    json '.reasons == ["2 cases failed parity", "1 case ended in an error", "1 case ran on the baseline, but not on the candidate",
        "1 case failed on both variants", "2 cases gave the same wrong answer as the baseline",
        "1 case failed on the baseline, and passed on the candidate"]'
}

@test "gate: a command must exit with parity.status" {
    printf '%s\n' 'name: command' 'vars: {status: 0}' 'variants: {baseline: {}, candidate: {}}' "${QUICK[@]}" \
        'parity: {status: "${status}"}' 'workload: {command: "echo none; echo no match >&2; exit 1"}' >job.yaml
    submit 3
    json '.reasons == ["1 case failed on both variants"] and (.cases[0].detail | test("exited with status 1.*no match"))'
    submit 0 job.yaml --set status=1
    json '.cases[0] | .parity == "passed" and .ratio > 0'
}

# bats test_tags=sanitize
@test "gate: accepted cases do not block, and are marked in every format" {
    python_job "${QUICK[0]}" 'gate: {unsure: pass, accept: "sort*"}' 'axes: {n: [1]}' <<'END'
def bench_sorted(case): case.measure(lambda: CANDIDATE, timed=False)
def bench_median(case): case.measure(lambda: CANDIDATE, timed=False)
def bench_sum(case): case.measure(lambda: 1, timed=False)
END
    submit 1
    json '[.cases[] | [.accepted, .gate]] == [[true, "pass"], [false, "fail"], [false, "pass"]]'
    submit 0 job.yaml --accept median
    json '.reasons == ["2 accepted cases would not have passed"] and .summary.accepted == 2 and .summary.failed == 2'
    json '.settings.gate.accept == ["sort*", "median"] and row("median[n=1]").detail != null'
    contains "$(matrixctl report 2)" "failed parity, accepted"
    contains "$(matrixctl report 2 --format markdown)" "failed parity, accepted"
    contains "$(matrixctl report 2 --format html)" '"accepted":true'
    [ "$(matrixctl report 2 --format csv | grep -c ',true')" = 2 ]
    [ "$(matrixctl report 2 --format jsonl | jq -sc 'map(.accepted)')" = "[true,true,false]" ]
}

@test "gate: a trailer accepts cases only from between the baseline and the candidate" {
    commit project lib.py 'A, B = 1, 1'
    cd project
    git commit --quiet --allow-empty --message $'Change b long ago\n\nMatrix-Accept: b'
    printf 'import lib\ndef bench_a(case): case.measure(lambda: lib.A, timed=False)\ndef bench_b(case): case.measure(lambda: lib.B, timed=False)\n' >../bench.py
    echo 'A, B = 2, 1' >lib.py
    git commit --quiet --all --message $'Fix a\n\nMatrix-Accept: a'
    start_daemon
    run -0 --separate-stderr matrixctl ab HEAD~ HEAD ../bench.py --format json
    echo 'A, B = 2, 2' >lib.py
    run -1 --separate-stderr matrixctl ab HEAD~ ../bench.py --format json
    json '[.cases[].accepted] == [true, false]'
    run -0 --separate-stderr matrixctl ab HEAD~ ../bench.py --accept b --format json
    run -0 --separate-stderr matrixctl rerun 2 --accept b --wait
}

@test "gate: ab takes tolerances" {
    commit project lib.py 'X = 1.0'
    cd project
    printf 'import lib\ndef bench_x(case): case.measure(lambda: lib.X, timed=False)\n' >../bench.py
    echo 'X = 1.0 + 1e-12' >lib.py
    start_daemon
    run -1 matrixctl ab ../bench.py
    contains "$output" rtol
    run -0 matrixctl ab --rtol 1e-9 ../bench.py
    run -0 matrixctl ab --atol 1e-9 ../bench.py
    run -2 matrixctl ab --rtol tiny ../bench.py
    contains "$output" '--rtol: expected a number'
}

@test "gate: a harness and a comparison of jobs follow the same rules" {
    harness_job 'vars: {drop: none}' 'measure: {rounds: 2}' <<<'entry x 5; [ "$N$drop" = 1y ] || entry y 5'
    submit 0
    contains "$(matrixctl report 1)" "Gate: pass (2 cases had unchecked results, so the gate judged speed alone there)"
    submit 3 job.yaml --set drop=y
    json '.reasons[0] == "1 case ran on the baseline, but not on the candidate"'
    run -3 --separate-stderr matrixctl compare 1 2 --unsure pass --format json
    json 'row("y") | .gate == "incomplete" and .accepted == false'
    run -0 --separate-stderr matrixctl compare 1 2 --unsure pass --accept y --format json
    json 'row("y") | .parity == "missing" and .accepted'
    run -0 matrixctl compare 2 1 --unsure pass
}

@test "gate: a check that fails on both sides, and a fall in a figure of unknown direction, are incomplete" {
    printf '%s\n' 'name: check' 'variants: {baseline: {}, candidate: {}}' 'check: "false"' >job.yaml
    submit 3
    json '.reasons == ["1 variant failed the check, as the baseline does"]'
    harness_job 'measure: {rounds: 6, metric: fps}' <<<'entry x 5 "\"fps\": $((60 - 30 * N))"'
    submit 3
    json '.cases[0].verdict == "unsure" and .reasons == ["1 case fell, and nothing says whether lower is better"]'
}

@test "gate: a workload's own complaint of a full disk is not taken for the daemon's" {
    python_job <<<'raise OSError(28, os.strerror(28))'
    submit 3
    json '.attempt == 1 and (.error.message | contains("OSError"))'
}

@test "a case that only the candidate declines to time is incomplete" {
    python_job "${QUICK[@]}" <<<"def bench_f(case): case.measure(lambda: 1, timed=not CANDIDATE)"
    submit 3
    json '.cases[0] | .gate == "incomplete" and .detail == "not timed: only candidate passes timed=False"'
}

@test "a native case that writes no output is unchecked" {
    native_job "${QUICK[@]}" <<'END'
MX_BENCH(reads) { mx_buffer(mx, "in", MX_INT64, 4, MX_IN); while (mx_next(mx)) {} }
MX_BENCH(forgets) { mx_buffer(mx, "out", MX_INT64, 4, MX_OUT); while (mx_next(mx)) {} }
MX_BENCH(empty) { mx_buffer(mx, "out", MX_INT64, 0, MX_OUT); while (mx_next(mx)) {} }
END
    submit 0
    json '[row("reads", "forgets") | .parity == "unchecked" and .detail == "the benchmark writes to no output buffer"] == [true, true]'
    json 'row("empty").parity == "passed"'
}

@test "gate: a pipeline hides the failure of no check, build or command" {
    # shellcheck disable=SC2016 # the job's shell expands it
    local failing='{ echo same; test "$MATRIX_VARIANT" = old; } | cat'
    local start=("name: pipes" "variants: {old: {}, new: {}}" "${QUICK[@]}")
    printf '%s\n' "${start[@]}" "check: '$failing'" >job.yaml
    submit 1
    json '.reasons == ["1 variant failed the check"]'
    printf '%s\n' "${start[@]}" "workload: {command: '$failing'}" >job.yaml
    submit 1
    json '.cases[0].detail | startswith("exit status: old 0, new 1") and contains("in a pipeline")'
    printf '%s\n' "${start[@]}" "build: '$failing'" "workload: {command: yes | head}" >job.yaml
    submit 3
    json '.error.step == "build" and .error.variant == "new"'
    printf '%s\n' "${start[@]}" "workload: {command: yes | head}" >job.yaml
    submit 0
    json '.cases[0].parity == "passed"'
}
