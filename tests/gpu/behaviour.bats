#!/usr/bin/env bats
# How this driver and CUPTI behave where NVIDIA's manuals are silent. The table gives the answers, and each test
# requires only what matrixd depends on.
# shellcheck disable=SC2016 # awk expands these

load helpers

# Usage: records AWK_CONDITION
records() {
    awk "$1 { count++ } END { print count + 0 }" "$TRACE"
}

# Usage: harness MODE
harness() {
    CUDA_VISIBLE_DEVICES=$UUID MATRIX_GPU=$UUID python3 "$ROOT/tests/gpu/harness.py" "$BUILD_DIR/libmatrix-gpu.so" "$1"
}

@test "gpu: nested calls, doubled allocations, and the flush when a C program exits" {
    need_nvcc
    program_job ""
    inject program ./program
    tabulate "Driver launches under 5 runtime launches" "any" "$(records '/^call .* cuLaunchKernel/')"
    tabulate "Records of one cudaMalloc" "1 or more" "$(records '$1 == "memory" && $4 == 1 && $6 == 1048576')"
    tabulate "Records of one cudaMallocAsync" "1 or more" "$(records '$1 == "memory" && $4 == 1 && $6 == 65536')"
    tabulate "Kernels delivered at exit, from C" 5 "$(records '/^kernel/')"
    [ "$(records '/^kernel/') $(records '/^end$/')" = "5 1" ]
    [ "$(records '$1 == "memory" && $4 == 1 && $6 == 65536')" -gt 0 ]
}

@test "gpu: whether CUPTI accounts for cuMemCreate" {
    need_gpu
    inject mapped harness map
    tabulate "Records of one cuMemCreate" "any" "$(records '$1 == "memory" && $4 == 1')"
    [ "$(records '/^call .* cuMemCreate$/')" = 1 ]
}

check_injection_with() {
    need_python "$1"
    inject "$1" "$PYTHON" -c "import $1 as library; assert (library.ones(8$2) + 1).sum().item() == 16"
    tabulate "Injection with $1: kernels at exit; libcupti" "2 or more" \
        "$(records '/^kernel/'); $(sed -n 's/^cupti //p' "$TRACE")"
    [ "$(records '/^kernel/')" -ge 2 ]
    [ "$(records '/^lost/') $(records '/^end$/')" = "0 1" ]
}

@test "gpu: injection coexists with CuPy, and the flush at exit delivers" {
    check_injection_with cupy ""
}

@test "gpu: injection coexists with PyTorch, and the flush at exit delivers" {
    check_injection_with torch ', device="cuda"'
}

@test "gpu: the harness's driver calls are tagged, and which clock CUPTI keeps" {
    need_gpu
    mkdir tagged
    MATRIX_TRACE_DIR=$PWD/tagged harness fence
    TRACE=$GPU_RESULTS/tagged.trace && cat tagged/* >"$TRACE"
    tabulate "Fences tagged by external id" "any of 2" "$(records '/^own/')"
    tabulate "CUPTI's lead over the monotonic clock, ns" "any" "$(sed -n 's/^clock //p' "$TRACE")"
    [ "$(records '/^call .* cuCtxSynchronize$/')" = 2 ]
}

@test "gpu: NVML sees a process, and whether by its own id" {
    need_gpu
    start_daemon
    run -0 harness list
    tabulate "NVML lists a process; by its own id" "true; any" "$(found '"\(.listed != []); \(.listed == [.own])"')"
    json '.listed != []'
}

@test "gpu: what a switch between two processes costs the calls after it" {
    need_gpu
    run -0 harness switch
    tabulate "Calls 1 to 6 after a switch of process, ns" "calls 2 to 6 alike" "$(found 'join(", ")')"
    json '.[1] < 1.5 * .[5]'
}
