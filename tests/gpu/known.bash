# shellcheck shell=bash
# Jobs whose counts are known, and those counts. The same tests run on a real GPU and on the fakes.
# KERNELS is a library with the kernels of spin.h, RUNTIME links the CUDA runtime if that library lacks it, and
# CUDA_INCLUDE has the headers.

# Usage: cuda_cc ARGUMENT...
cuda_cc() {
    cc -O1 -I"$ROOT/tests/gpu" -I"$ROOT/schema" -isystem "$CUDA_INCLUDE" "$@" "$KERNELS" "${RUNTIME[@]}" -ldl -pthread
}

# Usage: known_job [SPEC_LINE...]
known_job() {
    cuda_cc -shared -fPIC "$ROOT/tests/gpu/known.c" -o known.so
    printf '%s\n' "name: known" "device: gpu" "workload: {native: $PWD/known.so}" "$@" >job.yaml
}

# Usage: program_job ARGUMENT [SPEC_LINE...]
program_job() {
    cuda_cc "$ROOT/tests/gpu/program.c" -o program
    printf '%s\n' "name: program" "device: gpu" "workload: {command: $PWD/program $1}" "${@:2}" >job.yaml
}

# Usage: pool_job LIBRARY PYTHON
pool_job() {
    printf '%s\n' "name: pool" "device: gpu" "python: $2" "workload: {python: $ROOT/tests/gpu/known.py}" \
        "env: {LIBRARY: $1, PYTHONPATH: '${FAKE_MODULES:-}'}" "measure: {rounds: 1}" >job.yaml
}

# Usage: counts CASE [METRIC=VALUE...]
# Requires those values in the report, and 0 for the other counters of the trace.
counts() {
    local pair wanted=""
    for pair in "${@:2}"; do
        wanted+="${pair%=*}: ${pair#*=}, "
    done
    json "(reduce (\"kernel_launches sync_calls blocking_copies query_calls h2d_bytes d2h_bytes d2d_bytes device_allocs\"
            | splits(\" \")) as \$name ({}; .[\$name] = 0) + {${wanted%, }}) as \$wanted
        | row(\"$1\").metrics as \$metrics | \$wanted | with_entries(.value = \$metrics[.key].value)
        | . == \$wanted or error(\"$1 has \\(.)\")"
}

check_native_counts() {
    counts launches kernel_launches=3
    counts copies h2d_bytes=4096 d2d_bytes=1024 d2h_bytes=24 blocking_copies=2
    counts waits kernel_launches=1 sync_calls=2 query_calls=1
    counts allocations device_allocs=3 device_alloc_bytes=7340032 device_peak_bytes=6291456 \
        device_retained_bytes=1048576 blocking_frees=3
    counts elsewhere kernel_launches=1
    json 'row("elsewhere").metrics.completed_ns.value >= 1990000'
    json 'row("default_stream").metrics.event_ns.value >= 1990000'
    json 'row("launches").trace.value | .kernels["spin_kernel(long)"].count == 3 and .calls.cudaLaunchKernel.count == 3'
    # The sticky error comes before this case, and costs only its own.
    json '(row("fault") | .parity == "error" and (.detail | test("ILLEGAL_ADDRESS"))) and row("spin").rounds > 0'
}

check_pool_counts() {
    json 'row("temporary").parity == "passed" and .variants[0].environment.cuda_runtime != null'
    counts temporary kernel_launches=2 pool_allocs=2 pool_alloc_bytes=65536 pool_peak_bytes=65536 \
        pool_retained_bytes=32768 pool_growth_bytes=0
}

check_whole_program() {
    counts command kernel_launches=5 sync_calls=2 device_allocs=2
}

check_program_range() {
    counts command kernel_launches=3 sync_calls=1
}
