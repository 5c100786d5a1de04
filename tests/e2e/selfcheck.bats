#!/usr/bin/env bats
# The known-answer test that a GPU takes before its first job, on scripted libraries that misbehave.

load fakes

# Usage: checks JOB
# Prints how many self-checks the job ran.
checks() {
    matrixctl logs "$1" | grep -c "checking the GPU against known answers" || true
}

# Usage: troubled_job TROUBLE [SPEC_LINE...]
# The candidate adds a launch, a copy and a wait.
troubled_job() {
    gpu_job "env: {CUDA_FAKE_CUPTI: $1}" "${@:2}" <<'END'
MX_BENCH(step)
{
    char status[16], *flag = mx_device_buffer(mx, "flag", MX_UINT8, 16, MX_IN);
    while (mx_next(mx)) {
        spin(mx_stream(mx), 20000);
        if (CANDIDATE) {
            spin(mx_stream(mx), 20000);
            cudaMemcpyAsync(status, flag, 16, cudaMemcpyDeviceToHost, mx_stream(mx));
            cudaStreamSynchronize(mx_stream(mx));
        }
    }
}
END
}

@test "fakes: the first job on each model, driver and CUPTI checks it, and every job stores the outcome" {
    known_job "cases: launches" "${QUICK[@]}"
    for job in 1 2; do
        submit 0
        json '.variants[0].environment | .self_check.cupti == .cupti and .self_check.passed and .self_check.failures == {}'
    done
    echo "Another GPU" >host/0/model
    submit 0
    echo 590.1 >host/0/driver
    submit 0
    cp "$BUILD_DIR/tests/fakes/libcupti.so.13" own-cupti.so
    echo "env: {MATRIX_CUPTI: $PWD/own-cupti.so}" >>job.yaml
    submit 0
    submit 0
    [ "$(for job in 1 2 3 4 5 6; do checks $job; done | xargs)" = "1 0 1 1 1 0" ]
}

@test "fakes: a CUPTI that the workload brings is checked too" {
    mkdir -p packages/nvidia/cu13/lib && cp "$BUILD_DIR/tests/fakes/libcupti.so.13" packages/nvidia/cu13/lib
    python_job "device: gpu" "env: {PYTHONPATH: '$FAKE_MODULES:$PWD/packages'}" "${QUICK[@]}" <<'END'
import fake_runtime

def bench_launch(case):
    case.measure(lambda: fake_runtime.launch(case.stream.ptr) or 1)
END
    submit 0
    json 'all(.variants[].environment; .self_check.passed and (.self_check.cupti | test("packages/nvidia")) and .cupti == .self_check.cupti)'
    [ "$(checks 1)" = 2 ]
}

@test "fakes: with two clocks, an added wait is still seen, or the counters are null" {
    troubled_job two_clocks "measure: {rounds: 1}" "gate: {unsure: pass, max_increase: {sync_calls: 0}}"
    submit 1
    json '.cases[0].metrics.sync_calls == {baseline: 0, value: 1} and .variants[0].environment.self_check.passed'
    stop_daemon
    rm -r "$STATE"
    sed -i s/two_clocks/deaf/ job.yaml
    submit 3
    json '.gate == "incomplete" and .cases[0].metrics.sync_calls.value == null and .cases[0].metrics.device_ns.value == null'
    json '.variants[0].environment.self_check | (.passed | not) and (.failures.sync_calls | test("not on the clock"))'
}

@test "fakes: records that are lost in silence give null with the reason, and never a zero that passes" {
    troubled_job no_copies "measure: {rounds: 1}" "gate: {unsure: pass, max_increase: {d2h_bytes: 0}}"
    submit 3
    json '.gate == "incomplete" and (.cases[0].metrics | .d2h_bytes.value == null and .d2h_bytes.baseline == null
        and .d2h_bytes.why == "the GPU'\''s self-check found 0 where the answer is 16 B" and .device_ns.value == null
        and .kernel_launches == {baseline: 1, value: 2})'
    # A failure is not remembered.
    sed -i s/no_copies/none/ job.yaml
    submit 1
    json '.cases[0].metrics.d2h_bytes == {baseline: 0, value: 16}'
}

@test "fakes: doubled records cost the kernels' counters, and no others" {
    troubled_job double "${QUICK[@]}"
    submit 3
    json '.variants[0].environment.self_check.failures | keys == ["kernel_launches", "kernel_ns"]'
    contains "$(matrixctl report 1)" "did not pass its self-check, so these are null: kernel_ns, kernel_launches."
    json '.cases[0] | .trace == null and (.metrics | .kernel_launches.value == null and .kernel_ns.value == null
        and (.kernel_launches.why | test("found 6 where the answer is 3")) and .sync_calls.value == 1 and .device_ns.value == 41000)'
}

@test "fakes: a time that fails its check cannot decide a job" {
    troubled_job stretch "measure: {metric: device_ns}"
    submit 3
    json '.cases[0] | .verdict == null and .rounds == 1 and .metrics.device_ns.value == null
        and (.detail | test("no device_ns: .*found 5.50 ms where the answer is 5.00 ms"))'
    touch host/0/fast_events
    troubled_job none "measure: {metric: event_ns}"
    submit 3
    json '.cases[0] | .verdict == null and .metrics.event_ns.value == null and .metrics.completed_ns.value > 0'
}

@test "fakes: a driver that cannot compile the kernel leaves the host's times, and says why" {
    touch host/0/no_compiler
    known_job "cases: launches" "${QUICK[@]}"
    submit 3
    json '.error == null and (.cases[0].metrics | .completed_ns.value > 0 and all(.event_ns, .device_ns, .kernel_launches;
        .value == null and (.why | test("could not test it: CUDA_ERROR_JIT_COMPILER_NOT_FOUND .* while compiling a kernel"))))'
}

@test "fakes: a harness's counters answer to the self-check too" {
    cuda_cc "$ROOT/tests/gpu/program.c" -o program
    load harness
    harness_job "device: gpu" "measure: {rounds: 1}" "env: {CUDA_FAKE_CUPTI: double}" <<<"$PWD/program; entry a 5"
    submit 3
    json '.cases[0].metrics | .kernel_launches.value == null and .sync_calls.value == 2'
}

@test "fakes: doctor checks again each time, with PTX that NVIDIA's assembler accepts" {
    start_daemon
    run -0 matrixctl doctor
    contains "$output" "known work gives the known times and counts"
    sed '/^}/q' host/0/modules >spin.ptx
    for arch in 75 80 90 100; do
        "$(toolkit)/bin/ptxas" --warning-as-error --gpu-name sm_$arch spin.ptx --output-file spin.cubin
    done
    touch host/0/fast_events
    run -0 --separate-stderr matrixctl doctor --format json
    json '.findings | INDEX(.check)["self-check"] | (.ok | not) and .remedy == "on this host, these are null: event_ns"'
}
