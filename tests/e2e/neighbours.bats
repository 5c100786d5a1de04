#!/usr/bin/env bats
# Foreign processes on a job's GPU, on a scripted host.
# shellcheck disable=SC2154 # `run` sets $stderr

load fakes

# Usage: timed_job <SET_UP
# A job of two rounds, whose candidate runs those lines of Python before it is timed. `call` is what is timed.
timed_job() {
    { printf '%s\n' "import subprocess, sys" "here = '$PWD'" "def bench_work(case):" "    call = lambda: 1" \
        "    if CANDIDATE and not case.verifying:" && sed 's/^/        /' && echo "    case.measure(call)"; } |
        python_job "device: gpu" "measure: {rounds: 2, trace: false}" "gate: {unsure: pass, max_regression: 1e9}" \
            "env: {PYTHONPATH: $FAKE_MODULES}" "timeout: 2m"
}

# Usage: configure LINE...
configure() {
    stop_daemon
    mkdir -p "$XDG_CONFIG_HOME/matrixd"
    printf '%s\n' "$@" >"$XDG_CONFIG_HOME/matrixd/config.yaml"
}

# Usage: waits_for REASON
# Submits the job, requires it to wait for that reason, and lets it finish.
waits_for() {
    [ -n "${DAEMON:-}" ] || start_daemon
    local job
    job=$(matrixctl submit job.yaml --format json | jq .job)
    eventually waits_because "$job" "GPU 0 is not free: $1"
    run -0 matrixctl logs "$job"
    [[ $output != *"timing 1 case"* ]]
    rm host/0/foreign
    matrixctl wait "$job"
    contains "$(matrixctl logs "$job")" "timing 1 case"
}

@test "fakes: an idle process is recorded by its name alone, and the job goes on" {
    timed_job <<<pass
    echo "4242 python idle" >host/0/foreign
    for host in plain container blind; do
        touch host/0/$host
        submit 0
        json '.repeated_rounds.foreign_process == 0 and .cases[0].rounds == 2'
        json '.variants[0].environment.foreign_processes | map([.name, .working, .memory_bytes]) == [["python", false, 1073741824]]'
        json '.notes[0] | test("^The GPU was shared with python \\(pid [0-9]+\\), which was idle and held 1 GiB.$")'
        json "any(.notes[]; test(\"cannot say whether other processes stay idle\")) == (\"$host\" == \"blind\")"
        lacks "$output" private
    done
    contains "$(matrixctl devices)" "free, beside processes that jobs do not wait for"
    # Its memory may be why a case cannot run at all.
    echo "def bench_large(case): raise MemoryError" >bench.py
    submit 3
    json '.notes[0] | test("held 1 GiB")'
}

@test "fakes: a process that works is waited for by name, be it for computing, graphics or MPS" {
    timed_job <<<pass
    echo "4242 python" >host/0/foreign
    waits_for "python (pid 4242) is working on it"
    echo "4242 Xorg graphics" >host/0/foreign
    waits_for "Xorg (pid 4242) is working on it"
    echo "4242 solver mps" >host/0/foreign
    waits_for "solver (pid 4242) is on it, and the driver does not say whether it is idle"
    echo "4242 nvidia-cuda-mps-server idle" >host/0/foreign
    submit 0
    json '.notes == null'
}

@test "fakes: even an idle process is waited for in exclusive mode, and in a MIG instance, where none can tell" {
    timed_job <<<pass
    echo "4242 python idle" >host/0/foreign && echo 3 >host/0/mode
    waits_for "python (pid 4242) has it in exclusive mode"
    rm host/0/mode && touch host/0/mig && echo "4242 python idle" >host/0/foreign
    waits_for "python (pid 4242) is on it, and the driver does not say whether it is idle"
}

@test "fakes: the config lets jobs run on a GPU that is always shared" {
    timed_job <<<pass
    echo "4242 tritonserver" >host/0/foreign
    for setting in "foreign: note" "foreign_allow: [Xorg, 'triton*']"; do
        configure "$setting"
        submit 0
        json '.notes == ["The GPU was shared with tritonserver (pid 4242), which may have disturbed the times and held 1 GiB."]'
    done
    configure "foreign: ignore"
    submit 0
    json '.notes == null and .variants[0].environment.foreign_processes[0].working'
    configure "foreign_allow: [Xorg]"
    waits_for "tritonserver (pid 4242)"
    configure "foreign: never"
    run -2 --separate-stderr matrixd --state-dir other
    contains "$stderr" "config.yaml:1: foreign:"
}

@test "fakes: a round is done again if a process comes, or an idle one starts to work" {
    timed_job <<'END'
def call():
    if not os.path.exists(here + "/came"):
        os.system(f"touch {here}/came; echo 4242 python >{here}/new; mv {here}/new {here}/host/0/foreign")
    return 1
END
    start_daemon
    for job in 1 2; do
        rm -f came
        [ $job = 1 ] || echo "4242 python idle" >host/0/foreign
        matrixctl submit job.yaml
        eventually sh -c "matrixctl logs $job | grep 'waiting for the GPU: python (pid 4242) is working on it'"
        rm host/0/foreign
        run -0 --separate-stderr matrixctl wait $job --format json --samples
        json '.repeated_rounds == {foreign_process: 1, throttling: 0} and (.cases[0].samples.value | length) == 2'
        json '.notes[-1] == "Rounds were done again: 1 for a foreign process on the GPU, 0 for throttling."'
    done
}

@test "fakes: a workload's second CUDA process is its own, also where ids are the host's" {
    timed_job <<'END'
helper = "import fake_runtime, time; fake_runtime.launch(0); print(flush=True); time.sleep(100)"
subprocess.Popen([sys.executable, "-c", helper], stdout=subprocess.PIPE).stdout.readline()
END
    for host in plain container; do
        touch host/0/$host
        submit 0
        json '.repeated_rounds.foreign_process == 0 and .cases[0].rounds == 2 and .notes == null'
    done
}

# bats test_tags=sanitize
@test "fakes: where ids are the host's, a round is taken back if one of its processes proves to be foreign" {
    touch host/0/container
    timed_job <<'END'
import fake_runtime, time
first = not os.path.exists(here + "/came")
if first:
    os.system(f"touch {here}/came; echo 4242 trainer >{here}/new; mv {here}/new {here}/host/0/foreign")
call = lambda: time.sleep(0.2 * first) or fake_runtime.launch(case.stream.ptr) or 1
END
    sed -i 's/rounds: 2, trace: false/rounds: 1/' job.yaml
    start_daemon
    matrixctl submit job.yaml
    eventually sh -c "matrixctl logs 1 | grep 'waiting for the GPU: trainer'"
    rm host/0/foreign
    run -0 --separate-stderr matrixctl wait 1 --format json --samples
    json '.repeated_rounds.foreign_process == 1 and .cases[0].rounds == 1 and (.cases[0].samples.value | length) == 1'
    json '.cases[0] | all(.metrics.completed_ns.value, (.samples.value[0].completed_ns | min); . > 0 and . < 0.1e9)'
    rm came
    configure "foreign: note"
    sed -i 's/rounds: 1/&, trace: false/' job.yaml
    submit 0
    json '.repeated_rounds.foreign_process == 0 and (.notes[0] | test("shared with trainer.*may have disturbed"))'
}

# bats test_tags=thorough
@test "fakes: a round that is never undisturbed ends the job after a few repeats, naming the process" {
    # The foreign process comes whenever the candidate runs, and leaves whenever the job waits for it.
    timed_job <<<'os.system(f"echo 4242 cron >{here}/new; mv {here}/new {here}/host/0/foreign")'
    start_daemon
    local job=0
    for host in plain container; do
        rm -f host/0/foreign && touch host/0/$host
        job=$((job + 1))
        matrixctl submit job.yaml
        for wait in 1 2 3 4 5; do
            eventually sh -c "[ \$(matrixctl logs $job | grep -c 'waiting for the GPU') = $wait ]"
            rm host/0/foreign
        done
        run -3 --separate-stderr matrixctl wait $job --format json
        json '.error.message | test("again 5 times.*cron \\(pid [0-9]+\\).*foreign: note")'
        who=$(jq -r '.error.message | capture("(?<who>cron [(]pid [0-9]+[)])").who' <<<"$output")
        [ $host = container ] || [ "$who" = "cron (pid 4242)" ]
        [ "$(matrixctl logs $job | grep -c "doing a round again, because $who worked on the GPU")" = 5 ]
    done
}

# bats test_tags=thorough
@test "fakes: a process that the driver does not list is found by the load, and waited for" {
    timed_job <<<pass
    touch host/0/unlisted
    echo "4242 trainer" >host/0/foreign
    start_daemon
    matrixctl submit job.yaml
    eventually sh -c "matrixctl logs 1 | grep 'waiting for the GPU: a process that the driver does not list is working'"
    rm host/0/foreign
    run -0 --separate-stderr matrixctl wait 1 --format json --samples
    json '.repeated_rounds.foreign_process == 1 and (.cases[0].samples.value | length) == 2'
    configure "foreign: note"
    echo "4242 trainer" >host/0/foreign
    submit 0
    json '.notes == ["The GPU was shared with a process that the driver does not list, which may have disturbed the times."]'
}

@test "fakes: the report says when the driver tells neither processes nor load" {
    timed_job <<<pass
    touch host/0/unlisted
    submit 0
    json '.notes == null'
    touch host/0/mig
    submit 0
    json '.notes | length == 1 and (.[0] | test("a foreign process would not have been noticed"))'
}
