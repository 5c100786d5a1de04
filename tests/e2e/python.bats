#!/usr/bin/env bats
# Python workloads.
# shellcheck disable=SC2016,SC2034 # the specs' variables are not the shell's, and helpers.bash reads PYTHON

load helpers

@test "parity compares what the call returns" {
    python_job "${QUICK[@]}" 'parity: {rtol: 1e-3}' <<'END'
import dataclasses

@dataclasses.dataclass
class Point:
    x: int

class Listable:
    def __init__(self, value): self.value = value
    def to_list(self): return [[1], [self.value]]

PAIRS = {
    "equal": ({"a": [1, 2.5, None, "é", b"x", 2**80, {3}, 1j]},) * 2,
    "key_order": ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
    "near": ([1.0, float("nan")], [1.0001, float("nan")]),
    "nested": ({"a": [[1, 2], [3, 4]]}, {"a": [[1, 2], [3, 5]]}),
    "mixed": ((1000000, 0.5), (1000001, 0.5)),
    "huge": (2**80, 2**80 + 1),
    "extra_key": ({1: 1}, {1: 1, 2: 2}),
    "length": ([1, 2], [1, 2, 3]),
    "kind": (1, 1.0),
    "dataclass": (Point(1), Point(2)),
    "to_list": (Listable(1), Listable(2)),
    "none": (None, None),
    "opaque": (object(), object()),
}

def cases():
    for name, pair in PAIRS.items():
        yield name, {}, lambda case, pair=pair: case.measure(lambda: pair[CANDIDATE])
END
    submit 1
    json '[.cases[].parity] == ["passed", "passed", "passed"] + [range(8) | "failed"] + ["unchecked", "unchecked"]'
    json 'row("nested").detail == "result[\"a\"][1][1]: baseline 4, candidate 5 (1 of 2 elements differ)"'
    json 'row("extra_key").detail == "result[2]: baseline lacks it, candidate int64 2"'
    json 'row("opaque") | (.detail | test("outputs=")) and .ratio > 0'
}

@test "NumPy arrays are compared by type, shape and value" {
    PYTHON=$(python_with numpy)
    python_job "${QUICK[@]}" <<'END'
import numpy as np
grid = np.arange(6).reshape(2, 3)
def bench_layout(case): case.measure(lambda: np.asfortranarray(grid).astype(">i8") if CANDIDATE else grid)
def bench_expected(case): case.measure(lambda: (grid / 10).astype("float32"), expected=[[0, 0.1, 0.2], [0.3, 0.4, 0.5]])
def bench_value(case): case.measure(lambda: np.where(grid == 5, CANDIDATE, grid).astype("float16"))
def bench_dtype(case): case.measure(lambda: grid.astype("int32" if CANDIDATE else "int64"))
def bench_shape(case): case.measure(lambda: grid.reshape(3, 2) if CANDIDATE else grid)
END
    submit 1
    json '[.cases[].parity] == ["passed", "passed", "failed", "failed", "failed"]'
    json 'row("value").detail | startswith("result[1][2]: baseline 0, candidate 1")'
    json 'row("shape").detail == "result: baseline int64[2][3], candidate int64[3][2]"'
    json '.variants[0].environment | (.python | test("^3")) and (.packages.numpy | test("^[0-9]")) and (.libraries | keys | any(test("multiarray")))'
}

@test "expected exceptions are checked and timed; others are errors, even on both sides" {
    python_job "${QUICK[@]}" <<'END'
def fail(message="index out of range"): raise IndexError(message)
RAISES = (IndexError, "out of range")
def bench_stage(case): case.measure(fail if CANDIDATE else list, finish=list if CANDIDATE else fail, raises=RAISES)
def bench_silent(case): case.measure(list if CANDIDATE else fail, raises=RAISES)
def bench_wording(case): case.measure(lambda: fail("oops") if CANDIDATE else fail(), raises=RAISES)
def bench_other(case): case.measure(lambda: 1 / 0 if CANDIDATE else fail(), raises=RAISES)
def bench_both(case): case.measure(fail)
def bench_dies(case): case.measure(lambda: CANDIDATE and os.abort())
def bench_forgets(case): pass
def bench_last(case): case.measure(lambda: 1)
END
    submit 1
    json '[.cases[].parity] == ["passed", "failed", "failed", "error", "error", "error", "error", "passed"]'
    json 'row("stage") | .ratio > 0 and remarks == ["baseline raises the exception on completion, not in the call"]'
    json 'row("both") | .baseline_parity == "error" and .detail == "IndexError: index out of range (bench.py:3)"'
    contains "$(matrixctl logs 1)" "Traceback"
}

@test "reset, outputs, expected and timed" {
    python_job "${QUICK[@]}" <<'END'
def bench_in_place(case):
    data = []
    def sort():
        assert data == [3, 1, 2]
        data.sort()
    case.measure(sort, reset=lambda: data.__setitem__(slice(None), [3, 1, 2]), outputs=data, expected=[1, 2, 3])
def bench_untimed(case): case.measure(lambda: 1, timed=False)
def bench_fixed(case): case.measure(lambda: 2 if CANDIDATE else 1, expected=2)
def bench_still_wrong(case): case.measure(lambda: 1, expected=2)
END
    submit 0
    json 'row("in_place") | .parity == "passed" and .ratio > 0 and remarks == []'
    json 'row("untimed") | .parity == "passed" and .rounds == 0 and .verdict == null'
    json 'row("fixed") | .parity == "passed" and .baseline_parity == "failed" and .verdict == null'
    json 'row("still_wrong") | .parity == "failed" and .detail == "result: expected 2, candidate 1" and .gate == "pass"'
}

@test "axes keep their text, and unquoted integers are integers" {
    python_job "${QUICK[@]}" 'vars: {n: 5}' 'axes: {v: [32, "33", -4, 3.10, 1e5, "32:8", no, 007, "${n}"]}' <<'END'
def bench_show(case):
    print("axis", repr(case.axes["v"]), case.device, case.stream)
    case.measure(lambda: case.seed)
END
    submit 0
    [ "$(matrixctl logs 1 | sed -n 's/^axis \(.*\) cpu None/\1/p' | head -9 | xargs -d '\n')" = "32 '33' -4 '3.10' '1e5' '32:8' 'no' '007' 5" ]
}

# bats test_tags=sanitize
@test "a module's own cases are filtered by axes, and can be missing, noted and counted" {
    python_job "${QUICK[@]}" 'report: {columns: input}' <<'END'
def coverage(): return {"sizes": ["1", "2", "3"]}
def job_notes(): return ["of\tboth", *["of the candidate"] * CANDIDATE]
def run(case):
    case.cover("sizes", str(case.axes["size"]))
    if case.axes["size"] == 3: case.skip(f"too large: {case.axes['input']}")
    if CANDIDATE and case.axes == {"size": 2, "input": "bad"}: case.missing("no such kernel")
    case.note("hello")
    case.measure(lambda: 1)
def cases():
    return [("k", {"size": size, "input": kind}, run) for size in (2, 1, 3) for kind in ("good", "bad")]
END
    submit 3 job.yaml --axis size=2,3
    json '[.cases[].parity] == ["passed", "missing", "skipped", "skipped"] and (.cases[0] | remarks) == ["hello"]'
    json '.summary.reasons == {"no such kernel": 1, "too large": 2}'
    json '.workload_notes == ["of\tboth", "of the candidate"]'
    json '.coverage[0] == {variant: "baseline", group: "sizes", total: 3, gaps: ["1", "3"], new_gaps: []}'
    run -3 matrixctl report 1 --format markdown
    contains "$output" '| case | good: baseline | good: candidate | good: ratio | good: verdict | bad: baseline |'
    [ "$(grep -o 'k\[size=.\]' <<<"$output" | xargs)" = "k[size=2] k[size=3]" ]
    submit 3 job.yaml --axis colour=red
    json '.error.message | test("no selected case has an axis \"colour\"")'
}

@test "each variant imports its own checkout" {
    commit project src/library.py "VALUE = 1"
    commit project src/library.py "VALUE = 2"
    printf 'import library\ndef bench_value(case): case.measure(lambda: library.VALUE)\n' >bench.py
    printf '%s\n' "name: imports" "source: project" "variants: {old: {ref: HEAD~1}, new: {ref: HEAD}}" \
        "workload: {python: bench.py}" >job.yaml
    submit 1
    json '.cases[0].detail == "result: old 1, new 2"'
}

@test "a module that cannot be imported fails the job, with its traceback" {
    python_job <<<'import no_such_package'
    submit 3
    json '.error | .step == "load" and (.message | test("No module named")) and (.log | test("Traceback"))'
}

@test "an object that parity cannot look into is named, and does not pass for checked" {
    python_job "${QUICK[@]}" <<'END'
def bench_alone(case):
    case.measure(lambda: object())

def bench_beside(case):
    case.measure(lambda: [object(), CANDIDATE])

def bench_inside(case):
    case.measure(lambda: [object(), 1])

def bench_expected(case):
    case.measure(lambda: object(), expected=object())

class Box:
    def __init__(self, value): self.value = value
    def __eq__(self, other): return self.value == other.value
    def __hash__(self): return self.value
    def __repr__(self): return f"Box({self.value})"

def bench_equal(case):
    case.measure(lambda: {Box(n) for n in range(20)}, expected={Box(n) for n in range(20)})

def bench_close(case):
    case.measure(lambda: [Box(1), 0.1 + 0.2], expected=[Box(1), 0.3])

def bench_unequal(case):
    case.measure(lambda: {"a": Box(1 + CANDIDATE)}, expected={"a": Box(1)})
END
    echo 'parity: {rtol: 1e-9}' >>job.yaml
    submit 1
    json '[row("inside", "expected", "equal", "close").parity] == ["unchecked", "unchecked", "passed", "passed"]'
    json 'row("unequal") | .parity == "failed" and .verdict == null and .detail == "result[\"a\"].value: expected 1, candidate 2"'
    json 'row("alone") | .parity == "unchecked" and (.detail | contains("object objects cannot be compared"))'
    json 'row("beside").parity == "failed"'
}

@test "an output that changes from call to call does not excuse another that is wrong" {
    python_job 'measure: {rounds: 6}' 'gate: {unsure: pass}' <<'END'
import itertools

def bench_f(case):
    calls, seen = itertools.count(), [0]

    def call():
        seen[0] = next(calls)
        return CANDIDATE and seen[0] > 3

    case.measure(call, outputs=lambda: seen[0])
END
    submit 1
    json 'row("f") | .parity == "failed" and .verdict == null'
}

@test "a crash or an exception is named by its place, and a case inherits no folder or variable" {
    python_job "${QUICK[@]}" <<'END'
import ctypes, json
def bench_crash(case): case.measure(lambda: CANDIDATE and ctypes.string_at(8))
def bench_raises(case): case.measure(lambda: CANDIDATE and json.loads(""))
def bench_wanders(case):
    os.chdir("/")
    os.environ["LEFT"] = os.environ.pop("MATRIX_SEED")
    case.measure(lambda: 1)
def bench_stays(case): case.measure(lambda: [os.getcwd() == "/", "LEFT" in os.environ], expected=[False, False])
END
    submit 1
    json 'row("crash").detail | test("SIGSEGV.*, in string_at \\(__init__.py:[0-9]+\\), from bench.py:4$")'
    json 'row("raises").detail | test("\\(decoder.py:[0-9]+, from bench.py:5\\)$")'
    json 'row("stays").parity == "passed"'
    contains "$(matrixctl logs 1)" "Fatal Python error"
}

@test "process pools find the workload's functions with every start method" {
    python_job "${QUICK[@]}" 'axes: {method: [fork, spawn, forkserver]}' <<'END'
import multiprocessing
def whose(number): return [number, os.path.basename(__file__)]
def bench_pool(case):
    with multiprocessing.get_context(case.axes["method"]).Pool(1) as pool:
        case.measure(lambda: pool.map(whose, [4]), expected=[[4, "bench.py"]], timed=False)
END
    submit 0
    json '[.cases[].parity] == ["passed", "passed", "passed"]'
}

@test "a case's name has no address in it" {
    python_job "${QUICK[@]}" <<'END'
def double(x): return 2 * x
def run(case): case.measure(lambda: 1)
def cases():
    for value in (double, object(), {b"b", b"a", b"c"}, *([lambda: 1, lambda: 2] if "TWINS" in os.environ else [])):
        yield "apply", {"how": value}, run
END
    submit 0
    json '[.cases[].axes.how][:2] == ["double", "<object object>"] and [.cases[].rounds] == [1, 1, 1]'
    json '.cases[2].axes.how | test("a.*, b.b., b.c")'
    echo 'env: {TWINS: 1}' >>job.yaml
    submit 3
    json '.error.message | test("differ only in the address of axis \"how\"")'
}

@test "many cases that only passed or were skipped are counted, and the others shown" {
    python_job "${QUICK[@]}" <<'END'
def run(case):
    if case.axes["n"] == CANDIDATE: case.skip("no")
    if case.axes["n"] == 2: case.note("look")
    case.measure(lambda: 1, timed=False)
def cases(): return [("x", {"n": n}, run) for n in range(30)]
END
    submit 3
    run -3 matrixctl report 1
    same "$(grep -o '^x\[n=[0-9]*' <<<"$output" | xargs)" "x[n=1 x[n=2"
    contains "$output" "--all shows the 28 cases that passed without being timed, or were skipped."
    lacks "$output" unchecked
    same "$(matrixctl report 1 --all | grep -c '^x\[')" 30
}
