# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand these

# Usage: run_every_kind SPEC_LINE...
# Submits a job for each kind of workload. Each of them fails unless it runs on Debian 11.
run_every_kind() {
    local workload build packages
    # Debian 11's pytest is too old, and these releases run on its Python.
    packages=$("$(python_with pytest==6.2.5 attrs==23.2.0 iniconfig==2.0.0 packaging==24.0 pluggy==1.0.0)" \
        -c 'import site; print(site.getsitepackages()[0])')
    mkdir benchmarks
    cp "$ROOT/tests/fakes/python/fake_nvbench.py" .
    local inside='assert open("/etc/debian_version").read().startswith("11.")'
    printf '%s\n' "$inside" "def bench_sum(case): case.measure(lambda: sum(range(99)))" >module.py
    printf '%s\n' "$inside" "def time_sum(): sum(range(99))" >benchmarks/sums.py
    touch benchmarks/__init__.py
    printf '%s\n' "$inside" "def test_sum(benchmark): assert benchmark(sum, range(99))" >test_sum.py
    printf '%s\n' "$inside" "from fake_nvbench import *" 'run(benchmark("sum", lambda *_: 1e-6))' >nv.py
    cat >check.h <<'END'
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
static void check(void) { if (strcmp(gnu_get_libc_version(), "2.31")) abort(); }
END
    printf '%s\n' '#include "check.h"' '#include <matrix/workload.h>' 'MX_BENCH(sum) { while (mx_next(mx)) check(); }' >native.c
    printf '%s\n' '#include "check.h"' '#include <benchmark/benchmark.h>' \
        'static void sum(benchmark::State &state) { for (auto _ : state) check(); }' 'BENCHMARK(sum); BENCHMARK_MAIN();' >google.cc
    cat >harness <<'END'
grep -q '^11\.' /etc/debian_version && echo '{"sum": {"latency": {"value": 5}}}' >"$MATRIX_OUTPUT"
END
    while IFS='|' read -r workload build; do
        echo "workload: $workload"
        printf '%s\n' "name: kinds" "files: [benchmarks, fake_nvbench.py, test_sum.py, nv.py, check.h, native.c, google.cc, harness]" \
            "variants: {a: {}, b: {}}" "workload: {$workload}" ${build:+"build: $build"} \
            "data: ['$packages']" "env: {PYTHONPATH: '$packages'}" "${QUICK[@]}" "$@" >job.yaml
        submit 0
        json '(.cases | length == 1) and .cases[0].ratio > 0 and all(.variants[].environment;
            (.image_os | contains("bullseye")) and (.compiler // "10.2" | contains("10.2")) and (.python // "3.9" | startswith("3.9")))'
    done <<'END'
native: "${MATRIX_BUILD}/native.so"|cc $MATRIX_CFLAGS -shared -fPIC native.c -o "$MATRIX_BUILD/native.so"
python: module.py
command: grep ^11 /etc/debian_version
harness: sh harness
asv: benchmarks
pytest: test_sum.py
google_benchmark: ./google|c++ google.cc -lbenchmark -pthread -o google
nvbench: python3 nv.py
END
}
