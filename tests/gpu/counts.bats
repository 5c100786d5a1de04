#!/usr/bin/env bats
# Programs whose launches, copies, waits and allocations are known give exactly those counts.

load helpers

@test "gpu: the card and its driver are described" {
    need_gpu
    output=$GPU
    tabulate "Card" "" "$(found '"\(.model), driver \(.driver), CUDA \(.cuda_driver)"')"
    json '.memory_bytes > 0 and .max_sm_clock_mhz > 0 and .arch != null'
}

@test "gpu: counts from C, and a sticky error that costs one case" {
    need_nvcc
    known_job "${QUICK[@]}"
    submit 1
    keep native
    check_native_counts
    tabulate "Counts from C" "exact" "exact, with CUPTI $(found '.variants[0].environment.cupti')"
}

@test "gpu: counts from an unmodified program, whole and in an NVTX range" {
    need_nvcc
    program_job "" "${QUICK[@]}"
    submit 0
    check_whole_program
    program_job "" "measure: {rounds: 1, trace_range: solve}"
    submit 0
    check_program_range
    tabulate "Counts by injection" "exact" "exact"
}

@test "gpu: counts from CuPy" {
    need_python cupy
    pool_job cupy "$PYTHON"
    submit 0
    keep cupy
    check_pool_counts
    tabulate "Counts from CuPy" "exact" "exact"
}

@test "gpu: counts from PyTorch" {
    need_python torch
    pool_job torch "$PYTHON"
    submit 0
    keep torch
    check_pool_counts
    tabulate "Counts from PyTorch" "exact" "exact"
}

@test "gpu: kernel counts and times agree with torch.profiler" {
    need_python torch
    printf '%s\n' "name: profiled" "device: gpu" "python: $PYTHON" "workload: {python: $ROOT/tests/gpu/profiled.py}" \
        "measure: {rounds: 1}" >job.yaml
    read -r count total_ns < <(CUDA_VISIBLE_DEVICES=$UUID "$PYTHON" "$ROOT/tests/gpu/profiled.py")
    submit 0
    tabulate "Kernels, against torch.profiler" "$count in $total_ns ns, within 5%" \
        "$(found '.cases[0].metrics | "\(.kernel_launches.value) in \(.kernel_ns.value) ns"')"
    json ".cases[0].metrics | .kernel_launches.value == $count and (.kernel_ns.value / $total_ns - 1 | fabs) < 0.05"
}
