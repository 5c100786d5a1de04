#!/usr/bin/env bats
# Harness workloads on the scripted NVIDIA libraries.
# shellcheck disable=SC2016 # the jobs' shells expand these

load fakes
load harness

@test "fakes: a harness is traced by injection in a run of its own, whole or inside a range" {
    cuda_cc "$ROOT/tests/gpu/program.c" -o program
    harness_job "device: gpu" "measure: {rounds: 2}" <<'END'
[ "${MATRIX_TRACING:+set}" = "${CUDA_INJECTION64_PATH:+set}" ]
"$here/program"
[ $N = 0 ] || "$here/program"
entry a 5
entry b 5
END
    submit 0
    json 'all(.cases[]; .metrics.kernel_launches == {baseline: 5, value: 10} and .rounds == 2 and (.notes[0] | contains("a whole run")))'
    [ "$(runs .)" = 6 ]
    run -0 matrixctl timeline 1
    json '[.traceEvents[] | select(.name == "process_name").args.name] == ["harness, baseline", "harness, candidate"]'

    sed -i 's/^measure:.*/measure: {rounds: 2, trace_range: solve}\ngate: {max_increase: {sync_calls: 0}}/' job.yaml
    submit 1
    json '.cases[0].metrics | .kernel_launches == {baseline: 3, value: 6} and .sync_calls == {baseline: 1, value: 2}'
}

# bats test_tags=sanitize
@test "fakes: a harness that fails under the tracer keeps its times" {
    harness_job "device: gpu" "measure: {rounds: 2}" <<<'[ -z "${MATRIX_TRACING:-}" ]; entry a 5'
    submit 3
    json '.cases[0] | .ratio == 1 and (.metrics.kernel_launches.why | startswith("the pass failed: the harness exited with status 1"))'
}

@test "fakes: a program of the job's own that NVML still lists after its end is not foreign" {
    touch host/0/linger
    program_job "" "measure: {rounds: 2, trace: false}" "timeout: 1m"
    submit 0
    json '.repeated_rounds.foreign_process == 0'
    harness_job "device: gpu" "measure: {rounds: 2, trace: false}" "timeout: 1m" <<<'"$here/program"; entry a 5'
    submit 0
    json '.repeated_rounds.foreign_process == 0'
}

# bats test_tags=sanitize
@test "fakes: a harness's run is done again if the GPU was disturbed, even if that ended first" {
    # Through a pipe, the harness knows that the throttling was seen, and it is over before the run is.
    harness_job "device: gpu" "measure: {rounds: 2, trace: false}" <<'END'
if [ $N$round = 11 ]; then
    mkfifo "$here/host/0/throttle"
    { rm "$here/host/0/throttle" && echo 0x20; } >"$here/host/0/throttle"
    entry a 900
elif [ $N$round = 12 ]; then
    echo 4242 >"$here/host/0/foreign"
    exit 1
else
    entry a 5
fi
END
    start_daemon
    matrixctl submit job.yaml
    eventually sh -c 'matrixctl logs 1 | grep "waiting for the GPU"'
    rm host/0/foreign
    run -0 --separate-stderr matrixctl wait 1 --format json
    json '.repeated_rounds == {foreign_process: 1, throttling: 1} and .cases[0].ratio == 1'
    [ "$(runs baseline) $(runs candidate)" = "2 4" ]
}

@test "fakes: an nvbench program's traces are of one case each, launched once" {
    cuda_cc "$ROOT/tests/gpu/program.c" -o program
    cp "$ROOT/tests/fakes/python/fake_nvbench.py" .
    cat >bench.py <<'END'
from fake_nvbench import *
def launch(values, settings):
    for _ in range(values["N"] if settings["once"] and "MATRIX_TRACING" in os.environ else 0):
        os.system(os.path.dirname(__file__) + "/program")
    return 1e-6
run(benchmark("launch", launch, axis("N", "int64", [1, 2])))
END
    printf '%s\n' "name: traces" "device: gpu" "variants: {baseline: {}, candidate: {}}" "${QUICK[@]}" \
        "workload: {nvbench: python3 -S $PWD/bench.py}" >job.yaml
    submit 0
    json '[.cases[] | [.metrics.kernel_launches.value, .notes]] == [[5, []], [10, []]]'
    run -0 matrixctl timeline 1
    json 'any(.traceEvents[]; .name == "process_name" and .args.name == "launch[N=2], candidate")'
}
