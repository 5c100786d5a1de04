#!/usr/bin/env bats
# Which edits start a new series, which are marked on it, and which leave no trace.
# shellcheck disable=SC2016,SC2154 # jq and the jobs' shells expand these, and `run` sets $stderr

load helpers

# Usage: draft FILE <TEXT
# In the text, «old¦new» is an edit, within a line or over several.
draft() {
    mkdir -p "$(dirname "drafts/$1")"
    cat >"drafts/$1"
}

# Usage: write_drafts 1|2
write_drafts() {
    cp -r drafts/. .
    (cd drafts && find . -type f -print0) | xargs -0 perl -0pi -e "s/«(.*?)¦(.*?)»/\$$1/gs"
}

# Measures the old text and the new. Each case that both have must say in its name what becomes of its series: it is
# `kept`, `marked` or `cut`. Usage: judge_edits METRIC COUNT
judge_edits() {
    write_drafts 1
    submit 0
    write_drafts 2
    submit 0
    lacks "$(matrixctl logs 2)" "cannot be followed"
    run -0 --separate-stderr matrixctl results --metric "$1" --limit 0 --format json
    output=$(jq -c 'group_by(.case) | map(select(length == 2) | {case: .[0].case,
        fate: (if .[0].series != .[1].series then "cut" elif any(.edited) then "marked" else "kept" end)})' <<<"$output")
    prints_nothing jq -c '.[] | select(.fate != ([.case | scan("kept|marked|cut")] | last))' <<<"$output"
    json "length == $2"
}

# bats test_tags=sanitize
@test "python: a case keeps its series unless its own code, or what that uses, is edited" {
    printf '%s\n' 'name: a' 'workload: {python: bench.py}' 'files: [helpers.py]' "${QUICK[@]}" >job.yaml
    draft helpers.py <<'END'
def steady(): return 1
def shifting(): return «1¦2»
def indirect(): return shifting()
«¦def moved(): return 4»
END
    draft bench.py <<'END'
«¦"""A docstring."""
import json
from helpers import moved»
import functools, helpers
from helpers import steady, indirect
from math import «floor¦ceil» as rounded
ROWS, COLUMNS = 1, 2
SIZE = «1¦2»
FILLED = []
FILLED.append(«1¦2»)
n = 1
FIRST = [n]
n = «2¦3»
SECOND = [n]
«def moved(): return 4¦»
def twice(function): return functools.wraps(function)(lambda case: (function(case), «1¦2»))
def make(value): return lambda case: case.measure(lambda: value)
class Shape:
    def area(self): return «1¦2»
«¦def bench_added(case): case.measure(lambda: json.dumps(1))»
«def bench_kept_layout(case): case.measure(lambda: ROWS + len('a'))¦»
def bench_kept_sibling(case): case.measure(lambda: steady() + helpers.steady())
def bench_kept_moved(case): case.measure(moved)
def bench_kept_shadow(case): case.measure(lambda SIZE=0: [SIZE for rounded in "a"])
def bench_kept_earlier(case): case.measure(lambda: FIRST)
def bench_cut_later(case): case.measure(lambda: SECOND)
def bench_cut_body(case): case.measure(lambda: «1¦2»)
def bench_cut_constant(case): case.measure(lambda: SIZE)
def bench_cut_statement(case): case.measure(lambda: FILLED)
def bench_cut_import(case): case.measure(lambda: rounded(1.5))
def bench_cut_sibling(case): case.measure(indirect)
def bench_cut_class(case): case.measure(lambda: Shape().area())
def bench_cut_inner_import(case):
    import helpers as inner
    case.measure(inner.shifting)
@twice
def bench_cut_decorator(case): case.measure(lambda: 1)
bench_cut_made = make(«1¦2»)
bench_kept_made = make(3)
def bench_marked_lookup(case): case.measure(globals()["stea" + "dy"])
def bench_marked_module(case): case.measure(getattr(helpers, "stea" + "dy"))
«¦def bench_kept_layout(case) -> None:
    """Says why."""
    case.measure(  # a comment
        lambda: (ROWS + len("a")),
    )»
END
    sed -i '1s/$/«¦\r»/' drafts/helpers.py
    judge_edits completed_ns 18

    run -3 --separate-stderr matrixctl compare 1 2 --unsure pass --max-regression 1e6 --format json
    json 'row("kept_layout").ratio > 0 and row("cut_body").ratio == null'
    json 'row("marked_lookup") | .ratio == null and (.detail | contains("--across workload"))'
    # Stored series go by this digest, whichever release of matrixd or of Python takes it.
    run -0 --separate-stderr matrixctl results --job 2 --case kept_layout --metric completed_ns --format json
    json '.[0].workload | startswith("c18ad6307ac18cae")'
}

@test "python: of cases(), each has the code that made it" {
    printf '%s\n' 'name: a' 'workload: {python: bench.py}' "${QUICK[@]}" >job.yaml
    draft bench.py <<'END'
OPERATIONS = {"kept_entry": lambda: 1, "cut_entry": lambda: «2¦3»«¦, "added": lambda: 4»}
def make(value): return lambda case: case.measure(lambda: value)
def timing(function): return lambda case: case.measure(function)
def more():
    for name, value in [("kept_row", 10), ("cut_row", «20¦30»)«¦, ("further", 40)»]:
        yield name, {}, make(value)
    for name, values in [("marked_list", [«1¦2»])]:
        yield name, {}, make(values)
def cases():
    «¦yield "new", {}, make(0)»
    yield "kept_plain", {}, make(1)
    yield "cut_plain", {}, make(«1¦2»)
    data = [«1¦2»]
    yield "cut_local", {}, make(data)
    data = [1]
    list.append(data, «1¦2»)
    yield "cut_changed", {}, make(data)
    for size in (1, «¦2, »3):
        data = [size]
        yield "kept_size", {"size": size}, make(data)
    for name, operation in OPERATIONS.items():
        yield name, {}, timing(operation)
    yield from more()
END
    judge_edits completed_ns 11
}

@test "python: of a list of cases, each has its own function" {
    printf '%s\n' 'name: a' 'workload: {python: bench.py}' 'files: [unused.py]' "${QUICK[@]}" >job.yaml
    draft unused.py <<<'N = 1'
    draft bench.py <<'END'
import functools, sys
def work(case, n): case.measure(lambda: n)
def cases():
    pair = [("kept", {}, lambda case: work(case, 1)), ("cut", {}, lambda case: work(case, «2¦3»))]
    return pair + [«¦("added", {}, lambda case: work(case, 0)), »("kept_partial", {}, functools.partial(work, n=4)),
                   ("cut_partial", {}, functools.partial(work, n=«5¦6»))]
END
    judge_edits completed_ns 4
    echo 'N = 2' >unused.py
    submit 0
    sed -i 's/^    pair = /    sys.setswitchinterval(1)\n&/' bench.py
    submit 0
    run -0 --separate-stderr matrixctl results --case kept --metric completed_ns --format json
    json 'map(.edited) == [true, true, false, false] and (map(.series) | unique | length) == 1'
}

@test "python: a case is measured though following its code ends the worker" {
    printf '%s\n' 'name: a' 'workload: {python: bench.py}' "${QUICK[@]}" >job.yaml
    cat >bench.py <<'END'
import ast, os
ast.parse = lambda *args: os._exit(9)
def bench_f(case): case.measure(lambda: 1)
END
    submit 0
    history_of a 'length == 1 and .[0].value > 0'
}

# bats test_tags=sanitize
@test "command: its line starts a series, and its files and variables are marked" {
    printf '%s\n' 'name: a' 'vars: {n: 1, rounds: 1}' 'files: [input]' 'measure: {rounds: "${rounds}"}' \
        'workload: {command: echo first $n}' >job.yaml
    echo 1 >input
    submit 0
    # As release 0.1 would have stored it.
    stop_daemon
    sqlite3 "$STATE/matrix.db" 'UPDATE measurements SET edition = NULL; UPDATE series SET workload = former, former = NULL'
    sed s/first/second/ job.yaml >other.yaml
    submit 0 other.yaml
    submit 0
    submit 0 job.yaml --set n=2
    echo 2 >input
    submit 0 job.yaml --set n=2
    submit 0 job.yaml --set n=2 --set rounds=2
    run -0 --separate-stderr matrixctl results --metric completed_ns --format json
    json 'sort_by(.job) | .[0].series as $first | map([.series == $first, .edited]) ==
        [[true, false], [false, false], [true, false], [true, true], [true, true], [true, false]]'
    run -2 matrixctl compare 2 3
    run -0 --separate-stderr matrixctl compare 3 4 --max-regression 1e6 --unsure pass --format json
    json 'row("command").ratio > 0'
}

@test "asv: set-up, bases, effects, parameters, data and version" {
    printf '%s\n' 'name: a' 'variants: {only: {path: project}}' 'workload: {asv: benchmarks}' "${QUICK[@]}" >job.yaml
    draft project/lib.py <<<'def value(): return «1¦2»'
    draft project/benchmarks/__init__.py <<<'«¦def unused(): pass»'
    draft project/benchmarks/table.csv <<<'«1¦2»'
    draft project/benchmarks/README.md <<<'«Old¦New»'
    draft project/benchmarks/common.py <<'END'
class Steady:
    def setup(self): self.x = 1
    «¦def helper(self): return 2»
class Shifting:
    def setup(self): self.x = «1¦2»
END
    draft project/benchmarks/effect.py <<'END'
import os
os.environ["THREADS"] = "«1¦2»"
def track_cut(): return 1
END
    draft project/benchmarks/hook.py <<'END'
def setup(): return «1¦2»
def track_cut(): return 1
END
    draft project/benchmarks/main.py <<'END'
import os, lib
from .common import *
SIZES = [1, «¦2, »3]
ROWS = {"few": 1«¦, "many": 2»}
CONFIG = Steady()
CONFIG.params = «1¦2»
def one(): return 1
def other(): return «1¦2»
class Plain(Steady):
    timeout = «60¦90»
    def track_kept_project(self): return lib.value()
    def track_cut_method(self): return self.own()
    def own(self): return «1¦2»
    def track_marked_lookup(self): return getattr(self, "o" + "wn")()
    «¦def track_added(self): return self.helper()»
class Heir(Shifting):
    def track_cut_base(self): return self.x
class Cached:
    def setup_cache(self): return «1¦2»
    def track_cut(self, cache): return cache
class Sized:
    params = SIZES
    def track_kept(self, n): return getattr(self, "n", n)
    def track_cut(self, n): return CONFIG.params
def track_marked_entry(name): return ROWS[name]
track_marked_entry.params = list(ROWS)
def track_given(function): return function()
def kept(): return one()
def cut(): return other()
track_given.params = [kept, cut]
def track_marked_data(): return int(open(os.path.join(os.path.dirname(__file__), "table.csv")).read())
def track_marked_version(): return «1¦2»
track_marked_version.version = "1"
def track_cut_version(): return 1
track_cut_version.version = «1¦2»
END
    judge_edits tracked 17
}

@test "what a module does as it loads is marked, unless it can only be making data" {
    printf '%s\n' 'name: a' 'variants: {only: {path: project}}' 'workload: {asv: benchmarks}' "${QUICK[@]}" >job.yaml
    draft project/lib.py <<<$'class Engine:\n    def tune(self, n): pass\nconfig = Engine()\ndef threads(n): pass'
    draft project/plugin.py </dev/null
    draft project/benchmarks/__init__.py </dev/null
    draft project/benchmarks/common.py <<<$'def tune(n):\n    global N\n    N = n\ndef make(n): return [0] * n'
    local fate text count=0
    while read -r fate text; do
        count=$((count + 1))
        printf 'import lib\nROWS = [1, 2]\n%b\ndef track_%s(): return lib and len(ROWS)\n' "$text" "$fate" |
            draft "project/benchmarks/m$count.py"
    done <<'END'
marked X = lib.threads(«1¦2»)
marked def start(): return lib.threads(«1¦2»)\nX = start()
marked from .common import tune\nX = tune(«1¦2»)
marked engine = lib.Engine()\nX = engine.tune(«1¦2»)
marked config = lib.config\nconfig.threads = «1¦2»
marked import os\nX = os.environ.setdefault("N", "«1¦2»")
marked class Other: lib.threads(«1¦2»)
marked for rows in [ROWS]: rows.append(«1¦2»)
marked X = ROWS.pop(«0¦1»)
marked «¦import plugin»
marked «¦import random\nrandom.seed(0)»
kept «¦import random, re\nX = [re.compile("a"), random.Random(0).random()]\nrandom.shuffle(X)»
kept «¦from .common import make\nX = make(3)\nX.append(1)»
kept «¦def later(n): return lambda: lib.threads(n)\nX = later(1)»
END
    judge_edits tracked "$count"
}

@test "pytest: fixtures, marks and parameters" {
    printf '%s\n' 'name: a' 'variants: {only: {path: project}}' 'workload: {pytest: tests}' \
        "python: $(python_with pytest==7.0.1)" "${QUICK[@]}" >job.yaml
    draft project/tests/conftest.py <<'END'
import pytest
@pytest.fixture
def inner(): return «1¦2»
@pytest.fixture
def outer(inner): return inner
@pytest.fixture(params=[1, «¦2, »3])
def size(request): return request.param
«¦@pytest.fixture
def added(): return 1»
END
    draft project/tests/test_a.py <<'END'
import pytest
def test_cut_fixture(benchmark, outer): benchmark(abs, outer)
def test_kept_fixture(benchmark, size): benchmark(abs, size)
def test_cut_by_name(benchmark, request): benchmark(abs, request.getfixturevalue("inner"))
@pytest.mark.parametrize("n", [«¦0, »1])
def test_kept_parameter(benchmark, n): benchmark(abs, n)
@pytest.mark.parametrize("n", [pytest.param(5, id="kept"), pytest.param(«6¦7», id="cut")])
def test_value(benchmark, n): benchmark(abs, n)
«¦def test_added(benchmark, added): benchmark(abs, added)»
class TestAuto:
    @pytest.fixture(autouse=True)
    def prepare(self): self.n = «1¦2»
    def test_cut(self, benchmark): benchmark(abs, self.n)
class TestPlain:
    def setup_method(self): self.n = 1
    def test_kept(self, benchmark): benchmark(abs, self.n)
    def test_cut(self, benchmark): benchmark(abs, «1¦2»)
END
    judge_edits completed_ns 10
}

# bats test_tags=sanitize
@test "an edit that cannot be told is marked in results and on its step, and compare refuses to cross it" {
    printf '%s\n' 'name: a' 'files: [times.json]' 'workload: {harness: cp times.json "$MATRIX_OUTPUT"}' "${QUICK[@]}" >job.yaml
    for time in 100 100 100 100 200 200 200; do
        echo "{\"f\": {\"latency\": {\"value\": $time}}}" >times.json
        submit 0
    done
    run -0 --separate-stderr matrixctl results --case f --format json
    json '(map(.series) | unique | length) == 1 and map(select(.edited).job) == [5]'
    run -0 matrixctl results --case f
    contains "$output" "✎ workload edited"
    contains "$output" "▁▁▁▁✎███"
    run -0 --separate-stderr matrixctl changes --format json
    json 'length == 1 and .[0].job == 5 and .[0].edited'
    run -2 matrixctl compare 4 5
    contains "$output" "times.json"

    # Rows that were moved as JSON Lines have no files to tell them by.
    for job in 4 5; do
        matrixctl results --job "$job" --format jsonl >"$job.jsonl"
        matrixctl import "$job.jsonl" --name moved
    done
    run -3 --separate-stderr matrixctl compare 8 9 --format json
    json 'row("f") | .ratio == null and (.detail | contains("was edited"))'
}

# Usage: history_of NAME EXPRESSION
# Of the case f's values, oldest first.
history_of() {
    run -0 --separate-stderr matrixctl results --name "$1" --case f --metric completed_ns --format json
    json "reverse | $2"
}

# bats test_tags=sanitize
@test "the series of release 0.1 carry on, whatever is edited at the upgrade or after it" {
    local released=$BATS_TEST_DIRNAME/released/series model
    cp "$released"/{bench.py,job.yaml} .
    submit 0
    model=$(jq -r '.variants[0].device' <<<"$output")
    stop_daemon
    rm -r "$STATE"
    mkdir "$STATE"
    cat "$ROOT/schema/migrations/001-initial.sql" "$released/rows.sql" - <<<"UPDATE series SET device = '$model';
        UPDATE variants SET device = '$model'; UPDATE jobs SET measured_at = 1; UPDATE measurements SET ordinal = 1" |
        sqlite3 "$STATE/matrix.db"
    start_daemon
    history_of same 'map(.series) == [1]'
    matrixctl results --name same --format jsonl >dump.jsonl
    submit 0
    matrixctl import dump.jsonl
    matrixctl compare 1 4 --across packages --max-regression 1e6 --unsure pass

    printf 'def bench_g(case): case.skip("new")\n' >>bench.py
    submit 0
    submit 0 job.yaml --set name=added
    history_of same 'map([.series, .edited]) == [[1, false], [1, false], [1, false]]'
    history_of added '.[0].series == .[1].series and map(.edited) == [false, true]'
    run -2 matrixctl compare 2 6 --across packages
    contains "$output" "bench.py: "
    same "$(sqlite3 -readonly "$STATE/matrix.db" "SELECT DISTINCT series FROM results
        WHERE (name, case_name, metric) = ('same', 'f', 'completed_ns')")" 1

    # The first job after the upgrade is not always the one that goes on from the last before it.
    sed -i 's/lambda: 1/lambda: 2/' bench.py
    submit 0 job.yaml --set name=late
    cp "$released/bench.py" .
    submit 0 job.yaml --set name=late
    history_of late '.[0].series == .[2].series and .[0].series != .[1].series and all(.edited | not)'

    sed -i 's/bench_f/bench_h/' bench.py
    submit 0
    matrixctl rename same f h
    history_of same 'length == 0'
    matrixctl rename --undo same f h
    history_of same 'map([.series, .edited]) == [[1, false], [1, false], [1, false]]'
}
