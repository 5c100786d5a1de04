#!/usr/bin/env bats
# What the timing pass does and says. Planted differences are so large that no load can hide them.

load helpers
load harness

@test "a slow first call is named and not timed, and dear rounds give an estimate early and can be capped" {
    # Whether two rounds settle the gate depends on how closely they happen to agree.
    python_job "gate: {unsure: pass, max_regression: 1000}" <<'END'
import time
compiled = []

def call():
    if not compiled:
        compiled.append(time.sleep(0.25))
    return 1

def bench_jit(case):
    case.measure(call)
END
    submit 0 job.yaml --rounds 2
    json '.cases[0] | .verdict == "unsure" and .rounds == 2 and .ratio > 0 and .metrics.completed_ns.value < 1e7'
    json '.cases[0] | (.detail | test("at least 6 rounds")) and any(.notes[]; test("candidate has a slow first call"))'
    contains "$(matrixctl logs 1)" "highest ratio so far"
}

@test "the budget ends timing after the least rounds, and a settled case drops out before it" {
    native_job "measure: {threshold: 0%, rounds: {max: 96}}" "gate: {max_regression: 1000}" <<'END'
static void work(int steps) { for (unsigned x = 3; steps--; x *= x) __asm__ volatile("" : "+r"(x)); }
MX_BENCH(clear) { while (mx_next(mx)) work(CANDIDATE ? 200 : 20000); }
MX_BENCH(empty) { while (mx_next(mx)) continue; }
END
    submit 0 job.yaml --case clear
    json 'row("clear") | .verdict == "faster" and 6 <= .rounds and .rounds < 96'
    sed -i 's/^measure:.*/measure: {threshold: 0%, budget: 1ms}/' job.yaml
    submit 0 job.yaml --samples
    json 'all(.cases[]; .rounds == 6) and (.timing | 0 < .workload_ns and .workload_ns < .total_ns)'
    json 'all(row("empty").samples.value[]; .calls > 1000)'
    json '.summary.geometric_mean.candidate.cases == 2'
}

@test "drift within a process, and a result that changes from call to call, are named" {
    python_job "measure: {rounds: 24}" <<'END'
import time

def bench_drifts(case):
    items = [0]
    # The step comes after a round's second block and before its last.
    case.measure(lambda: items.append(0) or time.sleep(0.0001 if len(items) < 45 else 0.0015) or 1)

def bench_counts(case):
    items = []
    case.measure(lambda: items.append(0) or len(items))
END
    # A noisy machine can have a case timed by totals, which show no drift: but not one that waits, on one variant.
    sed -i 's/, candidate: {}//' job.yaml
    submit 0
    json 'row("drifts") | any(.notes[]; test("drifts within a process"))'
    json 'row("counts") | any(.notes[]; test("the result changes from call to call"))'
}

@test "sides get environments of one size, and their order is balanced" {
    printf '%s\n' "name: fair" "variants: {a: {}, a-much-longer-name: {env: {EXTRA: something}}}" "${QUICK[@]:1}" \
        "workload: {command: 'echo \"\$(wc -c </proc/\$PPID/environ) \$(tr -cd \"\\0\" </proc/\$PPID/environ | wc -c) \$MATRIX_VARIANT\" >>$PWD/calls'}" >job.yaml
    submit 0 job.yaml --rounds 1
    # The first two calls verify, and the last four are a block and its reverse.
    # The kernel puts each variable's text and a pointer to it on the stack.
    [ "$(awk 'NR > 2 { print $1 + 8 * $2 }' calls | sort -u | wc -l)" = 1 ]
    [ "$(tail -n 4 calls | awk 'NR % 4 == 1 { first = $3 } NR % 4 == 0 { print first == $3 }' | sort -u)" = 1 ]
}

@test "the host's heap is counted for native and Python calls, and can be gated" {
    native_job "measure: {rounds: 1}" "gate: {unsure: pass, max_increase: {heap_allocs: 0}}" <<'END'
#include <stdlib.h>
MX_BENCH(blocks)
{
    void *volatile older = malloc(1 << 20), *volatile first, *volatile second;
    while (mx_next(mx)) {
        first = malloc(1000);
        second = CANDIDATE ? calloc(10, 300) : NULL;
        free(first);
        free(second);
    }
    free(older);
}
END
    submit 1
    json '.cases[0].metrics | [.heap_allocs, .heap_alloc_bytes, .heap_peak_bytes | .baseline, .value] == [1, 2, 1000, 4000, 1000, 4000]'
    json '.cases[0].metrics.sync_calls == {baseline: null, value: null, why: "device is cpu"}'
    python_job "measure: {rounds: 1, trace: true}" "${QUICK[@]:1}" <<'END'
def bench_temporary(case):
    case.measure(lambda: len(bytearray(1 << 20)) > 0 if CANDIDATE else True)
END
    submit 0
    json '.cases[0] | .metrics.heap_peak_bytes | 0 <= .baseline and .baseline < 1000 and .value / 1048576 >= 1 and .value / 1048576 < 1.01'
}

@test "cheap rounds go past 96 where that settles a case, and a hopeless one ends early" {
    harness_job 'measure: {budget: 10h}' <<'END'
entry noisy $((1000 + N * (round % 2 * 80 - 40)))
entry hopeless $((N == 0 ? 1000000 : round % 2 ? 1000000000000 : 1))
END
    submit 3
    json 'row("noisy") | .verdict == "same" and 96 < .rounds and .rounds < 192'
    json 'row("hopeless") | .verdict == "unsure" and .rounds == 48 and (.detail | test("vary too much"))'
}

@test "a dear reset keeps blocks short" {
    python_job "${QUICK[@]}" <<'END'
import time
def bench_dear(case): case.measure(lambda: 1, reset=lambda: time.sleep(0.05))
END
    submit 0 job.yaml --samples
    json '.cases[0].samples.value[0] | .calls <= 2 and (.completed_ns | length) <= 4'
}

# bats test_tags=sanitize
@test "of many gains, only the five largest are profiled" {
    native_job 'axes: {n: [1, 2, 3, 4, 5, 6]}' 'measure: {rounds: {max: 24}}' <<'END'
MX_BENCH(less)
{
    int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT), steps = !CANDIDATE ? 8000 : mx_axis_int(mx, "n") == 3 ? 2000 : 100;
    while (mx_next(mx)) { for (unsigned x = 3, left = steps; left--; x *= x) __asm__ volatile("" : "+r"(x)); *out = 0; }
}
END
    WHOLE_JOBS=1 submit 0
    json 'all(.cases[]; .verdict == "faster")'
    json '[.cases[] | select(.profile.why // "" | test("five largest")) | .case] == ["less[n=3]"]'
}
