#!/usr/bin/env bats
# Times and verdicts on a real GPU, and the demos.

load helpers

@test "gpu: a kernel that spins for a known time is measured within 2% or 1 µs" {
    need_nvcc
    known_job "cases: spin" "env: {SPIN_NS: 2000000}" "measure: {rounds: 3}"
    submit 0
    tabulate "A spin of 2,000,000 ns: kernel, event, completed" "within 2%" \
        "$(found '.cases[0].metrics | [.kernel_ns, .event_ns, .completed_ns] | map(.value | round) | join(", ")')"
    json '.cases[0].metrics | all(.kernel_ns, .event_ns, .completed_ns; (.value / 2000000 - 1 | fabs) <= 0.02)'
    json '.cases[0].metrics.host_ns.value < 200000'
}

@test "gpu: identical kernels are not called changed, and 3% more work is found" {
    need_nvcc
    known_job "cases: spin" "measure: {rounds: {max: 24}, trace: false}" \
        "variants: {base: {env: {SPIN_NS: 500000}}, twin: {env: {SPIN_NS: 500000}}, more: {env: {SPIN_NS: 515000}}}"
    submit 0
    keep verdicts
    tabulate "Identical; 3% more" "not changed; slower" "$(found '[.cases[] | "\(.verdict) (\(.ratio))"] | join("; ")')"
    json '(.cases[0].verdict | . == "same" or . == "unsure") and .cases[1].verdict == "slower"'
}

@test "gpu: the demo's kernels agree with the CPU, and the report names CUB's wait" {
    need_nvcc
    submit 1 "$ROOT/jobs/demo/gpu.yaml" --rounds 6
    keep demo
    tabulate "Demo: CUB against plain" "18 pass parity" "$(found '.cases[0] | "\(.ratio): \(.changes | join(", "))"')"
    json '[.cases[] | .parity, .baseline_parity] == [range(36) | "passed"]'
    json 'all(.cases[].changes; index("+1 cudaStreamSynchronize") and index("+8 B device to host"))'
}

@test "gpu: the CuPy demo agrees with NumPy, and fusing saves kernels and temporaries" {
    need_python cupy
    submit 3 "$ROOT/jobs/demo/cupy.yaml" --set python="$PYTHON" --rounds 1
    tabulate "Demo: CuPy" "2 pass parity" "$(found '.cases[0].changes | join(", ")')"
    json 'all(.cases[]; .parity == "passed" and (.metrics | .kernel_launches.value == 1 and .pool_allocs.baseline > 1))'
}
