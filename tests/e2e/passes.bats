#!/usr/bin/env bats
# A pass needs only its own file and a line in the list. These tests run a matrix-run that has tests/toy/pass.c too.

load helpers

# The programs look for each other beside their own files, so those that start others are copies.
setup() {
    sandbox
    mkdir bin
    cp "$BUILD_DIR/matrixd" bin/
    cp "$BUILD_DIR/tests/toy/matrix-run-toy" bin/matrix-run
    local path
    for path in "$BUILD_DIR"/matrix-* "$BUILD_DIR"/libmatrix-*.so; do
        [ -e "bin/${path##*/}" ] || ln -s "$path" bin/
    done
    PATH=$PWD/bin:$PATH
}

@test "a new pass's metric reaches the report, and its failure costs nothing else" {
    native_job "measure: {rounds: 1, trace: true}" "gate: {unsure: pass}" <<'END'
#include <fcntl.h>
#include <stdlib.h>
MX_BENCH(opens) {
    for (int i = 0; CANDIDATE && getenv("TOY_PASS") && i < 3; i++) open("/dev/null", O_RDONLY);
    while (mx_next(mx)) continue;
}
MX_BENCH(breaks) {
    if (CANDIDATE && getenv("TOY_PASS")) abort();
    while (mx_next(mx)) continue;
}
END
    submit 0
    json 'row("opens").metrics.open_files | .baseline > 0 and .value == .baseline + 3'
    json 'row("breaks").metrics.open_files | .baseline > 0 and .value == null and (.why | test("^the pass failed: crash"))'
    json 'row("breaks") | .rounds == 1 and .metrics.heap_allocs.value == 0'
    contains "$(matrixctl logs 1)" "counting the files of candidate"
}

@test "where a new pass cannot measure, its metric is null with its reason" {
    printf '%s\n' "name: toy" "variants: {baseline: {}, candidate: {}}" "workload: {command: echo}" "${QUICK[@]}" >job.yaml
    submit 0
    json '.cases[0].metrics.open_files == {baseline: null, value: null, why: "a command has ended before its files can be counted"}'
}
