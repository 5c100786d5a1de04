#!/usr/bin/env bats
# Awkward's RawKernel and cuda.compute kernels on a real GPU, each against its CPU kernels.
# AWKWARD_PYTHON (GPU_PYTHON) is an interpreter with Awkward 2.13.0, CuPy and cuda.compute. Nothing is installed.

load helpers

JOBS=$ROOT/jobs/awkward

need_awkward_on_a_gpu() {
    need_gpu
    local python=${AWKWARD_PYTHON:-${GPU_PYTHON:-python3}}
    "$python" -c 'import awkward, cupy, cuda.compute; assert awkward.__version__ == "2.13.0"' 2>/dev/null ||
        skip "needs Awkward 2.13.0, CuPy and cuda.compute in AWKWARD_PYTHON"
    python=$("$python" -c 'import sys; print(sys.executable)')
    SIDES=(--set device=gpu --set "base_python=$python" --set "candidate_python=$python")
}

need_contracts() {
    local folder=${MATRIX_TEST_DATA:-}/awkward/v2.13.0
    [ -d "$folder" ] || skip "needs Awkward's contracts in MATRIX_TEST_DATA"
    SIDES+=(--set "base_contracts=$folder" --set "candidate_contracts=$folder")
}

@test "awkward: RawKernels agree with the CPU, are traced, and report errors on completion" {
    need_awkward_on_a_gpu
    need_contracts
    # One round cannot show that nothing slowed, so the gate is incomplete.
    submit 3 "$JOBS/migrations.yaml" "${SIDES[@]}" --set candidate_backend=raw --set suite=indexed --rounds 1
    json '[.cases[] | [.parity, .baseline_parity, .rounds]] == [range(6) | ["passed", "passed", 1]]'
    json 'all(.cases[].metrics; .kernel_launches.value >= 1 and .event_ns.value != null)'
    json '[.cases[] | select(any(.notes[]; contains("on completion"))) | .case | contains("failing")] == [true, true, true]'
}

@test "awkward: cuda.compute kernels agree with the CPU on fixtures and on recorded calls" {
    need_awkward_on_a_gpu
    need_contracts
    compute=("${SIDES[@]}" --set base_backend=compute --set "kernel=localindex,reduce_count_64")
    submit 0 "$JOBS/kernels.yaml" "${compute[@]}"
    json '[.cases[].parity] == [range(35) | "passed"]'
    submit 0 "$JOBS/migrations.yaml" "${compute[@]}" --set timed=no
    json '[.cases[].parity] == [range(6) | "passed"]'
}

@test "awkward: a backend that lacks a kernel is missing, though the CPU reference has it" {
    need_awkward_on_a_gpu
    need_contracts
    submit 3 "$JOBS/backends.yaml" "${SIDES[@]}" --set suite=recorded --set shape=32:8 \
        --set kernel=IndexedArray_simplify,localindex
    json '.summary.reasons == {"no cuda.compute kernel": 1, "no RawKernel": 1} and .summary.timed == 0'
}

@test "awkward: field selection gives the CPU's values, and its bounds errors are drained" {
    need_awkward_on_a_gpu
    submit 3 "$JOBS/field-selection.yaml" "${SIDES[@]}" --set candidate_backend=raw --rounds 1
    json '[.cases[] | [.parity, .rounds]] == [range(24) | ["passed", 1]]'
    json '[.cases[] | select(any(.notes[]; contains("on completion")))] | length == 12'
}
