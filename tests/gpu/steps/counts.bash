# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands these
# Code whose launches, copies, waits and allocations are known gives exactly those counts.

step_counts() {
    job native "workload: {native: '$TOOLS/known.so'}" "measure: {rounds: 1}"
    check_known "Counts from C, and a sticky error that costs one case" check_native_counts
    job program "workload: {command: '\"$TOOLS/program\"'}" "measure: {rounds: 1}"
    check_known "Counts from an unmodified program" check_whole_program
    job range "workload: {command: '\"$TOOLS/program\"'}" "measure: {rounds: 1, trace_range: solve}"
    check_known "Counts in an NVTX range" check_program_range
    timed_job graph "cases: graph" "measure: {rounds: 1}"
    check_known "Counts from a graph" check_graph_counts
}

check_graph_counts() {
    counts graph kernel_launches=3
}

# Usage: python_job NAME FILE [SPEC_LINE...]
python_job() {
    MATRIX_CUPTI=$PYTHON_CUPTI job "$1" "python: '$PYTHON'" "workload: {python: '$ROOT/tests/gpu/$2'}" \
        "measure: {rounds: 1}" "${@:3}"
}

step_cupy() {
    python_job cupy known.py "env: {LIBRARY: cupy}"
    check_known "Counts from CuPy" check_pool_counts
}

step_torch() {
    python_job torch known.py "env: {LIBRARY: torch}"
    check_known "Counts from PyTorch" check_pool_counts
}

step_triton() {
    python_job triton python/with_triton.py
    check "An autotuned Triton kernel" "the right result from one launch" one_launch
}

step_jax() {
    python_job jax python/with_jax.py
    check "A JAX function, awaited or not" "the right result from one launch" one_launch
}

step_numba() {
    python_job numba python/with_numba.py
    check "A Numba kernel" "the right result from one launch" one_launch
}

step_profiler() {
    local count total_ns
    "$PYTHON" "$ROOT/tests/gpu/python/profiled.py" >profiled.txt
    python_job profiled python/profiled.py
    read -r count total_ns < <(tail -n 1 profiled.txt)
    check "As many kernels as torch.profiler sees" "$count" \
        "row(\"layer\") | value(\"kernel_launches\") | {ok: (. == $count), found: .}"
    check_timed "As much time in them" "$total_ns ns, within 5%" \
        "row(\"layer\") | {ok: ((value(\"kernel_ns\") / $total_ns - 1 | fabs) < 0.05), found: times}"
}

step_values() {
    python_job values python/with_values.py "variants: {right: {}, wrong: {}, host: {device: cpu}}" "parity: {reference: host}"
    check "CuPy's and PyTorch's results against the host's" "the 3 right ones pass, and the 3 wrong ones fail" 'finished.cases
        | map("\(.baseline_parity) and \(.parity)") | {ok: (. == [range(3) | "passed and failed"]), found: tally}'
}

step_builds() {
    MATRIX_CUPTI=$PYTHON_CUPTI job builds "python: '$PYTHON'" "workload: {python: '$ROOT/tests/gpu/python/with_builds.py'}" \
        "variants: {base: {}, changed: {}}" "measure: {rounds: 6}"
    cp builds/report.txt shown.txt
    check "Two more kernels for NVRTC to compile" "2 more builds" \
        'row("fill").metrics.jit_builds | {ok: (.baseline >= 1 and .value == .baseline + 2), found: .}'
    check_timed "Their first call" "longer" 'row("fill").metrics.first_call_ns | {ok: (.value > 1.2 * .baseline), found: .}'
}
