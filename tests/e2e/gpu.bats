#!/usr/bin/env bats
# Timing, parity and tracing through the scripted driver and CUPTI.

load fakes

@test "fakes: known launches, copies, waits and allocations give exactly those counts" {
    known_job "${QUICK[@]}"
    submit 1
    check_native_counts
    json 'row("allocations").metrics.blocking_frees.value == 3'
    json 'row("launches").metrics | .kernel_ns.value == 60000 and .event_ns.value >= 60000
        and .completed_ns.value >= .event_ns.value - 20000 and .completed_ns.value > .host_ns.value'
    json 'row("launches").metrics.pool_allocs | .value == null and (.why | test("neither CuPy"))'
    json '.variants[0].environment | .gpu.driver == "580.65.06" and .gpu_after.temperature_c == 40
        and (.cupti | test("libcupti")) and .cuda_runtime != null'
}

# bats test_tags=thorough
@test "fakes: counts are the same when driver calls nest, or CUPTI keeps its own clock or two" {
    for trouble in nest calendar two_clocks; do
        known_job "${QUICK[@]}" "env: {CUDA_FAKE_CUPTI: $trouble}"
        submit 1
        check_native_counts
        program_job "" "measure: {rounds: 1, trace_range: solve}" "env: {CUDA_FAKE_CUPTI: $trouble}"
        submit 0
        check_program_range
    done
}

@test "fakes: kernels that the driver launches outside any public call are counted" {
    known_job "cases: launches" "${QUICK[@]}" "env: {CUDA_FAKE_CUPTI: internal}"
    sed -i "s|^device: gpu|device: auto|" job.yaml
    submit 0
    counts launches kernel_launches=3
}

@test "fakes: of two CUPTIs, the one that the driver can serve is used" {
    mkdir older && cp "$BUILD_DIR/tests/fakes/libcupti.so.13" older/libcupti.so.12
    export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$PWD/older
    known_job "cases: launches" "${QUICK[@]}"
    for version in 12080:12 13000:13; do
        echo "${version%:*}" >host/0/cuda
        submit 0
        json ".variants[0].environment.cupti | endswith(\"libcupti.so.${version#*:}\")"
    done
}

@test "fakes: a partial trace is null with the reason, and leaves the gate incomplete" {
    for trouble in "drop:dropped 3 records" "unfinished:had not finished" "taken:another profiler" \
        "silent:no record of some kernels" "deaf:not on the clock"; do
        known_job "cases: launches" "${QUICK[@]}" "env: {CUDA_FAKE_CUPTI: ${trouble%:*}}"
        submit 3
        json ".gate == \"incomplete\" and (.cases[0].metrics | .completed_ns.value > 0 and .kernel_launches.value == null
            and .sync_calls.value == null and (.sync_calls.why | contains(\"${trouble#*:}\")))"
    done
    program_job "" "measure: {rounds: 1, trace_range: solve}" "env: {CUDA_FAKE_CUPTI: deaf}"
    submit 3
    json '.cases[0].metrics.kernel_launches | .value == null and (.why | test("not on the clock"))'
    program_job abruptly "${QUICK[@]}"
    submit 3
    json '.cases[0].metrics.kernel_launches | .value == null and (.why | test("has no end"))'
}

@test "fakes: an unmodified program is traced whole, or inside an NVTX range" {
    program_job "" "${QUICK[@]}"
    submit 0
    check_whole_program
    json '.cases[0].metrics.event_ns | .value == null and .why == "a command has no stream to time"'
    json '.cases[0].metrics.device_ns | .value == null and (.why | test("see kernel_ns"))'
    program_job "; $PWD/program" "measure: {rounds: 1, trace_range: load}"
    submit 0
    counts command kernel_launches=2 device_allocs=2
    program_job "" "measure: {rounds: 1, trace_range: absent}"
    submit 3
    json '.cases[0].metrics.kernel_launches.why == "the command has no NVTX range named \"absent\""'
    program_job "" "${QUICK[@]}" && sed -i 's/command: .*/command: "true"}/' job.yaml
    submit 3
    json '.cases[0].metrics.kernel_launches.why | test("never started CUDA")'
}

@test "fakes: CuPy and PyTorch work on the job's stream, and their pools are counted apart from the driver" {
    for library in cupy torch; do
        pool_job $library python3
        submit 0
        check_pool_counts
        json '.cases[0].metrics | .event_ns.value >= 40000 and .heap_allocs.value > 0'
    done
}

# bats test_tags=sanitize
@test "fakes: the report says what else changed, and max_increase gates on it" {
    gpu_job "${QUICK[@]:0:1}" "gate: {unsure: pass, max_increase: {sync_calls: 0, kernel_launches: 0}}" <<'END'
MX_BENCH(check)
{
    char status[16], *flag = mx_device_buffer(mx, "flag", MX_UINT8, 16, MX_IN);
    while (mx_next(mx)) {
        for (int i = 0; i < 3 - CANDIDATE; i++)
            spin(mx_stream(mx), CANDIDATE ? 30000 : 20000);
        if (CANDIDATE) {
            cudaMemcpyAsync(status, flag, 16, cudaMemcpyDeviceToHost, mx_stream(mx));
            cudaStreamSynchronize(mx_stream(mx));
        }
    }
}
END
    submit 1 job.yaml --artifacts saved
    json '.reasons == ["1 case raised a counter past gate.max_increase"]'
    json '.cases[0].metrics.sync_calls == {baseline: 0, value: 1}'
    run -1 matrixctl report 1
    contains "$output" "+1 cudaStreamSynchronize, +16 B device to host, blocking copies 0 → 1, kernels 3 → 2"
    contains "$output" "sync_calls rose by 1 a call, and gate.max_increase allows 0"

    run -0 matrixctl timeline 1 --case check
    json ". == $(cat saved/timeline.json)"
    json '[.traceEvents[] | select(.name == "process_name").args.name] == ["check, baseline", "check, candidate"]'
    json '[.traceEvents[] | select(.cat == "kernel") | .dur] == [20, 20, 20, 30, 30]'
    json '.traceEvents | any(.name == "copy d2h" and .args.bytes == 16)'
    run -2 matrixctl timeline 1 --case other
}

@test "fakes: device buffers are compared whole with a CPU reference, and guarded by canaries" {
    gpu_job "${QUICK[@]}" "parity: {reference: cpu}" "axes: {flaw: [none, tail, overrun, once]}" <<'END'
#include <string.h>
static struct { int *out, count, calls; } work;
static void kernel(void *unused)
{
    for (int i = 0; i < work.count; i++)
        ((int *)fake_memory(work.out))[i] = i;
}
MX_BENCH(fill)
{
    const char *flaw = CANDIDATE ? mx_axis_str(mx, "flaw") : "";
    work.out = mx_device_buffer(mx, "out", MX_INT32, 8, MX_OUT);
    work.count = strcmp(flaw, "tail") == 0 ? 7 : strcmp(flaw, "overrun") == 0 ? 9 : 6;
    for (work.calls = 0; mx_next(mx); work.calls++) {
        if (!mx_stream(mx))
            kernel(NULL);
        else if (strcmp(flaw, "once") != 0 || work.calls == 0)
            fake_launch("fill", 5000, mx_stream(mx), kernel, NULL);
    }
}
END
    sed -i 's/^variants: {/&cpu: {device: cpu, env: {CANDIDATE: 0}}, /; s/^parity/baseline: baseline\n&/' job.yaml
    submit 1
    json '[.cases[] | .parity, .baseline_parity] == ["passed", "passed", "failed", "passed", "error", "passed", "failed", "passed"]'
    json '.cases[1].detail | test("out\"\\[6\\]: cpu .*never written.*, candidate 6")'
    json '.cases[2].detail | test("a write to element 8 of buffer \"out\"")'
    json '.cases[3].detail | test("after repeated calls")'
    json '[.variants[].device] | .[0] != "Scripted GPU" and .[1:] == ["Scripted GPU", "Scripted GPU"]'
}

@test "fakes: a sticky error costs a Python workload one case, even where an exception is expected" {
    python_job "device: gpu" "env: {PYTHONPATH: $FAKE_MODULES}" "${QUICK[@]}" <<'END'
import fake_runtime

def bench_fault(case):
    case.measure(lambda: fake_runtime.fault(case.stream.ptr), raises=Exception)

def bench_after(case):
    case.measure(lambda: fake_runtime.launch(case.stream.ptr) or 1)
END
    submit 3
    json '(row("fault") | .parity == "error" and (.detail | test("ILLEGAL_ADDRESS"))) and row("after").rounds == 1'
}

@test "fakes: flushing L2 happens on request, is not counted, and starts a series of its own" {
    known_job "cases: launches" "measure: {rounds: 1}"
    submit 0
    [ ! -e host/0/flushes ]
    known_job "cases: launches" "measure: {rounds: 1, flush_l2: true}"
    submit 0
    counts launches kernel_launches=3
    [ "$(wc -c <host/0/flushes)" -gt 10 ]
    run -0 matrixctl results --metric completed_ns --format json
    json 'map(.series) | length == 2 and .[0] != .[1]'
}

@test "fakes: a variant that picks another GPU is refused" {
    mkdir host/1
    known_job "env: {CUDA_VISIBLE_DEVICES: 1}" && sed -i 's/device: gpu/device: 0/' job.yaml
    submit 3
    json '.error.message | test("do not set CUDA_VISIBLE_DEVICES")'
}

@test "fakes: a variant or a job on the CPU sees no GPU, in its check or its workload" {
    python_job "device: gpu" "${QUICK[@]}" "parity: {reference: cpu}" "baseline: baseline" \
        "check: echo \"\$MATRIX_VARIANT [\${CUDA_VISIBLE_DEVICES-unset}]\" >>$PWD/seen" <<END
def bench_look(case):
    if case.verifying:
        print(case.variant, f"[{os.environ.get('CUDA_VISIBLE_DEVICES', 'unset')}]", file=open("$PWD/seen", "a"), flush=True)
    case.measure(lambda: 1)
END
    sed -i 's/^variants: {/&cpu: {device: cpu}, /' job.yaml
    submit 0
    [ "$(sort seen | uniq -c | xargs)" = "2 baseline [$(uuid 0)] 2 candidate [$(uuid 0)] 2 cpu []" ]
    rm seen && sed -i 's/^device: gpu/device: cpu/' job.yaml
    submit 0
    [ "$(sort seen | uniq -c | xargs)" = "2 baseline [] 2 candidate [] 2 cpu []" ]
}

@test "fakes: the driver starts after a Python workload's imports, so it sees the variables that they set" {
    python_job "device: gpu" "measure: {rounds: 1, trace: false}" "gate: {unsure: pass}" <<END
HAD_CONTEXT = os.path.exists(f"$PWD/host/0/processes/{os.getpid()}")

def bench_order(case):
    case.measure(lambda: [HAD_CONTEXT, os.path.exists(f"$PWD/host/0/processes/{os.getpid()}")], expected=[False, True])
END
    submit 0
    json '.cases[0].parity == "passed"'
}

@test "fakes: an asv benchmark is timed on the device, without its set-up" {
    mkdir benchmarks
    cat >benchmarks/kernels.py <<'END'
import fake_runtime

class Kernels:
    def setup(self): fake_runtime.launch(0)
    def time_launch(self): fake_runtime.launch(0)
    def track_one(self): return 1
END
    printf '%s\n' "name: asv" "variants: {baseline: {}, candidate: {}}" "workload: {asv: benchmarks}" "device: gpu" \
        "env: {PYTHONPATH: $FAKE_MODULES}" "${QUICK[@]}" >job.yaml
    submit 0
    json 'row("kernels.Kernels.time_launch").metrics | .device_ns.value > 0 and .kernel_launches.value == 1'
    json 'row("kernels.Kernels.track_one").metrics.tracked.value == 1'
}
