#!/usr/bin/env bats
# Passes that fail, on the scripted NVIDIA libraries.
# shellcheck disable=SC2016 # the job's shell expands these

load fakes
load harness

@test "fakes: a harness that fails under the tracer has no counters, and still names its CUPTI" {
    cuda_cc "$ROOT/tests/gpu/program.c" -o program
    harness_job "device: gpu" "measure: {rounds: 1}" <<<'[ -z "${MATRIX_TRACING:-}" ] || { "$here/program"; exit 1; }; entry a 5'
    submit 3
    json 'all(.variants[]; .environment.cupti | contains("libcupti"))'
    json '.cases[0] | .trace == null and .metrics.kernel_launches.value == null'
    run -2 matrixctl timeline 1
    contains "$output" "has no trace"
}
