#!/usr/bin/env bats
# Which of a command's files are compared.

load helpers

@test "a library that a command compiles may differ, unlike the data beside it" {
    commit project one.c 'int one(void) { return 1; }'
    echo 'int one(void) { return 2; }' >project/one.c
    local build='cc -c one.c && ar rcD libone.a one.o && echo done'
    run -3 --separate-stderr env -C project matrixctl ab --rounds 1 --format json -- sh -c "$build"
    json '.cases[0].parity == "passed"'
    run -1 --separate-stderr env -C project matrixctl ab --rounds 1 --format json -- sh -c "$build && cp one.c copy"
    json '.cases[0].detail | startswith("file copy")'
}

@test "files that may differ are left out on request, and the case is timed" {
    commit project data one
    echo two >project/data
    local copy='cp data copy && echo done'
    run -1 --separate-stderr env -C project matrixctl ab --rounds 1 --format json -- sh -c "$copy"
    json '.cases[0].detail | endswith("set parity.files: false")'
    run -3 --separate-stderr env -C project matrixctl ab --ignore-files --rounds 1 --format json -- sh -c "$copy"
    json '.cases[0] | .parity == "passed" and .rounds == 1'
}

@test "a file outside the command's folder is compared too, and is left there" {
    mkdir out project
    ln -s "$PWD/out" project/link
    commit project data one
    echo two >project/data
    local place
    # shellcheck disable=SC2016 # the job's shell expands it
    for place in "$PWD/out/copy" link/copy '$MATRIX_BUILD/copy'; do
        run -1 --separate-stderr env -C project matrixctl ab --rounds 1 --format json -- "cp data $place && echo done"
        json '.cases[0].detail | test("^file (/.*/out|.MATRIX_BUILD)/copy.*one.*two")'
    done
    [ -e out/copy ]
    run -3 --separate-stderr env -C project matrixctl ab --rounds 1 --format json -- "cp data $PWD/out/\$MATRIX_VARIANT && echo done"
    json '.cases[0] | .parity == "unchecked" and (.detail | endswith("writes it, so it was not compared"))'
    run -3 --separate-stderr env -C project matrixctl ab --rounds 1 --format json -- "date +%N >$PWD/out/stamp; cp data \$(mktemp -p $PWD/out); echo done"
    json '.cases[0].parity == "passed"'
}
