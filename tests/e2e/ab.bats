#!/usr/bin/env bats
# What matrixctl ab takes its arguments for, and commands that time themselves.
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck disable=SC2154 # `run` sets stderr

load helpers
load suites

# Usage: means LINE ARGUMENT...
means() {
    run -0 matrixctl ab --print-spec "${@:2}"
    contains "$output" "$1"
}

# Usage: refuses MESSAGE ARGUMENT...
refuses() {
    run -2 matrixctl ab --print-spec "${@:2}"
    contains "$output" "$1"
}

# bats test_tags=sanitize
@test "ab tells suites from its own workloads, and paths from refs" {
    local asv='class Sort:\n    def time_it(self): pass' pytest='def test_it(\n    data,\n    benchmark,\n): pass'
    put project "pkg/clock.py=class Clock:\n    def time_left(self): pass" "pkg/inner/clock.py=def time_now(): pass" \
        'asv_bench/asv.conf.json={// "benchmark_dir": "no",\n "repo": "https://x", "benchmark_dir": "cases"}' \
        "asv_bench/cases/sort.py=$asv" "asv_bench/cases/io/read.py=$asv" "tests/test_speed.py=$pytest" \
        "tests/test_a b.py=@pytest.mark.benchmark" "tests/unit/test_plain.py=def test_benchmark(): time_it()" \
        "own/test_own.py=def bench_it(case): case.measure(int)" "own/other.py=from x import *" "top.py=$asv" \
        pyproject.toml='[project]' empty/README=nothing
    commit project README text
    cd project
    git branch tests
    means 'workload: {asv: "asv_bench/cases"}' asv_bench
    means 'workload: {asv: "asv_bench/cases"}' main asv_bench/asv.conf.json
    means 'cases: ["sort.*", "io.*"]' main HEAD asv_bench/cases/sort.py asv_bench/cases/io/
    means 'workload: {pytest: "tests"}' tests
    means 'baseline: {ref: "tests"}' tests -- true
    means "{pytest: \"'tests/test_a b.py' 'tests/test_speed.py::test_it[a]' -k 'x or y'\"}" \
        main "tests/test_a b.py" 'tests/test_speed.py::test_it[a]' -- -k 'x or y'
    means '{pytest: "-q tests"}' -- python3 -m pytest -q tests
    means '{command: "pytest tests/unit"}' -- pytest tests/unit
    means '{pytest: "tests/unit"}' --kind pytest tests/unit
    means "{python: \"$PWD/own/test_own.py\"}" own/test_own.py
    means "{python: \"$PWD/own/other.py\"}" own/other.py
    means 'python: "${MATRIX_BUILD}/env/bin/python"' --install tests/
    (cd asv_bench/cases && means "source: \"${PWD%/*/*}\"" . --build make && contains "$output" "cd './asv_bench/cases'\\nmake")
    (cd tests && means '{pytest: "tests/test_speed.py"}' test_speed.py)

    refuses "for both asv (asv_bench/cases/io/read.py) and pytest (tests/test_a b.py)" .
    refuses "tests is both a ref and a path" tests tests/test_speed.py
    refuses "tests/unit has no benchmarks" tests/unit
    refuses "empty has no Python files" empty
    refuses "is one file" own
    refuses "their folder is the whole project" top.py
    put . pkg/__init__.py= asv_bench/cases/__init__.py= perf/__init__.py= "perf/timings.py=$asv"
    means 'workload: {asv: "asv_bench/cases"}' asv_bench/cases
    refuses "their folder may be the package that is measured" perf
    refuses "their folder may be the package that is measured" pkg/clock.py
    means 'suite: ["pkg/clock.py"]' pkg/clock.py --kind asv --suite pkg/clock.py
    refuses "there is no file or folder tests/test_sped.py" main tests/test_sped.py::test_it
    refuses "not parts of one suite" tests/ asv_bench
    refuses "a program goes after --" README
    refuses "is for pytest" asv_bench -- --quick
    refuses "name the folder of the benchmarks" -- asv run
}

# bats test_tags=sanitize
@test "a Google Benchmark program is run as one, and is never timed as a whole unless that is asked for" {
    [ -e /usr/include/benchmark/benchmark.h ] || skip "needs Google Benchmark"
    put project 'bench.cc=#include <benchmark/benchmark.h>
static void idle(benchmark::State &state) { for (auto _ : state) benchmark::ClobberMemory(); }
BENCHMARK(idle)->Iterations(1000);\nBENCHMARK_MAIN();' "wrapper=echo \"[\$*]\" >>$PWD/arguments; ./gbench >/dev/null 2>&1"
    commit project .gitignore gbench
    c++ project/bench.cc -s -o built -lbenchmark -lpthread
    local options=(--build "cp $PWD/built gbench" --rounds 1 --verdicts-only --format json)
    start_daemon
    cd project

    run -3 --separate-stderr matrixctl ab "${options[@]}" -- ./gbench --benchmark_filter=idle
    json '.state == "done" and (.cases | map(.case) == ["idle/iterations:1000"])'
    contains "$stderr" "run as a google_benchmark workload"

    run -3 --separate-stderr matrixctl ab "${options[@]}" -- sh wrapper
    json '.state == "failed" and .error.cause == "times_itself" and (.error.message | test("runs Google Benchmark .gbench.*pass its arguments"))'
    same "[]" "$(sort -u ../arguments)"

    run -3 --separate-stderr matrixctl ab "${options[@]}" --kind command -- sh wrapper
    json '.state == "done" and .cases[0].case == "command"'

    cp ../built gbench
    refuses "git ignores ./gbench" -- ./gbench
    means '{google_benchmark: "A=1 taskset -c 0 ./gbench"}' --build make -- A=1 taskset -c 0 ./gbench
    means '{command: "./gbench | cat"}' -- './gbench | cat'
    means '{command: "env cksum ./gbench"}' -- env cksum ./gbench
    means '{command: "matrixctl --version"}' -- matrixctl --version
}
