#!/usr/bin/env bats
# Every variant runs the candidate's copy of a suite, beside its own code.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers
load suites

# Usage: first_variant_has SPEC_LINE...
# Leaves in $seen each line of each file of its checkout. The build ends the job, so that no suite has to load.
first_variant_has() {
    printf '%s\n' "name: has" "build: grep -r --exclude-dir=.git . . | sort >$PWD/seen; false" "$@" >job.yaml
    rm -f seen
    submit 3
    seen=$(sed 's|^\./||' seen | tr '\n' ' ')
}

@test "the baseline gets the candidate's tests, helpers, data and settings for pytest, and keeps its own package" {
    put project pkg/__init__.py=old pkg/testing/__init__.py=old pkg/test_inline.py=old pkg/tests/test_gone.py=old \
        pkg/tests/helper.py=old docs/conftest.py=old tox.ini='[pytest]\nold\n[tox]\nold' \
        pyproject.toml='[project]\nold\n[tool.pytest.ini_options]\nold\n[tool.ruff]\nold'
    commit project conftest.py old
    rm project/pkg/tests/test_gone.py project/tox.ini
    sed -i s/old/new/ project/pkg/{,testing/}__init__.py project/pkg/test_inline.py project/{,docs/}conftest.py \
        project/pkg/tests/helper.py project/pyproject.toml
    put project pkg/added.py=new pkg/tests/speed/test_sort.py=new "pkg/tests/data/a b.csv=new"
    local before variants='variants: {baseline: {ref: HEAD}, candidate: {path: project}}'
    before=$(cd project && find . -type f | sort | xargs -d '\n' cksum)

    first_variant_has "source: project" "$variants" 'workload: {pytest: "-k docs pkg/tests/speed/test_sort.py::test_a[1]"}'
    same "$seen" "conftest.py:new docs/conftest.py:old pkg/__init__.py:old pkg/test_inline.py:old \
pkg/testing/__init__.py:old pkg/tests/data/a b.csv:new pkg/tests/helper.py:new pkg/tests/speed/test_sort.py:new \
pyproject.toml:[project] pyproject.toml:[tool.pytest.ini_options] pyproject.toml:[tool.ruff] pyproject.toml:new \
pyproject.toml:old pyproject.toml:old tox.ini:[tox] tox.ini:old "
    json ".variants[0] | .revision == \"$(git -C project rev-parse HEAD)\" and .dirty == false"

    first_variant_has "source: project" "$variants" 'workload: {pytest: .}'
    contains "$seen" "docs/conftest.py:new pkg/__init__.py:old pkg/test_inline.py:new pkg/testing/__init__.py:old pkg/tests/data"
    lacks "$seen" added.py

    first_variant_has "source: project" "$variants" 'workload: {pytest: .}' "suite: [pkg/tests/speed]"
    contains "$seen" "pkg/tests/helper.py:old pkg/tests/speed/test_sort.py:new pkg/tests/test_gone.py:old"
    same "$before" "$(cd project && find . -type f | sort | xargs -d '\n' cksum)"
}

@test "the suite is the last candidate's, in any repository, or else the submitter's" {
    commit old lib.py old
    commit first benchmarks/a.py first
    commit last python/benchmarks/a.py last
    commit reference benchmarks/a.py reference
    first_variant_has "workload: {asv: benchmarks}" "parity: {reference: d}" \
        "variants: {a: {source: old}, b: {source: first}, c: {source: last/python}, d: {source: reference}}"
    same "$seen" "benchmarks/a.py:last lib.py:old "

    first_variant_has "workload: {asv: benchmarks}" "variants: {released: {}, candidate: {path: first, in_place: true}}"
    same "$seen" "benchmarks/a.py:first "

    put old benchmarks/a.py=uncommitted
    first_variant_has "source: old" 'workload: {asv: "${MATRIX_SOURCE}/benchmarks"}' "variants: {a: {}, b: {}}"
    same "$seen" "benchmarks/a.py:uncommitted lib.py:old "

    put . tests/test_a.py=beside tests/helper.py=beside conftest.py=beside private.py=beside
    first_variant_has "workload: {pytest: tests/test_a.py}" "variants: {a: {}, b: {}}"
    same "$seen" "conftest.py:beside tests/helper.py:beside tests/test_a.py:beside "
}

@test "a suite that cannot reach every variant is refused with the cause" {
    commit old benchmarks/a.py old
    commit new benchmarks/a.py new
    commit new .gitignore hidden
    put new hidden/a.py=new
    start_daemon
    refused() {
        printf '%s\n' "name: refused" "variants: {a: {path: old$1}, b: {path: new}}" "workload: {$2}" >job.yaml
        run -2 matrixctl submit job.yaml
        contains "$output" "$3"
    }
    refused ", in_place: true" "asv: benchmarks" "used in place, so it cannot be given the candidate's suite, and its benchmarks/a.py differs"
    refused "" "asv: ." "the suite is the whole source"
    refused "" "asv: hidden" "is ignored by git"
    refused "" "asv: ../old" "leads out of the source"
    refused "" "pytest: \"-k 'a\"" "each quote closed"
    refused "" "pytest: tests/test_a.py" 'variant "b" has no tests/test_a.py'
    run -0 matrixctl validate job.yaml --axis size=1,2
    contains "$output" 'would fail: job.yaml:3'
    contains "$output" '*[size=2]'
    same old "$(cat old/benchmarks/a.py)"
}

# bats test_tags=sanitize
@test "a case's history outlasts edits to the rest of the suite, and @last runs the suite of today" {
    put project benchmarks/__init__.py= benchmarks/common.py=ROWS=1 benchmarks/table.csv=1 \
        'benchmarks/alone.py=import lib\ndef track_it(): return lib.VALUE' \
        'benchmarks/shared.py=from .common import ROWS\ndef track_it(): return ROWS' \
        'benchmarks/data.py=def track_it(): return int(open(__file__.replace("data.py", "table.csv")).read())'
    commit project lib.py VALUE=1
    printf '%s\n' "name: nightly" "source: project" "variants: {before: {ref: '@last'}, now: {}}" \
        "workload: {asv: benchmarks}" "${QUICK[@]}" >job.yaml
    submit 0
    put project benchmarks/common.py=ROWS=2 benchmarks/table.csv=2 'benchmarks/added.py=def track_it(): return 3'
    commit project lib.py "VALUE = 1"
    submit 0
    json '.cases | length == 4 and all(.parity != "missing")'
    json '.notes | any(test("before runs the job.s copy of the suite .benchmarks.*added.py and 2 more files"))'
    run -0 --separate-stderr matrixctl results --metric tracked --format json
    json 'map(select(.job == 2 and .case != "alone.track_it") | .value) | sort == [2, 2, 2, 2, 3, 3]'
    json 'map(select(.variant == "now")) | group_by(.case) | map({(.[0].case): (map(.series) | unique | length)}) | add
        == {"added.track_it": 1, "alone.track_it": 1, "data.track_it": 1, "shared.track_it": 2}'

    echo 'build: echo "ROWS = \"$MATRIX_VARIANT\"" >benchmarks/common.py' >>job.yaml
    submit 3
    json '.error.message | contains("runs another benchmarks/common.py than variant")'
}

@test "pytest imports each variant's own package for a suite inside it, and is refused as a command" {
    put project pkg/__init__.py=VALUE=1 'pkg/odd.py=def unused(benchmark): benchmark(int)'
    commit project pytest.ini '[pytest]'
    put project pkg/__init__.py=VALUE=2 pkg/tests/__init__.py= 'pytest.ini=[pytest]\npython_functions = check_*' \
        'conftest.py=import pytest\n@pytest.fixture\ndef offset(): return 10' \
        'pkg/tests/test_it.py=from .. import VALUE\ndef check_it(benchmark, offset): benchmark(lambda: VALUE + offset)'
    cd project
    run -1 --separate-stderr matrixctl ab . --python "$(python_with pytest==7.0.1)" --verdicts-only --format json
    json 'row("pkg/tests/test_it.py::check_it").detail == "result: baseline 11, candidate 12"'

    echo "# edited" >>pkg/odd.py
    run -3 matrixctl ab . --python "$(python_with pytest==7.0.1)" -- -o python_files=odd.py -o python_functions=unused
    contains "$output" "runs another pkg/odd.py than variant"

    put . pytest_benchmark/__init__.py= 'plugged.py=import pytest_benchmark, pkg.tests.test_it'
    run -3 matrixctl ab HEAD --rounds 1 -- 'test ! -e plugged.py || python3 plugged.py'
    contains "$output" "runs pytest's benchmarks (pkg/tests/test_it.py)"
}

@test "a suite that holds the measured code is refused, until its own files are listed" {
    put project benchmarks/__init__.py= 'benchmarks/suite.py=from .core import VALUE\ndef track_it(): return VALUE'
    commit project benchmarks/core.py VALUE=1
    put project benchmarks/core.py=VALUE=2
    start_daemon
    cd project
    run -3 matrixctl ab benchmarks --verdicts-only
    contains "$output" "compared with itself, and their different benchmarks/core.py would not be measured"
    run -1 matrixctl ab benchmarks --verdicts-only --suite benchmarks/suite.py
}

# bats test_tags=sanitize
@test "a case that runs only edited code of the suite does not pass, though others reach the project" {
    put project lib.py='def work(n): return n\nexec(compile("def made(f): return f()", "<lib generated>", "exec"))' \
        tests/__init__.py= tests/conftest.py= \
        'tests/own.py=import json\ndef solve(): return json.dumps(1)' \
        'tests/kept.py=def solve(): return 1' \
        'tests/driver.py=import installed, lib\ndef data(): return 1\ndef drive(): return lib.work(1)
def drive_installed(): return installed.work()\ndef drive_other(): return other.work()\nimport other' \
        'tests/test_it.py=from . import driver, kept, own
def test_own(benchmark): benchmark(own.solve)
def test_kept(benchmark): benchmark(kept.solve)
def test_driven(benchmark): benchmark(driver.drive)
def test_generated(benchmark): benchmark(driver.lib.made, driver.data)
def test_installed(benchmark): benchmark(driver.drive_installed)
def test_other(benchmark): benchmark(driver.drive_other)
def test_inline(benchmark, n=driver.data()): benchmark(lambda: abs(n))'
    put site-packages {installed,other}.py='def work(): return 1' one.dist-info/direct_url.json= one.dist-info/RECORD=installed.py,,
    commit project pytest.ini '[pytest]'
    local file
    for file in own driver test_it; do echo "# edited" >>"project/tests/$file.py"; done
    printf '%s\n' "name: own" "source: project" "variants: {baseline: {ref: HEAD}, candidate: {path: project}}" "build: 'true'" \
        "env: {PYTHONPATH: $PWD/site-packages}" "python: $(python_with pytest==7.0.1)" "workload: {pytest: tests}" "${QUICK[@]}" >job.yaml
    submit 3
    json '[.cases[] | select(.gate != "pass") | .case] == ["tests/test_it.py::test_own", "tests/test_it.py::test_other"]'
    json '.cases[0] | .ratio == null and (.detail | contains("solve() of tests/own.py, and nothing else of the project"))'
    json '.reasons | any(contains("2 cases would have compared the candidate'\''s suite with itself"))'
    echo "suite: [tests/test_it.py]" >>job.yaml
    submit 0
}

@test "every step of a bisection runs the bad end's suite, which may be a submodule of a remote source" {
    commit suite run 'cat value'
    commit project value good
    commit project other 1
    commit project value bad
    git -C project -c protocol.file.allow=always submodule --quiet add "$PWD/suite" bench
    commit project other 2
    printf '%s\n' "name: walk" "source: file://$PWD/project" "suite: [bench]" "workload: {command: sh bench/run}" >job.yaml
    start_daemon
    run -0 --separate-stderr matrixctl bisect job.yaml main~3 main --format json
    json ".revision == \"$(git -C project rev-parse HEAD~)\""
}
