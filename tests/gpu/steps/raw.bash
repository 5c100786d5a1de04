# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034 # jq expands these, and the checks read $EVIDENCE
# What the driver, NVML and CUPTI say before any job has run. The files are fit to become fixtures.

# Usage: keep FILE COMMAND...
# The command gets a limit of its own, so that one that hangs does not cost the others' facts.
keep() {
    EVIDENCE=$1
    timeout --foreground --kill-after 2 20 "${@:2}" >"$1" || echo "$2 ended with status $?" >&2
}

describe_system() {
    local name file
    uname -a
    for file in /etc/os-release /proc/driver/nvidia/version /sys/devices/system/clocksource/*/current_clocksource; do
        [ ! -r "$file" ] || cat "$file"
    done
    echo "user $EUID, $(nproc) CPUs, process namespace $(readlink /proc/self/ns/pid)"
    for name in LD_LIBRARY_PATH CUDA_HOME CUDA_MODULE_LOADING PYTHON PYTHONPATH NATIVE_CUPTI PYTHON_CUPTI CUBLAS_LIBRARY; do
        echo "$name=${!name:-}"
    done
    for name in libcuda.so.1 libnvidia-ml.so.1; do
        "$TOOLS/probe" library $name 2>&1 || true
    done
}

step_facts() {
    describe_system >system.txt
    cp "$SCRATCH/card.jsonl" nvml-card.jsonl
    keep nvml-workers.jsonl "$TOOLS/probe" workers "$UUID"
    keep clocks.jsonl "$TOOLS/probe" clocks "$NATIVE_CUPTI"
    keep devices.json matrixd --state-dir "$WORK/devices" --config "$SCRATCH/config.yaml" -- matrixctl devices --format json
    ! command -v nvidia-smi >/dev/null || keep nvidia-smi.txt nvidia-smi -q
    [ -z "$PYTHON" ] || keep packages.txt "$PYTHON" "$ROOT/tests/gpu/python/installed.py" packages

    EVIDENCE=devices.json
    check "matrixd describes the card" "its memory, clock and architecture" '(map(select(.uuid))[0] // error("it sees no GPU"))
        | {ok: (.memory_bytes > 0 and .max_sm_clock_mhz > 0 and .arch != null),
           found: "\(.model), sm_\(.arch), driver \(.driver), CUDA \(.cuda_driver), \(.power_limit_w) W"}'
    EVIDENCE=nvml-card.jsonl
    note "What NVML does not answer" 'map(select(.status != 0) | "\(.function | ltrimstr("nvmlDeviceGet")) \(.status)") | unique | join(", ")'
    EVIDENCE=nvml-workers.jsonl
    local lists='map(select(.function == "nvmlDeviceGetComputeRunningProcesses_v3"))'
    check "NVML lists workers" "at least one of two" "$lists"' | {
        ok: any(.moment == "two workers" and .status == 0 and .words[0] > 0),
        found: (map("\(.moment) \(if .status == 0 then .words[0] else "status \(.status)" end)") | join(", "))}'
    note "Whether by their own ids" 'map(.started // empty) as $ids | '"$lists"'[] | select(.moment == "two workers").words
        | [.[range(2; length; 6)]] | "started \($ids), listed \(.)"'
    EVIDENCE=clocks.jsonl
    note "CUPTI's clock" 'map("\(.moment) (status \(.status)): " + if (.after_monotonic_ns | fabs) < 1e9 then "monotonic"
        elif (.after_calendar_ns | fabs) < 1e9 then "calendar" else "neither" end) | join("; ")'
}

# Usage: trace NAME COMMAND...
# Keeps the command's raw records in NAME.trace, and requires that it succeeds.
trace() {
    local status=0
    EVIDENCE=$1.trace
    # The records go straight among the results, where they stay if the step is stopped.
    mkdir "$1.parts"
    MATRIX_TRACE_DIR=$PWD/$1.parts "${@:2}" >"$1.log" 2>&1 || status=$?
    cat "$1.parts"/* >"$1.trace" || true
    rm -r "$1.parts"
    ((status == 0)) || results_add failed "$1 runs while it is traced" "" "exit status $status: $(tail -n 3 "$1.log")"
}

# Usage: inject NAME COMMAND...
inject() {
    CUDA_INJECTION64_PATH=$ROOT/bin/libmatrix-gpu.so trace "$@"
}

step_traces() {
    inject program "$TOOLS/program"
    inject graph "$TOOLS/calls" graph
    inject mapped "$TOOLS/calls" mapped
    MATRIX_GPU=$UUID trace bracketed "$TOOLS/bracketed"
    MATRIX_GPU=$UUID trace late env -u MATRIX_TRACE_DIR "$TOOLS/bracketed" "$PWD/late.parts"

    EVIDENCE=program.trace
    check "A C program's trace" "5 kernels, each with its call" 'whole_trace(. == 5)'
    check "Records of one cudaMalloc and one cudaMallocAsync" "1 or more of each" \
        '[allocations(1048576, 65536)] | {ok: all(. > 0), found: .}'
    note "Driver launches under 5 of the runtime's" 'calls("cuLaunchKernel") | length'
    EVIDENCE=graph.trace
    check "A graph's trace" "6 kernels, each with its call" 'whole_trace(. == 6)'
    EVIDENCE=mapped.trace
    note "One cuMemCreate" '"\(calls("cuMemCreate") | length) calls, \(allocations(2097152)) records of memory"'
    EVIDENCE=late.trace
    check "A trace that starts in a running process" "2 kernels, each with its call" 'whole_trace(. == 2)'
    EVIDENCE=bracketed.trace
    check "Calls and the harness's ranges are on one clock" "2 launches inside 2 ranges" '
        (records("range") | map(.[2:4] | map(tonumber))) as $ranges
        | [calls("cudaLaunchKernel")[][2] | tonumber as $start | select($ranges | any(.[0] <= $start and $start <= .[1]))]
        | {ok: (length == 2), found: "\(length) launches inside \($ranges | length) ranges"}'
    note "The harness's waits, and its tagged calls" '"\(calls("cuCtxSynchronize") | length), \(count("own"))"'
}

step_trace_cublas() {
    inject cublas "$TOOLS/calls" cublas
    check "cuBLAS's trace" "3 kernels for the data and 2 or more products, each with its call" 'whole_trace(. >= 5)'
}

# Usage: trace_python NAME ARGUMENT...
trace_python() {
    MATRIX_CUPTI=$PYTHON_CUPTI CUPY_CACHE_DIR=$WORK/cache TRITON_CACHE_DIR=$WORK/cache XLA_PYTHON_CLIENT_PREALLOCATE=false \
        inject "$1" "$PYTHON" "${@:2}"
    check "The trace of $1" "2 or more kernels, each with its call" 'whole_trace(. >= 2)'
}

step_trace_cupy() {
    trace_python cupy -c 'import cupy; assert (cupy.arange(8) + 1).get()[7] == 8'
}

step_trace_torch() {
    trace_python torch -c 'import torch; (torch.arange(8, device="cuda") + 1).cpu()'
}

step_trace_triton() {
    trace_python triton "$ROOT/tests/gpu/python/with_triton.py"
}

step_trace_jax() {
    trace_python jax "$ROOT/tests/gpu/python/with_jax.py"
}

step_trace_numba() {
    trace_python numba "$ROOT/tests/gpu/python/with_numba.py"
}
