#!/usr/bin/env bats
# asv suites. The interpreter here has neither asv nor asv_runner.
# shellcheck disable=SC2016 # the specs' variables are not the shell's

load helpers

# Usage: asv_job [SPEC_LINE...]
asv_job() {
    mkdir -p benchmarks
    cat >benchmarks/__init__.py <<'END'
import os
VARIANT = os.environ["MATRIX_VARIANT"]
CANDIDATE = VARIANT == "candidate"

def log(*words):
    with open(os.environ["LOG"] + "." + VARIANT, "a") as file:
        print(*words, file=file)
END
    printf '%s\n' "name: asv" "variants: {baseline: {}, candidate: {}}" "workload: {asv: benchmarks}" \
        "env: {LOG: $PWD/log}" "$@" >job.yaml
}

# Usage: module PATH <SOURCE
module() {
    mkdir -p "$(dirname "benchmarks/$1")"
    { echo 'from benchmarks import CANDIDATE, VARIANT, log' && cat; } >"benchmarks/$1"
}

@test "benchmarks are found and named as asv does, and skipped by its conventions" {
    asv_job "${QUICK[@]}"
    module deep/__init__.py <<<'def time_in_package(): return 1'
    module deep/shared.py <<<'ANSWER = 42'
    module deep/found.py <<'END'
import abc, json, os
from .shared import ANSWER

class Abstract(abc.ABC):
    @abc.abstractmethod
    def make(self): ...
    def time_make(self): return self.make()

class Concrete(Abstract):
    def make(self): return ANSWER
    def TimeCamel(self): return 1
    def Timeless(self): raise AssertionError
    @staticmethod
    def time_static(): return 1

class _Private:
    def time_hidden(self): raise AssertionError

def other(): return 1
other.benchmark_name = "chosen.time_name"

def make(value):
    def made(): return value
    return made
time_first, time_second = make(1), make(CANDIDATE)
time_alias = time_first

class Grid:
    params = [[1, 2], iter("a")]
    param_names = ["n"]
    def time_pair(self, n, letter): return n * letter

def time_values(value): return type(value).__name__
time_values.params = [1, "1", "it's", object(), object(), other, json, {"y", "x", "z"}]

def time_wrong(): return CANDIDATE
def time_nothing(): pass
def time_unsteady(): return os.urandom(16)
END
    module skips.py <<'END'
from asv_runner.benchmarks.mark import *
from asv_runner.benchmarks.mark import SkipNotImplemented

@parameterize({"n": [1, 2, 3, 4]})
class Some:
    def setup(self, n):
        if n == 1: raise NotImplementedError("no GPU")
    @skip_for_params([(2,)])
    def time_it(self, n):
        if n == 3: raise SkipNotImplemented("later")
        return n

@skip_benchmark
def time_never(): raise AssertionError
@skip_benchmark_if(False)
def time_always(): return 1
def time_unwritten(): raise NotImplementedError
def mem_list(): return [0]
def track_nan(): return float("nan")
END
    submit 1
    same "$(jq -r '.cases[] | "\(.case) \(.parity)"' <<<"$output")" "$(
        cat <<'END'
deep.time_in_package passed
deep.found.Concrete.TimeCamel passed
deep.found.Concrete.time_make passed
deep.found.Concrete.time_static passed
chosen.time_name passed
deep.found.made passed
deep.found.time_second failed
deep.found.Grid.time_pair[n=1,param2=a] passed
deep.found.Grid.time_pair[n=2,param2=a] passed
deep.found.time_values[param1=1] passed
deep.found.time_values[param1='1'] passed
deep.found.time_values[param1="it's"] passed
deep.found.time_values[param1=<object object> (0)] passed
deep.found.time_values[param1=<object object> (1)] passed
deep.found.time_values[param1=<function other>] passed
deep.found.time_values[param1=<module 'json'>] passed
deep.found.time_values[param1={'x', 'y', 'z'}] passed
deep.found.time_wrong failed
deep.found.time_nothing unchecked
deep.found.time_unsteady unchecked
skips.Some.time_it[n=1] skipped
skips.Some.time_it[n=2] skipped
skips.Some.time_it[n=3] skipped
skips.Some.time_it[n=4] passed
skips.time_never skipped
skips.time_always passed
skips.time_unwritten error
skips.mem_list skipped
skips.track_nan skipped
END
    )"
    json 'all(.cases[] | select(.parity == "passed" or .parity == "unchecked"); .metrics.completed_ns.value > 0)'
    json 'row("deep.found.time_nothing").detail == "the call returns None: return its result"'
    json 'row("deep.found.time_unsteady") | .gate == "pass" and (.detail | test("^what it returns differs from run to run"))'
    json 'row("skips.Some.time_it[n=1]").detail == "setup raises NotImplementedError: no GPU"'
    json 'row("skips.time_unwritten").detail | test("^NotImplementedError \\(skips.py:[0-9]+\\)$")'
    json 'row("skips.mem_list").detail | test("need Pympler")'
}

@test "set-up comes before each call that needs it, on every variant, and setup_cache runs once" {
    asv_job "${QUICK[@]}"
    module order.py <<'END'
def setup(*values): log("module setup", *values)
def teardown(*values): log("module teardown")

class Order:
    params = [7]
    def setUp(self, n): log("class setup")
    def teardown(self, n): log("class teardown")
    def track_it(self, n): return log("call") or 1
    track_it.setup = lambda n: log("function setup")
    track_it.teardown = lambda n: log("function teardown")
END
    module state.py <<'END'
import io, os, random, re, time
log("state imported")
NOISE = random.random()

class Single:
    number = 1
    def setup(self): os.environ["FRESH"] = "yes"
    def time_it(self): return os.environ.pop("FRESH")

class Consumes:
    def setup(self): self.deep = {"items": [[1]]}
    def time_it(self): return self.deep["items"][0].pop()

class Writes:
    def setup(self): self.data = bytearray(b"ab")
    def time_it(self):
        assert self.data == b"ab"
        self.data.reverse()

class Hidden:
    def setup(self): open("file", "w").close()
    def time_it(self): os.remove("file")

class Cleared:
    def setup(self): re.purge()
    def time_it(self): re.compile("a")

class Long:
    def setup(self): time.sleep(0.003) or re.purge()
    def time_it(self): time.sleep(0.005) or re.compile("a")

class Stream:
    def setup(self): self.file = io.StringIO("text")
    def time_it(self): self.file.read()

class Cursor:
    def setup(self): self.items = iter(range(9))
    def time_it(self): next(self.items, None)

DATA = []
def fill(): DATA[:] = 2, 1
def arrange(): DATA.sort()
class Indirect:
    def setup(self): fill()
    def time_it(self): arrange()

class Tidied:
    number = 1
    def time_it(self): return os.mkdir("made") or 1
    def teardown(self): os.rmdir("made")

class OnlyCandidate:
    def setup(self): self.seen = []
    def time_it(self):
        log("one-sided", len(self.seen))
        if CANDIDATE: self.seen.append(1)
    def teardown(self): log("one-sided teardown")

class Steady:
    def setup(self):
        log("steady setup")
        self.data = [random.random(), NOISE]
        assert os.listdir() == []
    def time_it(self):
        return sorted(self.data)

class Cached:
    params = [1, 2]
    def setup_cache(self):
        log("setup_cache")
        with open("made", "w") as file: file.write(VARIANT)
        return {"by": VARIANT}
    def time_it(self, cache, n):
        with open("made") as file: assert file.read() == cache["by"] == VARIANT
        return n
class Heir(Cached): pass
END
    submit 0
    json '[.cases[] | select(.rounds == 1)] | length == 17'
    json 'row("state.Tidied.time_it") | .parity == "passed" and remarks == []'
    json 'row("state.Steady.time_it") | .parity == "passed" and remarks == []'
    json 'all(row("state.\("Consumes", "Writes", "Stream", "Cursor", "Indirect", "OnlyCandidate").time_it");
        any(.notes[]; . == "setup runs before each call, since a call changes what it is given"))'
    json 'any(row("state.Hidden.time_it").notes[]; test("since a second call raises FileNotFoundError"))'
    json 'all(row("state.\("Cleared", "Long").time_it"); any(.notes[]; test("since a second call (runs other code|is much quicker)")))'
    local variant
    for variant in baseline candidate; do
        same "$(sed -n 2,8p "log.$variant" | paste -sd ,)" \
            "module setup 7,class setup,function setup,call,function teardown,class teardown,module teardown"
        same "$(grep -c setup_cache "log.$variant")" 1
        # Many calls, but a set-up only for each process, and two to try it.
        [ "$(grep -c 'steady setup' "log.$variant")" -le 8 ]
    done
    # The baseline's only calls in a row are the two pairs that try it.
    [ "$(grep -c 'one-sided 0' log.baseline)" -le $(($(grep -c 'one-sided teardown' log.baseline) + 2)) ]
    same "$(grep -c 'one-sided 1' log.candidate || true)" 0

    rm log.*
    submit 0 job.yaml --case 'order.*'
    lacks "$(cat log.baseline)" "state imported"
    submit 0 job.yaml --case '*Order*'
    same "$(grep -c 'state imported' log.baseline)" 1
    run -0 matrixctl debug 1 'state.Cached.time_it[param1=2]' --variant baseline
    contains "$output" "made 5 calls"
}

# bats test_tags=sanitize
@test "what does not load, or hangs, costs only its own cases, by name" {
    asv_job "${QUICK[@]}"
    module fine.py <<<'def time_it(): return 1'
    module both.py <<'END'
import absent_package
class Suite:
    def time_a(self): pass
    def helper(self): pass
class Heir(Suite): pass
END
    module halfway.py <<'END'
def time_before(): pass
class Proxy:
    __class__ = property(lambda self: 1 / 0)
proxy = Proxy()
def time_after(): pass
END
    module newer.py <<'END'
assert CANDIDATE, "too old"
def time_n(n): return n
time_n.params = [1, 2]
END
    module older.py <<'END'
assert not CANDIDATE, "too new"
def time_n(n): return n
time_n.params = [1]
END
    module syntax.py <<<'def time_it(:'
    module trouble.py <<'END'
import time
class Unmade:
    def __init__(self): raise KeyError("init")
    def time_it(self): pass
class Uncached:
    def setup_cache(self): raise OSError("no data")
    def time_a(self): pass
    def time_b(self): pass
def time_hangs(): time.sleep(600 * CANDIDATE)
time_hangs.timeout = 0.2 if CANDIDATE else 600
def timeraw_raises(): return "1 / 0"
def track_text(): return "7"
END
    submit 1
    json '[.cases[] | [.case, .baseline_parity, .parity, .gate] | join(" ")] | sort == [
        "both.Heir.time_a error error incomplete", "both.Suite.time_a error error incomplete", "fine.time_it passed passed pass",
        "halfway.time_after error error incomplete", "halfway.time_before error error incomplete",
        "newer.time_n[param1=1] error unchecked incomplete", "newer.time_n[param1=2] error unchecked incomplete",
        "older.time_n[param1=1] unchecked error fail", "syntax error error incomplete",
        "trouble.Uncached.time_a error error incomplete", "trouble.Uncached.time_b error error incomplete",
        "trouble.Unmade.time_it error error incomplete", "trouble.time_hangs unchecked error fail",
        "trouble.timeraw_raises error error incomplete", "trouble.track_text error error incomplete"]'
    json 'row("both.Suite.time_a").detail == "the module both does not import: ModuleNotFoundError: No module named '\''absent_package'\'' (both.py:2)"'
    json 'row("newer.time_n[param1=2]").detail | test("^baseline errs: the module newer does not import: AssertionError: too old")'
    json 'row("trouble.Uncached.time_b").detail | test("^setup_cache failed: OSError: no data")'
    json 'row("trouble.time_hangs").detail | test("^hang: no result after 200 ms \\(the benchmark.s timeout")'
    json 'row("trouble.timeraw_raises").detail | test("ZeroDivisionError")'

    rm benchmarks/[a-z]*.py
    run -3 matrixctl submit job.yaml --wait
    contains "$output" "the folder has no benchmark"
}

# bats test_tags=sanitize
@test "tracked numbers and peaks get verdicts, and constants get them quickly" {
    asv_job 'measure: {rounds: 6}' 'gate: {cases: {"*_loose": {max_regression: 1.5}, "*_tight": {max_regression: 1.05}}}'
    module numbers.py <<'END'
import functools, os, time
def track_equal(): return 5
def track_more(): return 150 if CANDIDATE else 100
track_more.unit = "objects"
def track_slightly(): return 1001 if CANDIDATE else 1000
def track_at_limit(): return 110 if CANDIDATE else 100
def track_from_zero(): return 3 * CANDIDATE
def track_zero(): return 0
def track_negative(): return -4 if CANDIDATE else -2
def track_rate(): return 50 if CANDIDATE else 100
track_rate.unit = "rows/s"
def track_noisy(): return (2 if CANDIDATE else 1) + int(os.environ["PYTHONHASHSEED"]) % 7 / 1000
track_noisy.unit = "seconds"
def track_loose(): return 150 if CANDIDATE else 100
def track_tight(): return 108 if CANDIDATE else 100
def peakmem_more(): return len(b"x" * (40 << 20 if CANDIDATE else 1)) > 0
load = functools.lru_cache(lambda: time.sleep(0.02 if CANDIDATE else 0.01) or 1)
class Cold:
    number, repeat, warmup_time = 1, 1, 0
    def time_it(self): return load()
class Raw:
    env = {"GIVEN": 1}
    def timeraw_it(self):
        return """
        print("its own words")
        assert os.environ["GIVEN"] == "1"
        """, "import os, time; time.sleep(0.13)"
END
    submit 1
    json '[.cases[] | select(.metric == "tracked") | [.case[14:], .verdict, .gate, .rounds]] == [
        ["equal", "same", "pass", 2], ["more", "slower", "fail", 6], ["slightly", "same", "pass", 6],
        ["at_limit", "slower", "pass", 6], ["from_zero", "slower", "fail", 6], ["zero", "same", "pass", 2], ["negative", "faster", "pass", 6],
        ["rate", "slower", "fail", 6], ["noisy", "slower", "fail", 6], ["loose", "slower", "pass", 6], ["tight", "slower", "fail", 6]]'
    json 'row("numbers.track_more") | (.ratio - 1.5 | fabs) < 1e-9 and .metrics == {tracked: {baseline: 100, value: 150, unit: "objects"}}'
    json 'row("numbers.track_from_zero") | .ratio == null and .metrics.tracked.value == 3'
    json 'row("numbers.track_noisy").metrics.tracked | .unit == "ns" and .value >= 2e9'
    json 'row("numbers.peakmem_more") | .parity == "passed" and .gate == "fail" and
        (.metrics.peakmem_bytes | (.value - .baseline) / 1048576 | . > 35 and . < 45)'
    json 'row("numbers.Cold.time_it") | .parity == "passed" and .rounds == 6 and (.metrics.completed_ns | .baseline >= 1e7 and .value >= 2e7)'
    json 'row("numbers.Raw.timeraw_it") | .rounds == 6 and .metrics.completed_ns.value > 0'
    run -1 matrixctl report 1
    [[ $output =~ track_more\ +100\ +150\ +1.50× ]]
    same "$(grep -c 'is the measurement$' <<<"$output")" 1
    contains "$output" "here and in 7 more: what it returns is the measurement"
    run -1 matrixctl report 1 --format csv
    contains "$output" "tracked,100"
    run -1 --separate-stderr matrixctl compare 1 1 --variant baseline --variant candidate --format json
    json 'row("numbers.track_more") | .metric == "tracked" and (.ratio - 1.5 | fabs) < 1e-9'
}

@test "a benchmark and its child processes get the variant's own library" {
    commit repo library.py 'NAME = "old"'
    commit repo library.py 'NAME = "new"'
    commit repo bench/benchmarks/own.py '
import os, subprocess, sys, time, library
CHECK = "import library, os; assert library.NAME == os.environ[\"MATRIX_VARIANT\"]"
def timeraw_import(): return CHECK
def peakmem_child():
    exec(CHECK)
    assert os.environ["ASV_CONF_DIR"].endswith("/bench")
    subprocess.run([sys.executable, "-c", CHECK], check=True)
    return time.time()
def peakmem_crash(): library.NAME == "old" or os.abort()'
    printf '%s\n' 'name: own' 'source: repo' 'variants: {old: {ref: HEAD~2}, new: {ref: HEAD}}' \
        'workload: {asv: bench/benchmarks}' 'parity: {output: false}' "${QUICK[@]}" >job.yaml
    submit 1
    json '[.cases[] | [.parity, .rounds]] == [["unchecked", 1], ["unchecked", 1], ["error", 0]]'
    json 'row("own.peakmem_child").detail == "parity.output is false"'
    json 'row("own.peakmem_crash").detail | test("in peakmem_crash \\(own.py:10\\)")'
}
