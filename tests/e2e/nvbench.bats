#!/usr/bin/env bats
# jobs/nvbench and its wrapper, on the CPU: with Google Benchmark, with pytest-benchmark, and with a script that
# takes nvbench's arguments.
# shellcheck disable=SC2016,SC2030,SC2031 # CMake and the jobs' shells expand these, and each test has its own variables

load helpers

COMPARE=$ROOT/jobs/nvbench/compare

# Usage: scripted_tree FOLDER SECONDS
# A project whose executables hand their arguments to ./harness, a fake of nvbench that reports that time.
scripted_tree() {
    cp "$ROOT/tests/fakes/python/fake_nvbench.py" .
    { echo "#!$(command -v python3) -S" && cat; } >harness <<'END'
from fake_nvbench import *
seconds = float(sys.argv.pop(1))
if os.environ["MATRIX_TARGET"] == "x.bench.crash" and os.environ["MATRIX_VARIANT"] == "test":
    os.abort()
run(benchmark("base", lambda *_: seconds, axis("T", "type", ["I8", "I16"]), axis("S", "string", ["x"])),
    *[benchmark("other", lambda *_: os.abort())] * ("-b" in os.environ["args"]))
END
    chmod +x harness
    mkdir -p "$1"
    cat >"$1/main.c" <<END
#include <unistd.h>
int main(int argc, char **argv)
{
    char *arguments[64] = { "harness", "$2" };
    for (int i = 1; i < argc; i++)
        arguments[i + 1] = argv[i];
    return execv("$PWD/harness", arguments);
}
END
    cat >"$1/CMakeLists.txt" <<'END'
cmake_minimum_required(VERSION 3.16)
set(CMAKE_C_COMPILER_WORKS TRUE)
project(scripted C)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
foreach(name x.bench.sum x.bench.scan x.bench.crash x.test.sum)
  add_executable(${name} main.c)
endforeach()
END
}

# bats test_tags=thorough
@test "nvbench: the wrapper compares two refs of a project with Google Benchmark and pytest-benchmark" {
    local python packages
    python=$(python_with pytest-benchmark)
    packages=$("$python" -c 'import site; print(site.getsitepackages()[0])')
    # Each side borrows those packages, and so is spared the seconds that pip costs.
    printf '#!/bin/sh\nexec %s "$@" --without-pip\n' "$python" >interpreter && chmod +x interpreter
    mkdir -p project/benchmarks/sums
    cd project
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(sums CXX)
find_package(benchmark REQUIRED)
file(GLOB sources *.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(sums.bench.${name} ${source})
  target_link_libraries(sums.bench.${name} benchmark::benchmark_main)
endforeach()
END
    cat >add.cc <<'END'
#include <benchmark/benchmark.h>
#include "width.h"
static void add(benchmark::State &state)
{
    for (auto _ : state)
        for (int i = 0; i < state.range(0); i++)
            benchmark::DoNotOptimize(i);
    state.counters["width"] = WIDTH;
}
BENCHMARK(add)->Arg(8)->Arg(64)->Iterations(1000);
END
    cat >benchmarks/sums/add.py <<'END'
import width
def test_add(benchmark):
    benchmark.extra_info["width"] = width.WIDTH
    assert benchmark.pedantic(sum, [range(100)], rounds=5) == 4950
END
    touch benchmarks/utils.py benchmarks/other.py
    echo '#error never built' >unwanted.cc
    echo 'WIDTH = 1' >width.txt
    commit . width.h '#define WIDTH 1'
    echo 'WIDTH = 2' >width.txt
    cp add.cc added.cc
    commit . width.h '#define WIDTH 2'

    CCCL_BENCH_GPU_NAME='a card' CCCL_BENCH_BASE_LABEL=origin/main run -0 --separate-stderr "$COMPARE" HEAD~1 HEAD \
        --cub-filter '^sums\.bench\.add' --cub-filter nothing --python-filter '^sums/.*\.py$' --arch native \
        --configure 'cmake -DCMAKE_BUILD_TYPE=Release' \
        --install "cd \"\$VIRTUAL_ENV\"/lib/*/site-packages; cp \"\$MATRIX_SOURCE/width.txt\" width.py; echo $packages >shared.pth" \
        --set device=cpu --set native_tool=google-benchmark --set python_tool=pytest-benchmark \
        --set "interpreter=$BATS_TEST_TMPDIR/interpreter" --rounds 2
    run -4 matrixctl status
    cd bench-artifacts/bench-a_card-"$(git rev-parse --short=12 HEAD)"-2*Z-origin_main
    [ "$(echo *)" = "base compare logs meta summary.md test" ]
    [ "$(xargs <meta/selected_targets.txt)" = "sums.bench.add py.sums.add" ]
    json_in meta/report.json '[.cases[] | select(.ratio > 0) | [.case, .rounds, .metrics.width]] == ([
        "sums.bench.add/add/8/iterations:1000", "sums.bench.add/add/64/iterations:1000", "sums/add.py::test_add"
        ] | map([., 2, {baseline: 1, value: 2, unit: ""}]))'
    json_in meta/report.json '[.targets[] | select(.status == "filtered").name] == ["sums.bench.unwanted", "other.py"]'
    json_in base/sums.bench.add.json '[.benchmarks[].width] == [1, 1]'
    json_in test/py.sums.add.json '.benchmarks[0].extra_info.width == 2'
    contains "$(cat logs/configure.base.log)" "-DCMAKE_CUDA_ARCHITECTURES=native"
    contains "$(cat logs/py.venv.test.log)" "width.py"
    contains "$(cat logs/build.test.log)" "Linking CXX executable sums.bench.add"
    contains "$(cat logs/run.base.py.sums.add.log)" "1 passed"
    contains "$(cat compare/sums.bench.add.md)" "add/64"
    contains "$(cat summary.md)" '<details><summary><code>py.sums.add</code>: 1 case: 1 unsure</summary>'
    contains "$(cat summary.md)" 'sums.bench.added (test)'
}

# bats test_tags=thorough
@test "nvbench: the wrapper uses existing trees and build folders, and exits 1 after the summary if a run fails" {
    scripted_tree old 1e-6
    scripted_tree new 2e-6
    cmake -S old -B old-build -G Ninja
    cmake -S new -B new-build -G Ninja
    export CCCL_BENCH_BASE_BUILD_DIR=old-build CCCL_BENCH_TEST_BUILD_DIR=new-build
    export CCCL_BENCH_ARTIFACT_ROOT=$PWD/out CCCL_BENCH_ARTIFACT_TAG=tag
    start_daemon
    local arguments=(old new --set device=cpu --rounds 6 --cub-filter sum --nvbench-args "-b base -a 'S=\$(touch pwned) x'")

    run -0 --separate-stderr "$COMPARE" "${arguments[@]}" --nvbench-compare-args '--threshold-diff=5 -b base --plot'
    json_in out/tag/meta/report.json '.notes == null and .cases[0].case == "x.bench.sum/base[T=I8,S=$(touch pwned) x]"'
    json_in out/tag/test/x.bench.sum.json '.benchmarks | length == 1 and [.[0].states[].axis_values[0].value] == ["I8", "I16"]'
    [ -s "out/tag/test/$(jq -r '.benchmarks[0].states[1].summaries[-1].data[0].value' out/tag/test/x.bench.sum.json)" ]
    [ "$(ls new-build/bin)" = x.bench.sum ]
    [ "$(cd out/tag/test && echo *)" = "x.bench.sum.json x.bench.sum.json-bin x.bench.sum.md" ]
    contains "$output" "2 cases: 2 slower"
    contains "$output" "have no meaning here: --plot"
    json_in out/tag/meta/report.json '.settings.measure.threshold == 0.05 and all(.cases[]; (.ratio - 2 | fabs) < 1e-9)'

    arguments+=(--rounds 3)
    run -1 --separate-stderr "$COMPARE" "${arguments[@]}" --max-regression 1.5
    contains "$(cat out/tag/summary.md)" "2 cases slowed past the limit of 1.5"

    echo 'add_library(broken no-such-file.c)' >>new/CMakeLists.txt
    run -1 --separate-stderr "$COMPARE" "${arguments[@]}"
    contains "$(cat out/tag/summary.md)" "no-such-file.c"
    sed -i '$d' new/CMakeLists.txt

    echo 'target_compile_options(x.bench.scan PRIVATE --no-such-flag)' >>new/CMakeLists.txt
    run -1 --separate-stderr "$COMPARE" "${arguments[@]}" --cub-filter 'crash|scan'
    contains "$(cat out/tag/summary.md)" "x.bench.crash failed to build or run"
    contains "$(cat out/tag/compare/x.bench.scan.md)" "its build exited with status 1"
    contains "$(cat out/tag/logs/build.test.log)" "no-such-flag"
    contains "$(cat out/tag/summary.md)" "no-such-flag"
    contains "$(cat out/tag/compare/x.bench.sum.md)" "2 unsure"
}

# bats test_tags=thorough
@test "nvbench: the wrapper fetches a ref that a shallow clone lacks, and keeps its builds under the build root" {
    scripted_tree upstream 1e-6
    commit upstream README one
    git -C upstream branch release
    commit upstream README two
    git clone --quiet --depth 1 "file://$PWD/upstream" clone
    cd clone
    export CCCL_BENCH_BUILD_ROOT=$BATS_TEST_TMPDIR/root CCCL_BENCH_ARTIFACT_TAG=tag
    local arguments=(origin/release HEAD --set device=cpu --rounds 1 --configure cmake --cub-filter)
    run -0 "$COMPARE" "${arguments[@]}" sum
    json_in bench-artifacts/tag/meta/report.json ".variants[0].revision == \"$(git -C ../upstream rev-parse release)\""
    run -0 "$COMPARE" "${arguments[@]}" scan
    json_in bench-artifacts/tag/meta/report.json 'all(.variants[]; .environment.build.cached)'
    [ "$(find ../root -path '*/bin/*' | wc -l)" = 4 ]
    run -1 "$COMPARE" "${arguments[@]}" nothing
    contains "$(cat bench-artifacts/tag/summary.md)" "no target matches"
}

@test "nvbench: the wrapper refuses bad arguments with status 2, and leaves no artifacts" {
    refuses() {
        run -2 "$COMPARE" "${@:2}"
        contains "$output" "$1"
    }
    mkdir a b
    refuses "give BASE and TEST" a --cub-filter x
    refuses "at least one --cub-filter or --python-filter" a b
    refuses "--cub-filter needs a value" a b --cub-filter
    refuses "unknown option --cub-filtre" a b --cub-filtre x
    refuses "--python-filter: expected a regular expression" a b --python-filter 'x)(y'
    refuses "--nvbench-args: the quotes do not match" a b --cub-filter x --nvbench-args "-a 'T"
    refuses "--nvbench-compare-args: the quotes do not match" a b --cub-filter x --nvbench-compare-args '"'
    refuses "needs --configure" a b --cub-filter x
    refuses "needs --install" a b --python-filter x
    refuses "no git repository" a main --cub-filter x
    CCCL_BENCH_TEST_BUILD_DIR=b refuses "or neither" a b --cub-filter x
    CCCL_BENCH_BASE_BUILD_DIR=a CCCL_BENCH_TEST_BUILD_DIR=b refuses "a has no build.ninja" a b --cub-filter x
    commit . file x
    refuses 'did you mean "main"?' mian HEAD --cub-filter x --configure cmake --set device=cpu
    prints_nothing find . -path './bench-artifacts/*'
}

@test "ginkgo: a program's standard output is its result file, whether it is given or built" {
    cat >spmv <<'END'
#!/bin/sh
printf '%s\n' "$@" >"$(dirname "$0")/arguments"
echo "Running test case" >&2
echo '[{"stencil": "7pt", "size": 100, "spmv": {"csr": {"time": 0.25, "repetitions": 10, "completed": true}}}]'
END
    chmod +x spmv
    sed s/0.25/0.125/ spmv >fast && chmod +x fast
    local cpu=(--set device=cpu --set executor=omp --set args='-formats=csr -nrhs "2"')
    submit 0 "$ROOT/jobs/ginkgo/binaries.yaml" "${cpu[@]}" --set "base=$PWD/spmv" --set "candidate=$PWD/fast"
    json '.cases | length == 1 and .[0].verdict == "faster" and .[0].metrics.time_ns == {baseline: 250e6, value: 125e6}'
    [ "$(paste -sd '|' arguments)" = '-executor=omp|-input=[{"stencil": "7pt", "size": 1000000}]|-overwrite|-formats=csr|-nrhs|2' ]

    commit source program "$(cat fast)"
    commit source program "$(cat spmv)"
    cpu+=(--set "repository=$PWD/source" --set base=HEAD~1)
    submit 1 "$ROOT/jobs/ginkgo/refs.yaml" "${cpu[@]}" --set build='install -D program "$MATRIX_BUILD/benchmark/spmv/spmv"'
    json '.cases[0].verdict == "slower"'
    submit 3 "$ROOT/jobs/ginkgo/refs.yaml" "${cpu[@]}"
    json '.error.log | contains("--set build=COMMAND")'
}
