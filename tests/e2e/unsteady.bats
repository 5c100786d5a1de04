#!/usr/bin/env bats
# Parity against a reference whose results vary from run to run.

load helpers

# Usage: noisy_job [SPEC_LINE...] <SOURCE
# noise() is 0 on the baseline's first use in a case and 1 on the candidate's. Later it goes on through 2, 1, 2...
noisy_job() {
    { cat <<END && cat; } | python_job "${QUICK[@]}" "$@"
import pathlib, sys
def noise():
    path = pathlib.Path("$PWD", f"uses-{os.environ['MATRIX_VARIANT']}-{sys._getframe(1).f_code.co_name}")
    with path.open("a") as file:
        uses = file.tell()
        file.write(".")
    return int(CANDIDATE) if uses == 0 else 1 + uses % 2
STEP = 2.0**-30
def fixed(case, value, **options): case.measure(lambda: value, **options)
END
}

@test "unsteady: a sum in a varying order is incomplete, and passes with the tolerance that is offered" {
    python_job "${QUICK[@]}" <<'END'
import random
source = random.Random(1)
terms = [[source.gauss(0, 1) for _ in range(100)] for _ in range(200)]

def total(row, shift):
    result = 0.0
    for term in random.sample(row, len(row)):
        result += term + shift
    return result

def bench_positive(case): case.measure(lambda: [total(row, 10) for row in terms])
def bench_cancelling(case): case.measure(lambda: [total(row + [-term for term in row], 0) for row in terms[:20]] + [total(row, 0) for row in terms])
END
    submit 3
    json '.gate == "incomplete" and .reasons == ["2 cases could not be checked, since the reference differs from itself"]'
    json 'all(.cases[]; .parity == "unchecked" and .gate == "incomplete" and .verdict == null)'
    json 'row("positive").detail | test("baseline differs from itself by up to .*rtol: .float64: .e-1[45].")'
    json 'row("cancelling").detail | test("parity: .atol: .float64: .e-1[234].")'
    local name offers=$output
    cp job.yaml plain.yaml
    for name in positive cancelling; do
        jq -r ".cases[] | select(.case == \"$name\").detail | match(\"parity: .*}\").string" <<<"$offers" |
            cat plain.yaml - >job.yaml
        submit 0 job.yaml --case "$name"
        json '.cases[0] | .parity == "passed" and .ratio > 0 and remarks == []'
    done
}

# bats test_tags=sanitize
@test "unsteady: the spread excuses only errors of its own size, in floats" {
    noisy_job <<'END'
def bench_noise(case): fixed(case, 4 + STEP * noise())
def bench_far(case): fixed(case, 4 + STEP * (noise() + 100 * CANDIDATE))
def bench_integer(case): fixed(case, [4 + STEP * noise(), 7 + CANDIDATE])
def bench_other_output(case): fixed(case, {"a": 1e9 + noise(), "b": 1 + CANDIDATE / 1000})
def bench_small_element(case): fixed(case, [1e9 + noise(), 1 + CANDIDATE / 1000])
def bench_sibling(case): fixed(case, {"a": 4 + STEP * noise(), "b": 1 + STEP * CANDIDATE})
def bench_only_candidate(case): fixed(case, 4 + STEP * (CANDIDATE and noise()))
def bench_wild(case): fixed(case, 1.0 + noise())
def bench_not_finite(case): fixed(case, [1.0, 2.0, float("nan")][noise()])
END
    submit 1
    json '[.cases[] | select(.gate == "incomplete").case] == ["noise", "sibling", "wild", "not_finite"]'
    json '[.cases[] | select(.parity == "failed").case] == ["far", "integer", "other_output", "small_element", "only_candidate"]'
    json 'row("noise").detail == "not timed: baseline differs from itself by up to 1.86e-09 absolute, 4.66e-10 relative; "
        + "parity: {rtol: {float64: 2e-09}} would cover that; the mismatch is result: baseline 4, "
        + "candidate 4.000000000931323 (error 9.31e-10 absolute, 2.33e-10 relative)"'
    json 'row("far").notes[0] | endswith("4.66e-10 relative, which does not account for the failure")'
    json 'row("integer").detail == "result[1]: baseline 7, candidate 8"'
    json 'row("other_output").detail | startswith("result[\"b\"]: baseline 1, candidate 1.001 (error 0.001 absolute, 0.001 relative)")'
    json 'row("only_candidate").notes == []'
    json 'row("wild").detail | contains("a missing seed?")'
    json 'row("not_finite").detail | contains("no tolerance covers that")'
}

@test "unsteady: a reference that seldom varies is run until it does" {
    noisy_job <<'END'
import itertools
runs = itertools.count()
def bench_f(case): fixed(case, 4 + STEP * (CANDIDATE or next(runs) == 20))
END
    submit 3
    json 'row("f").detail | contains("differs from itself by up to 9.31e-10")'
}

@test "unsteady: inputs from a module's own generator are no spread" {
    python_job "${QUICK[@]}" <<'END'
import random
random.seed(1)
def bench_first(case): case.measure(random.random, timed=False)
def bench_second(case): case.measure(lambda: random.random() * (1.01 if CANDIDATE else 1))
END
    submit 1
    json '[.cases[] | [.parity, .notes]] == [["passed", []], ["failed", []]]'
}

@test "unsteady: missing expected values by noise is neither a pass nor an excuse" {
    noisy_job <<'END'
def bench_both(case): fixed(case, 4 + STEP * (1 + noise()), expected=4)
def bench_baseline(case): fixed(case, 4 + STEP * (1 - noise()), expected=4)
def bench_candidate(case): fixed(case, 4 + STEP * noise(), expected=4)
def bench_expectation(case): fixed(case, 4.0, expected=4 + STEP * noise())
def bench_wrong(case): fixed(case, 4 + STEP * (1 + noise()) + CANDIDATE, expected=4)
def bench_beside(case): fixed(case, 7 + CANDIDATE, outputs=4 + STEP * (1 + noise()), expected=4)
END
    submit 1
    json '[.cases[].gate] == [range(4) | "incomplete"] + ["fail", "fail"]'
    json 'row("beside").detail == "result: baseline 7, candidate 8"'
    sed -i 's/^variants: .*/variants: {lone: {}}/' job.yaml
    submit 3 job.yaml --case both
    json '.cases[0].detail | contains("lone differs from itself")'
}

@test "unsteady: against a steady reference, the baseline's spread counts" {
    noisy_job 'parity: {reference: exact}' <<'END'
def bench_f(case): fixed(case, 4.0 if case.variant == "exact" else 4 + STEP * noise())
def bench_g(case): fixed(case, 4.0 if case.variant == "exact" else 4 + STEP * (1 + noise()))
END
    sed -i 's/candidate: {}/&, exact: {}/' job.yaml
    submit 3
    json '[.cases[] | .gate == "incomplete" and (.detail | contains("baseline differs from itself"))] == [true, true]'
}

# bats test_tags=sanitize
@test "unsteady: noise that first shows after repeated calls is incomplete, and drift must be the baseline's" {
    noisy_job <<'END'
import itertools
def varying(case, noisy, later):
    """Both sides verify as 4 at first. If `noisy`, the baseline does not when it is run again."""
    fixed(case, 4.0 + (STEP * (noisy and not CANDIDATE) if case.verifying else later))

def bench_both(case): varying(case, noise(), STEP)
def bench_baseline(case): varying(case, noise(), STEP * (not CANDIDATE))
def bench_candidate(case): varying(case, noise(), STEP * CANDIDATE)
def bench_bug(case): varying(case, noise(), 1 if CANDIDATE else STEP)
def bench_small_bug(case): varying(case, False, STEP * CANDIDATE)
def bench_drift(case):
    calls = itertools.count()
    case.measure(lambda: 4 + next(calls) * (1.0 if CANDIDATE else 1e-12))
END
    submit 1
    json '[.cases[].gate] == ["incomplete", "incomplete", "incomplete", "fail", "fail", "fail"]'
    json 'all(.cases[]; .ratio == null and (.detail | contains("after repeated calls")))'
    json 'row("drift") | any(.notes[]; contains("changes from call to call"))'
}

# bats test_tags=sanitize
@test "unsteady: a result that changes from call to call is compared after equal numbers of calls" {
    python_job "${QUICK[@]}" <<'END'
import itertools, random
def counting(case, result):
    calls = itertools.count()
    case.measure(lambda: result(next(calls)))
def bench_honest(case): counting(case, lambda call: call)
def bench_late(case): counting(case, lambda call: call + (CANDIDATE and call > 0))
def bench_random(case): counting(case, lambda call: call and random.getrandbits(60) | 1)
END
    submit 1
    json '[.cases[] | [.parity, .gate]] == [["passed", "pass"], ["failed", "fail"], ["unchecked", "incomplete"]]'
    json 'row("honest").ratio > 0 and (row("late").detail | contains("on each variant"))'
}

@test "unsteady: text that differs from itself is no fault of the candidate's, and excuses no other output" {
    python_job "${QUICK[@]}" <<'END'
import uuid
def bench_text(case): case.measure(lambda: uuid.uuid4().hex)
def bench_beside(case): case.measure(lambda: uuid.uuid4().hex, outputs=int(CANDIDATE))
def bench_candidate(case): case.measure(lambda: uuid.uuid4().hex if CANDIDATE else "")
END
    submit 1
    json '[.cases[].gate] == ["incomplete", "fail", "fail"] and (row("text").detail | contains("baseline differs from itself"))'
}

# bats test_tags=sanitize
@test "unsteady: a command's log is left out however slowly its clock ticks, and hides no wrong output" {
    cat >tool <<'END'
[ "$mode" = silent ] || echo "answer $([ "$mode$MATRIX_VARIANT" = wrongcandidate ] || echo 1)"
# The clock stands still until the candidate first runs.
[ "$MATRIX_VARIANT" = baseline ] || touch "$1/clock-$mode"
if [ -e "$1/clock-$mode" ]; then echo later; else echo early; fi >run.txt
END
    printf '%s\n' 'name: logs' 'variants: {baseline: {}, candidate: {}}' "${QUICK[@]}" 'axes: {mode: [right, wrong, silent]}' \
        "workload: {command: sh $PWD/tool $PWD}" >job.yaml
    submit 1
    json '[.cases[] | [.parity, .gate]] == [["passed", "pass"], ["failed", "fail"], ["unchecked", "pass"]]'
    json '.cases[0] | .ratio > 0 and any(.notes[]; contains("run.txt"))'
}

@test "unsteady: a native workload's buffers have a spread too" {
    native_job "${QUICK[@]}" <<'END'
MX_BENCH(sum)
{
    static int runs;
    float *out = mx_buffer(mx, "out", MX_FLOAT32, 1, MX_OUT), value = 1 + (CANDIDATE + runs++ % 3) * 0x1p-23f;
    while (mx_next(mx))
        *out = value;
}
END
    submit 3
    json '.cases[0].detail | contains("up to 2.38e-07 absolute") and contains("parity: {rtol: {float32: 1e-06}}")'
}
