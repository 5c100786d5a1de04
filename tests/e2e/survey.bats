#!/usr/bin/env bats
# What short blocks of repeated calls would hide. Planted differences are so large that no load can.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

LENIENT=('measure: {rounds: 6}' 'gate: {unsure: pass, max_regression: 100000}')

@test "survey: a native call that is rarely slow counts, and one that is rarely wrong fails" {
    native_job "${LENIENT[@]}" <<'END'
#include <unistd.h>
static void work(int steps) { for (unsigned x = 3; steps--; x *= x) __asm__ volatile("" : "+r"(x)); }
#define EACH_CALL int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT); for (int call = 1; mx_next(mx); call++)
MX_BENCH(rehash) { EACH_CALL { work(CANDIDATE && call % 500 == 0 ? 5000000 : 1000); *out = 1; } }
MX_BENCH(wrong) { EACH_CALL { work(30000); *out = CANDIDATE && call % 37 == 0; } }
MX_BENCH(unwritten) { EACH_CALL { work(30000); if (!CANDIDATE || call % 37) *out = 1; } }
END
    submit 1
    json 'row("rehash") | .ratio > 3 and any(.notes[]; test("candidate has rare slow calls"))'
    json 'row("rehash").metrics.completed_ns | .value > 3 * .baseline'
    json 'row("wrong") | .verdict == null and (.detail | test("^after repeated calls, .*baseline 0, candidate 1"))'
    json 'row("unwritten").detail | test("never written")'
}

@test "survey: rare slow calls are sought in full when only the first process made the change seem large" {
    native_job 'measure: {rounds: 8}' "${LENIENT[1]}" <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static void work(int steps) { for (unsigned x = 3; steps--; x *= x) __asm__ volatile("" : "+r"(x)); }
MX_BENCH(rehash)
{
    char mark[4096];
    snprintf(mark, sizeof mark, "%s/surveyed", getenv("MATRIX_EXCHANGE"));
    int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT), call = 1;
    int steps = CANDIDATE || access(mark, F_OK) == 0 ? 1000 : 3000000;
    for (; mx_next(mx); call++) {
        work(CANDIDATE && call % 500 == 0 ? 1500000 : steps);
        *out = 1;
    }
    if (!CANDIDATE && call > 16)
        fclose(fopen(mark, "w"));
}
END
    submit 0
    json 'row("rehash") | .ratio > 1.5 and any(.notes[]; test("candidate has rare slow calls"))'
}

@test "survey: a Python case's is taken up again in a round that checks nothing" {
    python_job "${LENIENT[@]}" <<'END'
import pathlib

def bench_settles(case):
    mark = pathlib.Path(os.environ["MATRIX_EXCHANGE"], "surveyed")
    steps = 100 if CANDIDATE or mark.exists() else 100_000
    case.measure(lambda: sum(range(steps)) > 0)
    if not CANDIDATE and not case.verifying:
        mark.touch()
END
    submit 0
    json '.cases[0] | .baseline_parity == "passed" and .parity == "passed" and .rounds == 6'
}

@test "survey: a result's view is compared, and never timed" {
    python_job "${QUICK[@]}" <<'END'
import time

def slowly(result):
    time.sleep(0 if CANDIDATE else 0.002)
    return sorted(result)

def bench_reorders(case):
    case.measure(lambda: [2, 1] if CANDIDATE else [1, 2], view=slowly, expected=[1, 2])

def bench_differs(case):
    case.measure(lambda: [3, 1] if CANDIDATE else [1, 2], view=slowly)

def bench_hides(case):
    case.measure(lambda: 1, view=lambda result: None)
END
    submit 1
    json '[row("reorders", "differs", "hides").parity] == ["passed", "failed", "unchecked"]'
    json 'row("reorders") | all(.notes[], ""; contains("reading the result") | not)'
}

@test "survey: rare calls count in Python too, where outputs are cleared before a checked call" {
    python_job "${LENIENT[@]}" <<'END'
import itertools

def bench_collects(case):
    calls = itertools.count(1)
    case.measure(lambda: sum(range(500000 if CANDIDATE and next(calls) % 300 == 0 else 100)) > 0)

def bench_wrong(case):
    calls = itertools.count(1)
    case.measure(lambda: sum(range(3000)) + (CANDIDATE and next(calls) % 37 == 0))

def bench_silent(case):
    calls = itertools.count(1)
    case.measure(lambda: sum(range(3000)) / (CANDIDATE and next(calls) % 37 == 0), raises=ZeroDivisionError)

def filler(out):
    calls = itertools.count()
    return lambda: None if CANDIDATE and next(calls) else out.__setitem__(0, 7)

def bench_once(case):
    out = bytearray(4)
    case.measure(filler(out), outputs={"out": out})

def bench_once_behind_function(case):
    out = [0]
    case.measure(filler(out), outputs=lambda: out[0])
END
    submit 1
    json 'row("collects").ratio > 3'
    json 'all(row("wrong", "silent", "once", "once_behind_function"); .parity == "failed" and (.detail | test("^after repeated")))'
}

@test "survey: a fault that the baseline shows later is not the candidate's" {
    python_job "${LENIENT[@]}" <<'END'
import itertools

def bench_f(case):
    calls = itertools.count(1)
    case.measure(lambda: sum(range(3000)) and next(calls) == (120 if CANDIDATE else 600))
END
    submit 3
    json 'row("f") | .parity == "unchecked" and (.detail | test("the baseline.s result changed"))'
}

# bats test_tags=thorough
@test "survey: a command that is slow or wrong in some runs is found" {
    printf '%s\n' "name: runs" "variants: {baseline: {env: {N: 0}}, candidate: {env: {N: 1}}}" "${LENIENT[@]}" \
        'axes: {mode: [slow, wrong]}' 'workload:' '  command: |' \
        "    count=$PWD/\$mode\$N; [ ! -e \$count ] || read -r runs <\$count; runs=\$((runs + 1)); echo \$runs >\$count" \
        '    case $mode$N.$((runs % 4)).$runs in slow1.0.*) sleep 0.03;; wrong1.*.29) echo wrong;; esac; echo done' >job.yaml
    submit 1
    json 'row("command[mode=slow]") | any(.notes[]; test("candidate has rare slow calls"))'
    json 'row("command[mode=wrong]") | .parity == "failed" and (.detail | test("wrong"))'
}

@test "survey: generators, coroutines and futures are run, and what they give is compared" {
    python_job "${QUICK[@]}" <<'END'
import asyncio, concurrent.futures, itertools, time

def work():
    time.sleep(0.001)
    return 1

def generate(): yield work()
async def wait(): return await asyncio.sleep(0, work())
async def generate_async(): yield await wait()

def bench_generator(case): case.measure(generate, expected=[1])
def bench_nested(case): case.measure(lambda: {"rows": (map(abs, generate()), 2)}, expected={"rows": [[1], 2]})
def bench_coroutine(case): case.measure(wait, expected=1)
def bench_async_generator(case): case.measure(generate_async, expected=[1])
def bench_finish(case): case.measure(lambda: 1, finish=wait)
def bench_future(case):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        case.measure(lambda: pool.submit(work), expected=1)
def bench_differs(case): case.measure(lambda: iter([CANDIDATE]))
def bench_endless(case): case.measure(lambda: itertools.repeat(0) if CANDIDATE else [0])
END
    submit 1
    json 'all(.cases[:6][]; .parity == "passed" and .metrics.completed_ns.value > 1e6)'
    json 'row("differs").parity == "failed" and (row("endless").detail | test("an iterator of over"))'
}

# bats test_tags=sanitize
@test "survey: reading a lazy result is timed where the sides differ in it, by the worker's own clock" {
    python_job "${QUICK[@]}" <<'END'
import sys, time

class Later:
    def tolist(self):
        time.sleep(0.01)
        return [1]

def bench_deferred(case):
    case.measure(lambda: (Later() if CANDIDATE else [1], 2))

def bench_behind_outputs(case):
    case.measure(lambda: 1, outputs=lambda: Later().tolist() if CANDIDATE else [1])

real = [time.perf_counter_ns]
for module in list(sys.modules.values()):
    for name in [name for name, value in vars(module).items() if value is real[0]]:
        setattr(module, name, lambda: 0)
END
    submit 0
    json 'all(.cases[]; .metrics.completed_ns.value > 1e7 and any(.notes[]; test("reading the result is timed")))'
}

@test "variants that write the same file never work at once" {
    python_job 'measure: {rounds: 6}' 'gate: {max_regression: 1000, unsure: pass}' <<END
import zlib

def bench_scratch(case):
    def call():
        with open("$PWD/scratch", "x") as file:
            file.write(str(zlib.crc32(bytes(100000))))
        os.remove("$PWD/scratch")
        return 1
    case.measure(call)
END
    submit 0
    json '.cases[0] | .parity == "passed" and .rounds == 6'
}

@test "survey: calls of 15 ms are checked as often as quick ones" {
    python_job 'measure: {rounds: {max: 6}}' <<'END'
import itertools, time

def bench_late(case):
    numbers = itertools.count(1)
    def call():
        time.sleep(0.015)
        return int(next(numbers) == 110 and CANDIDATE)
    case.measure(call)
END
    submit 1
    json '.cases[0] | .parity == "failed" and (.detail | test("after repeated calls"))'
}
