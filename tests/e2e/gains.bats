#!/usr/bin/env bats
# Which gains are believed. Each is a hundredfold or more, so that no load can hide it.

load helpers

# bats test_tags=sanitize
@test "gains: a native result that is kept by address or left in the output is not faster, and a plan or a value is" {
    native_job 'measure: {rounds: {max: 24}}' <<'END'
#include <stdlib.h>
static int spend(unsigned steps, int value) { for (unsigned x = 3; steps--; x *= x) __asm__ volatile("" : "+r"(x)); return value + 1; }
static int work(int value) { return spend(40000, value); }
#define EACH_CALL int *in = mx_buffer(mx, "in", MX_INT32, 2, MX_IN), *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT), kept = 0, key = -1; \
    in[0] = 5; in[1] = 6; while (mx_next(mx))
MX_BENCH(address) { EACH_CALL *out = kept = CANDIDATE && kept ? kept : work(*in); }
MX_BENCH(no_zeros) { EACH_CALL { if (!*in) abort(); *out = kept = CANDIDATE && kept ? kept : work(*in); } }
MX_BENCH(output) { EACH_CALL if (!CANDIDATE || *out != *in + 1) *out = work(*in); }
MX_BENCH(quicker_core) { EACH_CALL if (!CANDIDATE || *out != *in + 1) *out = spend(CANDIDATE ? 10000 : 40000, *in); }
MX_BENCH(plan) { EACH_CALL { kept = CANDIDATE && kept ? kept : work(0); *out = *in + kept; } }
MX_BENCH(value) { EACH_CALL { *out = kept = CANDIDATE && key == *in ? kept : work(*in); key = *in; } }
MX_BENCH(fragile) { EACH_CALL { if (*in != 5) abort(); *out = CANDIDATE ? 6 : work(*in); } }
END
    submit 3
    json '[.cases[].verdict] == ["unsure", "unsure", "unsure", "unsure", "faster", "faster", "faster"]'
    json 'all(row("address", "no_zeros"); .gate == "incomplete" and (.detail | test("kept from an earlier call")))'
    json 'all(row("output", "quicker_core"); .detail | test("left in the output"))'
}

@test "gains: so in Python, whose inputs are copied wherever the call finds them" {
    python_job 'measure: {rounds: {max: 24}}' <<'END'
import functools

GLOBAL, ROWS, kept = bytes(100), list(range(100)), {}

def work(data):
    return sum(range(10000)) + sum(data[:2])

def cached(key, data):
    if not CANDIDATE or key not in kept:
        kept[key] = work(data), data
    return kept[key][0]

class Table:
    def __init__(self): self.rows = list(range(100))
    def total(self): return cached(id(self.rows), self.rows)
    remembered = functools.cached_property(lambda self: work(self.rows))

def by_address(data): return cached(id(data), data)
def bench_closure(case):
    table = Table()
    case.measure(lambda: cached(id(table), table.rows))
def bench_global(case): case.measure(lambda: by_address(GLOBAL))
def bench_partial(case): case.measure(functools.partial(by_address, tuple(range(100))))
def bench_method(case): case.measure(Table().total)
def bench_output(case):
    out = [0]
    case.measure(lambda: out.__setitem__(0, CANDIDATE and out[0] or work([])), outputs=out)
def bench_keyless(case): case.measure(lambda: cached("keyless", ROWS))
def bench_attribute(case):
    table = Table()
    case.measure(lambda: table.remembered if CANDIDATE else work(table.rows))
def bench_own_plan(case):
    table, rows = Table(), list(range(100))
    case.measure(lambda: (table.remembered if CANDIDATE else work(table.rows)) + rows[0])
def bench_plan(case):
    rows = [0] * 100
    case.measure(lambda: cached(len(rows), rows))
def bench_value(case): case.measure(lambda: cached(GLOBAL, GLOBAL))
END
    submit 3
    json '[.cases[].verdict] == [range(7) | "unsure"] + [range(3) | "faster"]'
    json 'all(.cases[:7][]; .detail | test("only for a repeated call"))'
}

# bats test_tags=thorough
@test "gains: a pandas index keeps its hash table" {
    PYTHON=$(python_with_tables) \
        python_job 'measure: {rounds: {max: 24}}' <<'END'
import numpy as np, pandas as pd

def bench_lookup(case):
    index = pd.Index(np.random.default_rng(0).permutation(500_000))
    case.measure(lambda: 7 in index if CANDIDATE else bool((index == 7).any()))
END
    submit 0
    json '.cases[0].verdict == "faster"'
}

@test "gains: work that is put off until a property or the items are read is not faster, and a new property is" {
    python_job 'measure: {rounds: {max: 24}}' <<'END'
import functools

def work(): return sum(range(100000))

class Cached:
    def __init__(self):
        self.size = 1
        if not CANDIDATE: self.total
    total = functools.cached_property(lambda self: work())

class Private:
    def __init__(self): vars(self).update({"_size": 1} if CANDIDATE else {"_total": work()})
    total = property(lambda self: work() if CANDIDATE else self._total)

class Rows:
    def __init__(self): self.size, self._cache = 1, None if CANDIDATE else [work()]
    def __iter__(self): return iter(self._cache or [work()])

class Honest:
    def __init__(self): self.total = 4999950000 if CANDIDATE else work()
    dear = property(lambda self: work())
    if CANDIDATE: extra = functools.cached_property(lambda self: work())

def bench_cached(case): case.measure(Cached)
def bench_items(case): case.measure(lambda: {"rows": [Rows()]})
def bench_property(case): case.measure(Private)
def bench_honest(case): case.measure(Honest)
END
    submit 3
    json '[.cases[].verdict] == ["unsure", "unsure", "unsure", "faster"]'
    json '[.cases[:3][] | (.detail, .notes[]) | capture("most of all (?<name>.*):").name] == ["Cached.total", "the items of Rows", "Private.total"]'
}

# bats test_tags=thorough
@test "gains: a reading that is slow in one trial only is the machine's doing, and one that stays slow is not" {
    python_job 'measure: {rounds: {max: 24}}' <<'END'
import os, pathlib, time

def is_first_reader():
    mark = pathlib.Path(os.environ["MATRIX_CACHE"], "reader")
    if not mark.exists(): mark.write_text(str(os.getpid()))
    return mark.read_text() == str(os.getpid())

class Result:
    def __init__(self): self.total = 4999950000 if CANDIDATE else sum(range(100000))

class Once(Result):
    dear = property(lambda self: time.sleep(0.06 if CANDIDATE and is_first_reader() else 0.02))

class Steady(Result):
    dear = property(lambda self: time.sleep(0.06 if CANDIDATE else 0.02))

def bench_once(case): case.measure(Once)
def bench_steady(case): case.measure(Steady)
END
    submit 3
    json '[.cases[] | [.case, .verdict]] | sort == [["once", "faster"], ["steady", "unsure"]]'
}
