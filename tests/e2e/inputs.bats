#!/usr/bin/env bats
# Calls that change their own input, and results that are not the call's answer.

load helpers

@test "inputs: what both sides change in Python is put back, unless it grows or is part of a larger state" {
    PYTHON=$(python_with_tables) \
        python_job "${QUICK[@]}" <<'END'
import numpy as np, pandas as pd

def only_unsorted(case, data, first, sort):
    def call():
        assert first() == 99
        sort()
        return len(data)
    case.measure(call)

def bench_list(case):
    data = list(range(99, -1, -1))
    only_unsorted(case, data, lambda: data[0], lambda: data.sort())
def bench_array(case):
    data = np.arange(99, -1, -1)
    only_unsorted(case, data, lambda: data[0], lambda: data.sort())
def bench_frame(case):
    data = pd.DataFrame({"a": range(99, -1, -1)})
    only_unsorted(case, data, lambda: data["a"].iloc[0], lambda: data.sort_values("a", inplace=True))
def bench_method(case):
    case.measure(np.arange(99, -1, -1).sort)
def bench_rows(case):
    data, scale = [[99, 0] for _ in range(40)], np.array(1.0)
    only_unsorted(case, data, lambda: data[-1][0] * scale, lambda: [row.sort() for row in data])
def bench_queue(case):
    data = list(range(100))
    case.measure(lambda: sum(data.pop() for _ in range(100)))
def bench_grows(case):
    data = list(range(100))
    case.measure(lambda: data.append(1))
def bench_ring(case):
    data, at = list(range(100)), [0]
    def call():
        at[0] = (at[0] + 1) % 100
        data[at[0]] = -1
    case.measure(call)
def bench_remembers(case):
    data, done = list(range(99, -1, -1)), []
    case.measure(lambda: None if CANDIDATE and done else done.append(data.sort()))
END
    submit 3
    json 'all(row("list", "array", "frame", "rows", "queue"); .parity == "passed" and .rounds == 1 and (remarks | length == 1))'
    json 'all(row("array", "method"); .notes[0] == "the call changes its input (ndarray of 100), so that is put back before each one")'
    json 'all(row("grows", "ring"); .rounds == 1 and (any(.notes[]; contains("put back")) | not))'
    json 'row("remembers") | .gate == "incomplete" and (.detail | test("candidate does not repeat its work"))'
}

@test "inputs: so are dicts, sets, deques and lists of objects, which a candidate alone may not change" {
    python_job "${QUICK[@]}" <<'END'
import collections, functools

class Row:
    def __init__(self, key): self.key = key
    double = functools.cached_property(lambda self: 2 * self.key)

def drain(case, data, take):
    def call():
        assert len(data) == 100
        return sum(take() is not None for _ in range(100))
    case.measure(call)

def bench_dict(case):
    data = {str(key): Row(key) for key in range(100)}
    drain(case, data, data.popitem)
def bench_set(case):
    data = set(range(0, 6400, 64))
    drain(case, data, data.pop)
def bench_deque(case):
    data = collections.deque(range(100))
    drain(case, data, data.popleft)
def bench_graph(case):
    edges = {node: {node + 1} for node in range(100)}
    case.measure(lambda: sum(edges.pop(node).pop() for node in range(100)))
def bench_objects(case):
    rows = [Row(-key) for key in range(100)]
    def call():
        assert rows[0].key == 0
        rows.sort(key=lambda row: row.key)
        return rows[0].key
    case.measure(call)

def bench_read(case):
    rows = [Row(key) for key in range(100)]
    case.measure(lambda: sum(row.double if CANDIDATE else 2 * row.key for row in rows))
def bench_churn(case):
    table = {key: key for key in range(100)}
    case.measure(lambda: table.setdefault(7, table.pop(7)))

def bench_sorts(case):
    rows = [Row(-key) for key in range(100)]
    case.measure(lambda: (CANDIDATE and rows.sort(key=lambda row: row.key)) or 1)
def bench_pops(case):
    table = {key: key for key in range(100)}
    case.measure(lambda: (table.pop if CANDIDATE else table.get)(7, 7))
END
    submit 1
    json '[row("dict", "set", "deque", "graph", "objects") | [.parity, .rounds, any(.notes[]; contains("put back"))]] ==
        [range(5) | ["passed", 1, true]]'
    json '[row("read", "churn") | [.parity, any(.notes[]; contains("put back"))]] == [range(2) | ["passed", false]]'
    json '[row("sorts", "pops") | .detail | test("leaves the (list|dict) of 100 alone")] == [true, true]'
}

# bats test_tags=sanitize
@test "inputs: so is an MX_IN buffer, unless it starts blank or is part of a larger state" {
    native_job "${QUICK[@]}" <<'END'
#include <stdlib.h>
MX_BENCH(swap)
{
    int *in = mx_buffer(mx, "in", MX_INT32, 2, MX_IN), *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT);
    in[0] = 2, in[1] = 1;
    while (mx_next(mx)) {
        if (in[0] != 2) abort();
        *out = in[0] = 1, in[1] = 2;
    }
}
MX_BENCH(workspace)
{
    int *in = mx_buffer(mx, "in", MX_INT32, 2, MX_IN), *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT);
    while (mx_next(mx))
        *out = in[0] = 1;
}
MX_BENCH(ring)
{
    int *in = mx_buffer(mx, "in", MX_INT32, 2, MX_IN), *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT), at = 0;
    in[0] = 2, in[1] = 1;
    while (mx_next(mx))
        *out = in[at++ % 2] = 0;
}
END
    submit 0
    json '[.cases[] | [.parity, .rounds, any(.notes[]; contains("put back"))]] ==
        [["passed", 1, true], ["passed", 1, false], ["passed", 1, false]]'
}

@test "a path, or a buffer that an iterator fills again, does not stand for the answer" {
    touch -d yesterday old
    python_job <<END
import functools, pathlib

def write(path):
    pathlib.Path(path).write_text(str(CANDIDATE))
    return path

def rows(make):
    row = [0]
    for value in (CANDIDATE, 2):
        row[0] = int(value)
        yield make(row)

class Lazy:
    def __init__(self): self.size = 1; self.total
    total = functools.cached_property(lambda self: int(CANDIDATE))

class Key:
    def __init__(self): self.size = 1; CANDIDATE and self.total
    total = functools.cached_property(lambda self: 1)

CALLS = {
    "unchecked.text": lambda: write("out"),
    "unchecked.path": lambda: {"file": write(pathlib.Path("$PWD/out"))},
    "unchecked.buffer": lambda: rows(lambda row: row),
    "unchecked.pair": lambda: rows(lambda row: (0, row)),
    "failed.copies": lambda: rows(list),
    "failed.cached": Lazy,
    "passed.old": lambda: ("$PWD/old", ".", "", "a\0b"),
    "passed.shared": lambda: iter([[1]] * 2),
    "passed.key": lambda: {Key(): 1},
}

def cases():
    for name, call in CALLS.items():
        yield name, {}, lambda case, call=call: case.measure(call, timed=False)
END
    submit 1
    json '.cases | length == 9 and all((.case | split(".")[0]) == .parity)'
    json 'row("failed.cached").detail | startswith("result.total: baseline 0, candidate 1")'
}
