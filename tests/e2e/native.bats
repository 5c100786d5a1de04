#!/usr/bin/env bats
# Native workloads: parity, faults and verdicts.
# shellcheck disable=SC2016 # the specs' variables are not the shell's

load helpers

# bats test_tags=sanitize
@test "parity covers tails, inputs, partial writes and every part of an error" {
    native_job "${QUICK[@]}" <<'END'
#define OUT int64_t *out = mx_buffer(mx, "out", MX_INT64, 8, MX_OUT)
MX_BENCH(agrees) { OUT; while (mx_next(mx)) out[0] = 1; }
MX_BENCH(value) { OUT; while (mx_next(mx)) for (int i = 0; i < 8; i++) out[i] = INT64_MAX - (CANDIDATE && i == 5); }
MX_BENCH(tail) { OUT; while (mx_next(mx)) for (int i = 0; i < 7 + CANDIDATE; i++) out[i] = 0; }
MX_BENCH(input) { int32_t *in = mx_buffer(mx, "in", MX_INT32, 4, MX_IN); while (mx_next(mx)) in[2] = CANDIDATE; }
MX_BENCH(partial) { OUT; while (mx_next(mx)) { if (!CANDIDATE) out[0] = 3; mx_error(mx, "bad", 1, 2); } }
MX_BENCH(same_error) { while (mx_next(mx)) mx_error(mx, "bad", 1, 2); }
MX_BENCH(no_error) { while (mx_next(mx)) mx_error(mx, CANDIDATE ? NULL : "bad", 1, 2); }
MX_BENCH(message) { while (mx_next(mx)) mx_error(mx, CANDIDATE ? "worse" : "bad", 1, 2); }
MX_BENCH(id) { while (mx_next(mx)) mx_error(mx, "bad", 1 + CANDIDATE, 2); }
MX_BENCH(attempt) { while (mx_next(mx)) mx_error(mx, "bad", 1, 2 + CANDIDATE); }
MX_BENCH(size) { mx_buffer(mx, "out", MX_INT8, 2 + CANDIDATE, MX_OUT); while (mx_next(mx)); }
MX_BENCH(type) { mx_buffer(mx, "out", CANDIDATE ? MX_UINT8 : MX_INT8, 2, MX_OUT); while (mx_next(mx)); }
END
    submit 1
    json '.state == "done" and .gate == "fail"'
    json '[.cases[] | select(.parity == "passed") | .case] == ["agrees", "same_error"]'
    json 'all(.cases[] | select(.parity == "failed"); .verdict == null and .ratio == null and .metrics.completed_ns.value == null)'
    json 'row("same_error").metrics.completed_ns.value > 0'
    json 'row("value").detail == "buffer \"out\"[5]: baseline 9223372036854775807, candidate 9223372036854775806 (1 of 8 elements differ)"'
    json 'row("tail").detail | test("out\"\\[7\\]: baseline .*never written.*candidate 0")'
    json 'row("input").detail | startswith("buffer \"in\"[2]: baseline 0, candidate 1")'
    json 'row("partial").detail | startswith("buffer \"out\"[0]: baseline 3")'
    json 'row("no_error").detail == "error: baseline \"bad\", candidate none"'
    json 'row("message").detail == "error message: baseline \"bad\", candidate \"worse\""'
    json 'row("id").detail == "error id: baseline 1, candidate 2"'
    json 'row("attempt").detail == "error attempt: baseline 2, candidate 3"'
    json 'row("size").detail == "buffer \"out\": baseline int8[2], candidate int8[3]"'
    json 'row("type").detail == "buffer \"out\": baseline int8[2], candidate uint8[2]"'
}

@test "floats take tolerances, integers do not, and NaN equals NaN" {
    native_job "${QUICK[@]}" 'parity: {rtol: 1e-3}' <<'END'
#include <math.h>
#define ONE(name, type, code, value) MX_BENCH(name) { type *out = mx_buffer(mx, "out", code, 1, MX_OUT); while (mx_next(mx)) *out = value; }
ONE(near, double, MX_FLOAT64, 1000 + 0.5 * CANDIDATE)
ONE(far, float, MX_FLOAT32, 1000 + 2 * CANDIDATE)
ONE(nan, double, MX_FLOAT64, CANDIDATE ? -NAN : NAN)
ONE(half_nan, double, MX_FLOAT64, CANDIDATE ? NAN : 1)
ONE(integer, int64_t, MX_INT64, 1000000 + CANDIDATE)
END
    submit 1
    json '[.cases[].parity] == ["passed", "failed", "passed", "failed", "failed"]'
}

@test "each element type can have its own tolerance" {
    native_job "${QUICK[@]}" 'parity: {rtol: {float32: 1e-2, default: 1e-6}, atol: {bfloat16: 0.01}}' <<'END'
#define ONE(name, type, code, value) MX_BENCH(name) { type *out = mx_buffer(mx, "out", code, 1, MX_OUT); while (mx_next(mx)) *out = value; }
ONE(single, float, MX_FLOAT32, 1000 + CANDIDATE)
ONE(usual, double, MX_FLOAT64, 1000 + 1e-4 * CANDIDATE)
ONE(brain, uint16_t, MX_BFLOAT16, 0x3f80 + CANDIDATE)
ONE(half, uint16_t, MX_FLOAT16, 0x3c00 + CANDIDATE)
ONE(strict, double, MX_FLOAT64, 1000 + CANDIDATE)
END
    submit 1
    json '[.cases[].parity] == ["passed", "passed", "passed", "failed", "failed"]'
    json 'row("strict").detail | startswith("buffer \"out\"[0]: baseline 1000, candidate 1001 (error 1 absolute, 0.001 relative); if that is rounding")'
}

@test "a crash, an overrun or a hang costs one case" {
    native_job 'measure: {rounds: 1, case_timeout: 3s}' <<'END'
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>
#define OUT volatile int32_t *out = mx_buffer(mx, "out", MX_INT32, 5, MX_OUT)
MX_BENCH(segv) { OUT; while (mx_next(mx)) *(CANDIDATE ? (volatile int32_t *)8 : out) = 1; }
MX_BENCH(asserts) { while (mx_next(mx)) assert(!CANDIDATE); }
MX_BENCH(exits) { while (mx_next(mx)) if (CANDIDATE) exit(0); }
MX_BENCH(write_past) { OUT; while (mx_next(mx)) out[4 + CANDIDATE] = 1; }
MX_BENCH(read_past) { OUT; while (mx_next(mx)) out[0] = out[4 + CANDIDATE]; }
MX_BENCH(write_before) { OUT; while (mx_next(mx)) out[-CANDIDATE] = 1; }
MX_BENCH(hangs) { while (mx_next(mx)) while (CANDIDATE) pause(); }
MX_BENCH(crashes_later) { OUT; int calls = 0; while (mx_next(mx)) { *out = 1; if (CANDIDATE && ++calls > 3) abort(); } }
MX_BENCH(fine) { OUT; while (mx_next(mx)) *out = 1; }
END
    submit 1
    json '.state == "done" and .summary.error == 8 and all(.cases[:8][]; .verdict == null)'
    json 'row("fine") | .parity == "passed" and .ratio > 0'
    json 'row("segv").detail | test("crash.*SIGSEGV")'
    json 'row("asserts").detail | test("SIGABRT.*Assertion")'
    json 'row("write_past").detail == "overrun: an access to element 5 of buffer \"out\", which has 5"'
    json 'row("read_past").detail == row("write_past").detail'
    json 'row("write_before").detail | startswith("overrun: a write to element -1")'
    json 'row("hangs").detail | startswith("hang")'
    json 'row("crashes_later").detail | startswith("while being timed, crash")'
}

@test "a candidate that goes wrong only after many calls gets no verdict" {
    native_job 'measure: {rounds: 6}' <<'END'
MX_BENCH(stale) { int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT), calls = 0; while (mx_next(mx)) *out = CANDIDATE && calls++; }
MX_BENCH(counter) { int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_IN); while (mx_next(mx)) ++*out; }
MX_BENCH(restored) { int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_INOUT); *out = 7; while (mx_next(mx)) if (++*out != 8) __builtin_trap(); }
END
    submit 1
    json 'row("stale") | .parity == "failed" and .verdict == null and .metrics.completed_ns.value == null and (.detail | startswith("after repeated calls"))'
    json 'row("counter") | .parity == "unchecked" and (remarks[0] | test("changes from call to call"))'
    json 'row("restored") | .parity == "passed" and (any(.notes[]; test("call to call")) | not) and .rounds == 6'
}

@test "missing and skipped cases are counted, and block if the candidate lost them" {
    native_job 'vars: {complete: false, lost: pass}' 'measure: {rounds: 1}' 'gate: {unsure: pass, lost: "${lost}", require_complete: "${complete}"}' <<'END'
MX_BENCH(both) { int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT); while (mx_next(mx)) *out = 1; }
MX_BENCH(skips) { if (CANDIDATE) { mx_skip(mx, "no AVX"); return; } while (mx_next(mx)); }
#if CANDIDATE
MX_BENCH(added) { while (mx_next(mx)); }
#else
MX_BENCH(removed) { while (mx_next(mx)); }
#endif
END
    submit 0
    json 'row("skips") | .parity == "skipped" and .detail == "no AVX"'
    json 'row("added").parity == "missing" and row("added").baseline_parity == "missing" and row("removed").parity == "missing"'
    json '.summary | .missing == 2 and .skipped == 1'
    submit 3 job.yaml --set lost=incomplete
    json '[.cases[] | select(.gate == "incomplete").case] == ["skips", "removed"]'
    submit 3 job.yaml --set complete=true
    json '.gate == "incomplete"'
    submit 3 job.yaml --case skips
    json '.reasons == ["nothing was checked or timed"]'
}

@test "a baseline that errs leaves the gate incomplete" {
    native_job "${QUICK[@]}" <<<'MX_BENCH(old) { while (mx_next(mx)) if (!CANDIDATE) __builtin_trap(); }'
    submit 3
    json '.gate == "incomplete" and (row("old") | .baseline_parity == "error" and .parity == "unchecked" and .verdict == null)'
}

@test "twenty times the work is slower and fails the gate; the reverse is faster" {
    native_job 'measure: {rounds: {max: 24}}' <<'END'
static void work(int *out, int steps) { for (unsigned x = 3; steps--; x *= x) __asm__ volatile("" : "+r"(x)); *out = 0; }
MX_BENCH(more) { int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT); while (mx_next(mx)) work(out, CANDIDATE ? 4000 : 200); }
MX_BENCH(less) { int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT); while (mx_next(mx)) work(out, CANDIDATE ? 200 : 4000); }
END
    submit 1 job.yaml --samples
    json 'row("more") | .verdict == "slower" and 1 < .low and .low < .ratio and .ratio < .high and .rounds >= 6 and .gate == "fail"'
    json 'row("less") | .verdict == "faster" and .gate == "pass"'
    json 'row("more") | (.samples.baseline | length) == .rounds and (.samples.value[5] | .round == 6 and .calls >= 1 and (.completed_ns | length) >= 1)'
    json 'row("more").metrics | .host_ns == .completed_ns and .event_ns == {baseline: null, value: null, why: "device is cpu"}'
    run -1 matrixctl report 1
    contains "${lines[2]}" "more"
    contains "$output" "2 cases: 1 slower, 1 faster"
}

@test "axes, selectors and the seed reach every variant" {
    native_job "${QUICK[@]}" 'axes: {rows: [2, 3], label: [3.10, "no"]}' <<'END'
#include <stdio.h>
MX_BENCH(first) {
    uint64_t *out = mx_buffer(mx, "out", MX_UINT64, mx_axis_int(mx, "rows"), MX_OUT);
    printf("saw %d %s %d\n", (int)mx_axis_int(mx, "rows"), mx_axis_str(mx, "label"), (int)mx_seed(mx));
    while (mx_next(mx)) *out = mx_seed(mx);
}
MX_BENCH(second) { mx_axis_int(mx, "absent"); }
END
    submit 0 job.yaml --case 'first' --seed 77
    json '[.cases[].case] == ["first[rows=2,label=3.10]", "first[rows=2,label=no]", "first[rows=3,label=3.10]", "first[rows=3,label=no]"]'
    json '.seed == 77 and all(.cases[]; .parity == "passed")'
    contains "$(matrixctl logs 1)" "saw 3 3.10 77"
    submit 0 job.yaml --case 'f*[rows=9,label=?o]' --axis rows=9
    json '[.cases[].case] == ["first[rows=9,label=no]"]'
    submit 3 job.yaml --case second
    json '.cases[0].detail | test("axis \"absent\"")'
    submit 3 job.yaml --case frist
    json '.error.message == "no case matches \"frist\": did you mean \"first\"?"'
}

@test "C++ workloads in several files build without warnings, and a third variant can be the reference" {
    printf '#include <matrix/workload.h>\nMX_BENCH(%s) { int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT); while (mx_next(mx)) *out = %s; }\n' \
        one VALUE >one.cc
    sed 's/one/two/; s/VALUE/0/' one.cc >two.cc
    cat >job.yaml <<'END'
name: three
files: [one.cc, two.cc]
variants: {truth: {env: {V: 1}}, old: {env: {V: 2}}, fixed: {env: {V: 1}}, unfixed: {env: {V: 2}}}
baseline: old
parity: {reference: truth}
build: c++ -std=c++11 -Wall -Wextra -pedantic -Werror -fvisibility=hidden $MATRIX_CFLAGS -DVALUE=$V -shared -fPIC one.cc two.cc -o lib.so
workload: {native: lib.so}
END
    printf '%s\n' "${QUICK[@]}" >>job.yaml
    submit 0
    json '[.cases[] | [.case, .variant, .parity, .baseline_parity, .verdict]] == [
        ["one", "fixed", "passed", "failed", null], ["one", "unfixed", "failed", "failed", null],
        ["two", "fixed", "passed", "passed", "unsure"], ["two", "unfixed", "passed", "passed", "unsure"]]'
}

@test "a library that is missing or does not load fails the job with the cause" {
    native_job <<<'extern void absent(void); MX_BENCH(calls) { while (mx_next(mx)) absent(); }'
    submit 3
    json '.state == "failed" and .gate == null and .error.step == "load" and (.error.message | test("bench.so: undefined symbol: absent"))'
    sed -i 's|/bench.so"}|/other.so"}|' job.yaml
    submit 3
    json '.error.message | test("there is no library at .*other.so")'
}

@test "an error in one call among many is still seen" {
    native_job 'measure: {rounds: 6}' <<'END'
MX_BENCH(once)
{
    int calls = 0;
    mx_buffer(mx, "out", MX_INT8, 1, MX_OUT);
    while (mx_next(mx))
        if (++calls == 5 && CANDIDATE)
            mx_error(mx, "the fifth", 0, 0);
}
END
    submit 1
    json 'row("once") | .parity == "failed" and (.detail | contains("the fifth"))'
}

# bats test_tags=sanitize
@test "a crash is named by its place, and a case inherits no folder or variable" {
    native_job "${QUICK[@]}" <<'END'
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((noinline)) static void store(volatile int *to) { *to = 1; }
__attribute__((noinline)) static int descend(volatile int *from) { volatile int here = *from; return descend(&here) + here; }
#define OUT int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT), calls = 0
MX_BENCH(null) { OUT; while (mx_next(mx)) store(CANDIDATE ? NULL : out); }
MX_BENCH(deep) { OUT; while (mx_next(mx)) if (CANDIDATE) descend(out); }
MX_BENCH(later) { OUT; while (mx_next(mx)) assert(!CANDIDATE || ++calls < 3); }
MX_BENCH(wanders) { OUT; while (mx_next(mx)) *out = chdir("/") + setenv("LEFT", "1", 1) + unsetenv("CANDIDATE"); }
MX_BENCH(stays) { OUT; assert(!getenv("LEFT") && getenv("CANDIDATE") && !access("bench.c", F_OK)); while (mx_next(mx)) *out = 1; }
END
    sed -i 's/cc -O1/cc -g -O1/' job.yaml
    submit 1
    json 'row("null").detail | test("SIGSEGV.*, in store \\(bench.c:5\\)$")'
    json 'row("deep").detail | test("in descend \\(bench.c:6\\)")'
    json 'row("later").detail | test("^while being timed.*bench.c:10\\); it last wrote.*Assertion")'
    json 'row("stays").parity == "passed"'
}
