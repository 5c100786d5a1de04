#!/usr/bin/env bats
# Suites that were written for pytest-benchmark and pytest-codspeed.
# shellcheck disable=SC2016 # the specs' variables are not the shell's

load helpers

# Usage: write FILE <TEXT
write() {
    mkdir -p "$(dirname "$1")"
    { printf 'import os, pytest\nCANDIDATE = os.environ.get("MATRIX_VARIANT") == "candidate"\n' && cat; } >"$1"
}

# Usage: pytest_job ARGUMENTS [SPEC_LINE...]
# Both variants are the folder `project`, in place. Neither plugin is installed, unless PYTHON has them.
pytest_job() {
    printf '%s\n' "name: pytest" "workload: {pytest: '$1'}" "python: ${PYTHON:-$(python_with pytest==7.0.1)}" \
        "variants: {baseline: {path: project, in_place: true}, candidate: {path: project, in_place: true}}" \
        "${@:2}" >job.yaml
}

# Usage: is TEST PARITY [PART_OF_DETAIL]
is() {
    json "first(.cases[] | select(.case | endswith(\"$1\"))) | .parity == \"$2\" and (.detail // \"\" | contains(\"${3:-}\"))"
}

@test "tests use the fixtures and the mark as they would with either plugin, which need not be installed" {
    write project/test_api.py <<'END'
import gc, random, unittest
from pytest_benchmark.fixture import BenchmarkFixture
from pytest_codspeed import BenchmarkFixture

def test_no_benchmark(): assert False

@pytest.mark.benchmark(group="sums", min_rounds=3, disable_gc=True)
@pytest.mark.parametrize("size", [3, 4])
def test_plain(benchmark, size):
    benchmark.extra_info["size"] = size
    assert benchmark(lambda items, target: (sum(items) + target, gc.isenabled()), range(size), target=-1) == (3 * size - 7, False)
    assert (benchmark.group, benchmark.params, benchmark.enabled, gc.isenabled()) == ("sums", {"size": size}, True, True)

def test_decorator(codspeed_benchmark):
    @codspeed_benchmark
    def result(): return 7
    assert result == 7

def test_pedantic(benchmark):
    held = []
    def setup():
        assert not held
        held.append([1, 2])
        return (held[0],), {"at": 0}
    assert benchmark.pedantic(lambda items, at: items.pop(at), setup=setup, teardown=lambda items, at: held.remove(items), rounds=4) == 1
    assert not held

def test_setup_with_arguments(codspeed_benchmark):
    assert codspeed_benchmark.pedantic(list.pop, args=([],), setup=lambda items: items.append(5)) == 5

def test_counts_its_calls(benchmark):
    calls = []
    benchmark.pedantic(lambda: calls.append(1) or 1, rounds=3, iterations=2, warmup_rounds=1)
    assert len(calls) == 9

def test_stats(benchmark):
    benchmark.pedantic(sum, args=([1],), rounds=7)
    assert benchmark.stats.stats.rounds == 7 and benchmark.stats["mean"] > 0

def test_generator(benchmark): assert next(benchmark(lambda: (item for item in [5, 6]))) == 5
class Quantity:
    def __init__(self): self.unit = "m"
    def __dask_graph__(self): raise ImportError("as Pint's does without Dask")

def test_quantity(benchmark): benchmark(Quantity)
def test_unsteady(benchmark):
    calls = iter(range(10**9))
    benchmark(lambda: next(calls) > 1 and os.getpid())
def test_random(benchmark): benchmark(sorted, [random.random() for _ in range(5)])

@pytest.mark.benchmark
def test_whole(tmp_path): assert tmp_path.is_dir()

@pytest.mark.codspeed_benchmark
class TestUnit(unittest.TestCase):
    def test_method(self): self.assertTrue(True)

@pytest.mark.skip(reason="not today")
def test_skipped(benchmark): pass

@pytest.mark.xfail(reason="a known bug")
def test_xfail(benchmark): assert benchmark(int) == 1

def test_unused(benchmark): pass

def test_raises(benchmark):
    with pytest.raises(ValueError): benchmark(int, "x")
END
    printf '[pytest]\naddopts = --benchmark-skip --benchmark-warmup=on --codspeed --strict-markers\nrequired_plugins = pytest-benchmark\n' >project/pytest.ini
    pytest_job test_api.py "${QUICK[@]}"
    submit 0
    json '[.cases[] | select(.parity == "passed" and .ratio > 0)] | length == 10'
    json 'row("test_api.py::test_plain[4]") | .benchmark == "test_api.py::test_plain" and .axes == {size: "4"} and remarks == ["extra_info: size=4"]'
    json '[.cases[] | select(.parity == "unchecked" and .ratio > 0) | .case] == ["test_api.py::test_unsteady", "test_api.py::test_whole", "test_api.py::TestUnit::test_method"]'
    json '.cases | length == 17'
    is test_skipped skipped "not today"
    is test_xfail skipped "it is expected to fail: a known bug"
    is test_unused skipped "never calls its benchmark fixture"
    is test_raises skipped "which the test expects"
    run -0 matrixctl debug 1 'test_api.py::test_plain[4]' --calls 2 -- env
    contains "$output" "test_api.py::test_plain[4]: made 2 calls"
}

# bats test_tags=sanitize
@test "what a call returns is compared, assertions count, and a file that is not collected is named" {
    write project/test_faults.py <<'END'
import ctypes

@pytest.fixture
def untidy():
    yield
    assert not CANDIDATE

def test_result(benchmark): benchmark(lambda: [1, 2 + CANDIDATE])
def test_assertion(benchmark): assert benchmark(int) == CANDIDATE
def test_pedantic(benchmark): assert benchmark.pedantic(int, rounds=3) == CANDIDATE
def test_both(benchmark): assert benchmark(int) == 1
def test_teardown(benchmark, untidy): benchmark(int)
def test_input(benchmark): benchmark(lambda items: len(items) + (items.sort() or 0 if CANDIDATE else 0), list(range(50, 0, -1)))
def test_crash(benchmark): benchmark(lambda: ctypes.string_at(0) if CANDIDATE else 1)
def test_twice(benchmark): benchmark(int), benchmark(int)
def test_once(benchmark): benchmark.pedantic([1].pop)
def test_no_fixture(benchmark, absent): pass

@pytest.fixture(scope="module")
def wide():
    yield
    assert not CANDIDATE, "left a mess"

def test_last(benchmark, wide): benchmark(int)
END
    write project/test_import.py <<<'if CANDIDATE: import absent_module
def test_lost(benchmark): benchmark(int)'
    pytest_job . "${QUICK[@]}"
    submit 1
    is test_result failed "result[1]: baseline 2, candidate 3"
    is test_assertion error "the test fails: assert 0 == True"
    is test_assertion error "(test_faults.py:11)"
    is test_pedantic error "assert 0 == True"
    json 'row("test_faults.py::test_both") | .parity == "error" and .baseline_parity == "error"'
    is test_teardown error "the test's teardown fails"
    is test_input failed "list of 50"
    is test_crash error "in string_at"
    is test_twice error "only once"
    json 'row("test_faults.py::test_once") | tostring | contains("pop from empty list (test_faults.py:18), once its call is repeated")'
    is test_no_fixture error "fixture 'absent' not found"
    is test_last error "fails in its teardown: AssertionError: left a mess"
    is test_import.py error "it cannot be collected: ModuleNotFoundError: No module named 'absent_module'"
    is test_lost missing
}

@test "no choice of cases lets a job pass over a file that was not collected, and pytest's own errors are named" {
    write project/test_good.py <<<'@pytest.mark.parametrize("size", [1, 2])
def test_sort(benchmark, size, tmp_path): benchmark(sorted, [__file__, str(tmp_path / "absent")])
def test_other(benchmark): assert False'
    write project/test_broken.py <<<'def test_sort(:'
    # These settings are above the daemon's checkouts, and are not the project's.
    printf '[pytest]\npython_functions = check_*\n' >pytest.ini
    pytest_job . "${QUICK[@]}" 'cases: ["*::test_sort"]' 'axes: {size: [2]}'
    cp -r project other && touch other/README
    sed -i 's/project, in_place: true/other/; s/, in_place: true//' job.yaml
    submit 3
    json '[.cases[].case] == ["test_good.py::test_sort[2]", "test_broken.py"]'
    is test_broken.py error SyntaxError
    is 'test_sort[2]' passed
    write project/test_wide.py <<<'@pytest.fixture(scope="session")
def wide():
    yield
    assert not CANDIDATE, "left a mess"
@pytest.mark.parametrize("size", [1, 2])
def test_wide(benchmark, wide, size): benchmark(int)'
    rm pytest.ini
    pytest_job test_wide.py "${QUICK[@]}" 'axes: {size: [1]}'
    submit 1
    is 'test_wide[1]' error "left a mess"
    pytest_job 'test_good.py --no-such-flag'
    submit 3
    json '.error.message | test("does not load: .*unrecognized arguments: --no-such-flag")'
}

@test "a project's settings and plugins are borne, its fixtures of wide scope are kept and torn down, and its tree is left alone" {
    PYTHON=$(python_with_pytest_plugins)
    write project/conftest.py <<'END'
def note(event):
    with open(os.environ["EVENTS"], "a") as file: print(os.getpid(), event, file=file)

@pytest.fixture(scope="session", autouse=True)
def server():
    note("up")
    os.environ["SERVER"] = "up"
    yield
    note("down")

def pytest_benchmark_update_json(config, benchmarks, output_json): pass
def pytest_unconfigure(): note("end")
END
    for file in a b; do
        write "project/tests/test_$file.py" <<'END'
import sys, time
from pytest_codspeed import BenchmarkFixture

@pytest.fixture(scope="module", params=[1, 2])
def scaled(request):
    os.environ["SCALE"] = str(request.param)
    yield request.param
    del os.environ["SCALE"]

@pytest.mark.timeout(0.001)
def test_scopes(benchmark: BenchmarkFixture, scaled, capfd, cache, tmp_path):
    time.sleep(0.002)
    cache.set("key", 1)
    assert (os.environ["SERVER"], os.environ["SCALE"], sys.gettrace()) == ("up", str(scaled), None)
    assert benchmark(os.write, 1, b"x" * scaled) == scaled
    assert capfd.readouterr().out.startswith("x")
END
    done
    write project/tests/test_strict.py <<<'import time, warnings
def test_warning(benchmark):
    benchmark(time.time_ns)
    with pytest.raises(UserWarning): warnings.warn("an error")'
    cat >project/pytest.ini <<'END'
[pytest]
addopts = -n 2 --cov --capture=fd --benchmark-disable --benchmark-autosave --benchmark-json=out.json --junitxml=out.xml --lf -x --strict-config
filterwarnings = error
faulthandler_timeout = 0.001
END
    find project | sort >before
    pytest_job tests "${QUICK[@]}" 'parity: {output: false}' "env: {EVENTS: $PWD/events}"
    submit 0
    json '[.cases[] | select(.ratio > 0) | .case | sub(".*/"; "")] == ["test_a.py::test_scopes[1]", "test_a.py::test_scopes[2]",
        "test_b.py::test_scopes[1]", "test_b.py::test_scopes[2]", "test_strict.py::test_warning"]'
    same "$(awk '{ events[$1] = events[$1] " " $2 } END { for (pid in events) print events[pid] }' events | sort -u)" " up down end"
    same "$(find project | sort)" "$(<before)"
}
