#!/usr/bin/env bats
# What a verdict on a GPU is about, and how variants share the card, on the scripted libraries.

load fakes

# Usage: kernel_job BASELINE_NS CANDIDATE_NS [SPEC_LINE...]
# Each call spends a millisecond on the host, and then launches one kernel.
kernel_job() {
    gpu_job "${@:3}" <<END
#include <unistd.h>
MX_BENCH(kernel)
{
    while (mx_next(mx)) {
        usleep(1000);
        spin(mx_stream(mx), CANDIDATE ? $2 : $1);
    }
}
END
}

@test "fakes: device_ns has its own interval, and shows a regression that launching hides" {
    kernel_job 5000 6000 "measure: {rounds: 6}" "gate: {unsure: pass, max_regression: 100}"
    submit 0 job.yaml --samples
    json '.cases[0].metrics.device_ns | [.baseline, .value, .verdict] == [5000, 6000, "slower"]
        and (.ratio - 1.2 | fabs) < 1e-6 and 1.19 < .low and .low <= .high and .high < 1.21'
    json '.cases[0].samples.value | length == 6 and all(.[]; (.device_ns | unique) == [6000] and (.completed_ns | min) > 1e6)'
    run -0 matrixctl report 1
    contains "$output" "launching and waiting take up to 100% of the time; device_ns 5.00 µs → 6.00 µs, 1.20× [1.20, 1.20] slower"
    run -0 matrixctl results --metric device_ns --format json
    json 'map(.value) | sort == [5000, 6000]'
}

# bats test_tags=thorough
@test "fakes: device_ns decides when the spec names it, also where the variants alternate" {
    kernel_job 5000 6000 "measure: {rounds: 6, metric: device_ns}"
    for mode in 0 3; do
        echo $mode >host/0/mode
        submit 1
        json '.reasons == ["1 case slowed past the limit of 1.1×"]'
        json '.cases[0] | .verdict == "slower" and (.ratio - 1.2 | fabs) < 1e-6 and .metrics.device_ns.ratio == .ratio'
    done
    rm host/0/mode
    kernel_job 5000 5000 "measure: {metric: device_ns}"
    submit 0
    json '.cases[0] | .verdict == "same" and .rounds == 12'
}

@test "fakes: device_ns leaves out gaps, and a long kernel gets no note about launching" {
    gpu_job "measure: {rounds: 1, budget: 2s}" "gate: {unsure: pass}" <<'END'
#include <unistd.h>
MX_BENCH(gaps)
{
    while (mx_next(mx))
        for (int i = 0; i < 2; i++) {
            spin(mx_stream(mx), 7000);
            usleep(500);
        }
}
MX_BENCH(long)
{
    while (mx_next(mx))
        spin(mx_stream(mx), 150000000);
}
END
    submit 0
    json 'row("gaps").metrics | .device_ns.value == 14000 and .event_ns.value > 1e6'
    json 'row("long").metrics.device_ns.value == 150e6'
    # A busy host can itself add a fifth to the wait.
    json 'row("long") | any(.notes[]; test("launching")) == (.metrics.completed_ns | 0.8 * fmax(.baseline; .value) > 150e6)'
}

@test "fakes: a candidate that leaves the GPU is not called faster on it" {
    gpu_job "measure: {metric: device_ns}" <<'END'
MX_BENCH(fallback)
{
    while (mx_next(mx))
        if (!CANDIDATE)
            spin(mx_stream(mx), 5000);
}
END
    submit 3
    json '.gate == "incomplete" and .reasons == ["1 case ran, but gave no value to compare"]'
    json '.cases[0] | .verdict == null and .detail == "candidate has no device_ns: the call does no work on the GPU"
        and .metrics.device_ns.value == null and .metrics.device_ns.baseline == 5000'
}

@test "fakes: a CUPTI that cannot join a running process costs device_ns alone" {
    kernel_job 5000 5000 "${QUICK[@]}" "env: {CUDA_FAKE_CUPTI: early}"
    submit 0
    json '.cases[0].metrics | .kernel_ns.value == 5000 and .device_ns.value == null and (.device_ns.why | test("cannot subscribe"))'
    sed -i 's/rounds: 1/metric: device_ns/' job.yaml
    submit 3
}

@test "fakes: event_ns is null for work on another stream, and cannot then pass a job" {
    gpu_job "measure: {metric: event_ns, rounds: 2}" "gate: {unsure: pass, max_regression: 100}" <<'END'
MX_BENCH(elsewhere)
{
    while (mx_next(mx))
        spin(cudaStreamPerThread, CANDIDATE ? 400000 : 100000);
}
MX_BENCH(here)
{
    while (mx_next(mx))
        spin(mx_stream(mx), 100000);
}
END
    submit 3
    json '.gate == "incomplete" and (.cases[0] | .verdict == null and (.detail | test("no event_ns: .*another stream")))'
    json '.cases[0].metrics | .event_ns.value == null and .event_ns.baseline == null and .device_ns.value == 400000'
    run -0 matrixctl results --metric event_ns --format json
    json 'all(.[]; .case == "here")'
    submit 3
    run -3 --separate-stderr matrixctl compare 1 2 --format json
    json 'row("elsewhere").gate == "incomplete"'
}

@test "fakes: measure.stream gives calls the default stream, in a series of its own" {
    python_job "device: gpu" "env: {PYTHONPATH: $FAKE_MODULES}" "gate: {unsure: pass}" "measure: {rounds: 1}" <<'END'
import cupy, fake_runtime

def bench_stream(case):
    case.note(f"stream {case.stream.ptr}, current {cupy.cuda.get_current_stream().ptr}")
    case.measure(lambda: fake_runtime.launch(case.stream.ptr) or 1)
END
    submit 0
    json '.cases[0].notes[0] == "stream 13, current 13"'
    sed -i 's/rounds: 1/&, stream: default/' job.yaml
    submit 0
    json '.cases[0] | .notes[0] == "stream 1, current 0" and .metrics.event_ns.value >= 20000'
    json '.variants[0].method | endswith("+default_stream")'
}

@test "fakes: variants load, set up and warm up one at a time, so an autotuner has the GPU to itself" {
    python_job "device: gpu" "measure: {rounds: 2}" "gate: {unsure: pass}" <<END
import functools, time

def alone():
    print("(", end="", file=open("$PWD/turns", "a"), flush=True)
    time.sleep(0.1)
    print(")", end="", file=open("$PWD/turns", "a"), flush=True)
    return 1

alone()

def bench_tuned(case):
    alone()
    case.measure(functools.lru_cache(alone))
END
    submit 0
    [ "$(wc -c <turns)" -gt 40 ]
    prints_nothing sed 's/()//g' turns
}

# bats test_tags=sanitize
@test "fakes: variants that cannot share the GPU alternate whole, and the report says so" {
    gpu_job "measure: {rounds: 2, metric: event_ns}" "gate: {unsure: pass}" <<'END'
MX_BENCH(large)
{
    mx_device_buffer(mx, "data", MX_UINT8, 12000000, MX_IN);
    while (mx_next(mx))
        spin(mx_stream(mx), CANDIDATE ? 200000 : 2000000);
}
END
    for limit in mode:3:exclusive memory:20000000:memory; do
        IFS=: read -r file value cause <<<"$limit"
        echo "$value" >"host/0/$file"
        submit 0
        json "(.notes[0] | test(\"$cause.*alternate whole\")) and (.cases[0] | .parity == \"unchecked\" and .rounds == 2 and 0 < .ratio and .ratio < 1)"
        rm "host/0/$file"
    done
}

@test "fakes: code that aborts or skips for want of room beside the other variant is tried alone, and not blamed" {
    echo 20000000 >host/0/memory
    for reaction in 'abort()' 'return mx_skip(mx, "no room")'; do
        gpu_job "measure: {rounds: 2}" "gate: {unsure: pass, max_regression: 100}" <<END
#include <stdlib.h>
MX_BENCH(large)
{
    void *data;
    if (cudaMalloc(&data, 12000000) != cudaSuccess)
        $reaction;
    while (mx_next(mx))
        spin(mx_stream(mx), 20000);
    cudaFree(data);
}
END
        submit 0
        json '(.notes[0] | test("memory.*alternate whole")) and (.cases[0] | .rounds == 2 and .metrics.device_ns.value == 20000)'
        touch host/0/container
    done
}

@test "fakes: so is code that finds no room as it loads, or as its outputs are read" {
    echo 20000000 >host/0/memory
    for when in "outputs(); outputs = 1" "pass"; do
        python_job "device: gpu" "env: {PYTHONPATH: $FAKE_MODULES}" "measure: {rounds: 1, trace: false}" "gate: {unsure: pass}" <<END
import fake_runtime, functools

@functools.lru_cache
def outputs():
    return fake_runtime.Pool().take(12000000)[1]

$when

def bench_large(case):
    case.measure(lambda: 1, outputs=outputs)
END
        submit 0
        json '(.notes[0] | test("memory.*alternate whole")) and (.cases[0] | .parity == "passed" and .rounds == 1)'
    done
}

@test "fakes: a case that cannot be set up twice in one process still gets device_ns, and survives a repeat" {
    echo "0x40 2" >host/0/throttle
    gpu_job "measure: {rounds: 2, metric: device_ns}" "gate: {unsure: pass}" <<'END'
#include <stdlib.h>
MX_BENCH(once)
{
    static int set_ups;
    if (set_ups++)
        abort();
    while (mx_next(mx))
        spin(mx_stream(mx), 20000);
}
END
    submit 0
    json '(.notes[0] | test("once cannot be set up twice")) and .repeated_rounds.throttling == 1'
    json '.cases[0] | .rounds == 2 and .ratio == 1 and .metrics.device_ns.value == 20000'
}

# bats test_tags=sanitize
@test "fakes: code that fails once, as it loads or in a traced round, does not pass" {
    python_job "device: gpu" "env: {PYTHONPATH: $FAKE_MODULES}" "${QUICK[@]}" <<END
import fake_runtime
set_ups = 0

def first_time(name):
    return not os.path.exists("$PWD/" + name) and open("$PWD/" + name, "w")

if CANDIDATE and not any(map(first_time, ["listed", "verified"])) and first_time("crashed"):
    os.abort()

def bench_rare(case):
    global set_ups
    set_ups += 1
    launch = fake_runtime.fault if CANDIDATE and set_ups == 2 and first_time("faulted") else fake_runtime.launch
    case.measure(lambda: launch(case.stream.ptr) or 1)
END
    submit 3
    json '.error.message | test("\"candidate\" does not load.*SIGABRT")'
    submit 3
    json '.gate == "incomplete" and (.cases[0].detail | test("failed once in a traced round.*ILLEGAL_ADDRESS"))'
}

@test "fakes: code that fails whenever its rounds are traced does not pass, unless the self-check blames tracing" {
    python_job "device: gpu" "env: {PYTHONPATH: $FAKE_MODULES}" "${QUICK[@]}" <<END
import fake_runtime
set_ups = 0

def bench_fragile(case):
    global set_ups
    set_ups += 1
    def call():
        # In the traced bout, and again in the fresh process that tries it.
        if CANDIDATE and (set_ups == 2 or os.path.getsize("$PWD/aborts") % 2):
            print(file=open("$PWD/aborts", "a"), flush=True)
            os.abort()
        return fake_runtime.launch(case.stream.ptr) or 1
    case.measure(call)
END
    touch aborts
    submit 3
    json '.gate == "incomplete" and (.cases[0].detail | test("the traced calls failed.*SIGABRT"))'
    sed -i 's/^env: {/&CUDA_FAKE_CUPTI: stretch, MATRIX_SELF_CHECK: always, /' job.yaml
    submit 0
    json '.cases[0] | .ratio > 0 and .metrics.device_ns.value == null'
    [ "$(wc -l <aborts)" = 4 ]
}

@test "fakes: code that crashes while timed is blamed, whether it does so every time or once" {
    for when in 'True' 'not os.path.exists(crashed)'; do
        rm -f crashed
        python_job "device: gpu" "measure: {rounds: 2, trace: false}" <<END
crashed = "$PWD/crashed"

def bench_crash(case):
    if CANDIDATE and not case.verifying and $when:
        open(crashed, "w")
        os.abort()
    case.measure(lambda: 1)
END
        submit 1
        json '(.cases[0] | .parity == "error" and (.detail | test("while being timed, crash.*SIGABRT"))) and .notes == null'
    done
}

@test "fakes: a power cap repeats nothing, and is recorded for each side with the clocks" {
    echo 0x4 >host/0/throttle && touch host/0/capped
    kernel_job 5000 5000 "${QUICK[@]}"
    submit 0
    json '.repeated_rounds.throttling == 0 and .differences == []'
    json 'all(.variants[].environment.gpu_work; .power_capped > 0.1 and .sm_clock_mhz == 1410 and .power_w == 71)'
    json '.notes[0] | test("at its power cap: baseline for [0-9]+% of its time \\(1410 MHz\\), candidate .*measure.block")'
    rm host/0/capped
    submit 0
    json '.notes == null and all(.variants[].environment.gpu_work; .power_capped == 0)'
}

@test "fakes: measure.block makes turns long, in a series of its own" {
    gpu_job "measure: {rounds: 1, block: 300ms}" "gate: {unsure: pass}" <<'END'
MX_BENCH(kernel)
{
    while (mx_next(mx))
        spin(mx_stream(mx), 1000000);
}
END
    submit 0 job.yaml --samples
    json '.cases[0].samples.value[0] | .calls > 30 and .calls <= 300'
    json '.variants[0].method | endswith("+block")'
}

@test "fakes: heat repeats a round only so often, and says so each time" {
    echo 0x40 >host/0/throttle
    kernel_job 5000 5000 "measure: {rounds: 1, trace: false}" "gate: {unsure: pass}"
    submit 0
    json '.repeated_rounds == {foreign_process: 0, throttling: 3} and (.notes | any(test("kept being throttled by heat")))'
    [ "$(matrixctl logs 1 | grep -c "doing a round again, because the GPU was throttled by heat")" = 3 ]
    kernel_job 5000 5000 "measure: {rounds: 1, trace: false}"
    submit 3
    json '.reasons | any(. == "1 round had to be kept though the GPU was throttled")'
}
