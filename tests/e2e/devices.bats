#!/usr/bin/env bats
# Listing, choosing and leasing GPUs, on a scripted host.
# shellcheck disable=SC2154 # `run` sets $stderr
# shellcheck disable=SC2016 # the jobs' shells expand these

load fakes

# Usage: blocking_job DEVICE
# A job that logs its label and what it can see, then runs until the file `go` exists.
blocking_job() {
    printf '%s\n' "name: blocking" "device: $1" "vars: {label: none}" \
        "check: echo \"\$label \$CUDA_VISIBLE_DEVICES\" >>$PWD/events; until [ -e $PWD/go ]; do sleep 0.02; done" >job.yaml
}

has_events() {
    [ "$(wc -l <events)" = "$1" ]
}

# bats test_tags=sanitize
@test "fakes: devices shows every reading, and null for one that the driver lacks" {
    mkdir host/1 && echo 4242 >host/1/foreign && echo 3 >host/1/mode && echo 0x20 >host/1/throttle
    start_daemon
    run -0 matrixctl devices --format json
    json "map(.device) == [\"cpu\", \"$(uuid 0)\", \"$(uuid 1)\"]"
    json '.[1] | [.driver, .cuda_driver, .arch, .memory_bytes, .sm_clock_mhz, .max_sm_clock_mhz, .memory_clock_mhz,
        .temperature_c, .power_w, .power_limit_w, .ecc, .mig, .compute_mode, .throttled_by, .processes, .lease]
        == ["580.65.06", "13.0", "90", 17179869184, 1410, 1980, 2619, 40, 71, 700, null, false, "default", null, [], null]'
    json '.[2] | [.processes, .compute_mode, .throttled_by] == [[4242], "exclusive", "heat"]'
    run -0 matrixctl devices
    contains "$output" "not free: a process (pid 4242) has it in exclusive mode"
    contains "$output" "ECC ?, MIG off"
    # The daemon itself must never load the driver's libraries.
    lacks "$(cat "/proc/$DAEMON/maps")" "tests/fakes"
}

@test "fakes: a job that no GPU can serve is refused at submit, with the cause" {
    blocking_job '"*H100*"'
    submit 2
    contains "$stderr" 'job.yaml:2: device: no usable GPU matches "*H100*"'
    contains "$stderr" "this host has 0 (Scripted GPU)"
    blocking_job gpu
    echo 2 >host/0/mode
    submit 2
    contains "$stderr" "on which computing is prohibited"
    rm -r host/0
    submit 2
    contains "$stderr" "this host has none: the NVIDIA driver does not answer (Driver Not Loaded)"
    [ "$(matrixctl status --format json)" = "[]" ]
}

# bats test_tags=sanitize
@test "fakes: a device is chosen by index, UUID, model or instance, within the daemon's own visibility" {
    mkdir host/{1,2,3} && echo "NVIDIA H100" | tee host/1/model >host/3/model && touch host/2/mig go
    CUDA_VISIBLE_DEVICES=0,1,2 start_daemon
    for device in 1 "$(uuid 1)" GPU-00000001 '"*H100"' 2 MIG-00000002; do
        blocking_job "$device"
        submit 0
    done
    [ "$(cut -d' ' -f2 events | uniq -c | xargs)" = "4 $(uuid 1) 2 MIG-00000002-0000-0000-0000-000000000001" ]
    blocking_job 3
    submit 2
    known_job "device: 2" "cases: spin" "${QUICK[@]}" && sed -i 2d job.yaml
    submit 0
    json '.variants[0] | .device == "Scripted GPU MIG 1g.10gb" and .environment.gpu.mig'
}

@test "fakes: jobs on different GPUs run side by side, and each sees and records its own" {
    mkdir host/1
    blocking_job gpu
    start_daemon
    for label in a b c; do matrixctl submit job.yaml --set label=$label; done
    eventually has_events 2
    eventually waits_because 3 "job "
    same "$(cut -d' ' -f2 events | sort | xargs)" "$(uuid 0) $(uuid 1)"
    touch go
    for job in 1:a 2:b 3:c; do
        run -0 --separate-stderr matrixctl wait "${job%:*}" --format json
        json ".variants[0].environment.gpu.uuid == \"$(sed -n "s/^${job#*:} //p" events)\""
    done
}

@test "fakes: two daemons take turns on a GPU, and a killed one loses it" {
    blocking_job gpu
    start_daemon
    matrixctl submit job.yaml --set label=first
    matrixctl submit job.yaml --set label=third
    eventually has_events 1
    matrixd --state-dir other -- matrixctl submit job.yaml --set label=second --wait >other.log 2>&1 3>&- &
    other=$!
    eventually grep -q "GPU 0 is not free: it is held by job 1 of user $(id -un)" other.log
    touch go
    wait $other
    matrixctl wait 2
    [ "$(cut -d' ' -f1 events | xargs)" = "first second third" ]

    rm go && matrixctl submit job.yaml --set label=killed
    eventually has_events 4
    kill_daemon
    run -0 matrixd --state-dir other -- matrixctl hold -- echo free
    contains "$output" free
}

# bats test_tags=sanitize
@test "fakes: hold gives a command the GPU, its exit status, and keeps jobs out meanwhile" {
    blocking_job gpu
    start_daemon
    matrixctl hold -- sh -c 'echo "hold $CUDA_VISIBLE_DEVICES" >>events; until [ -e go ]; do sleep 0.02; done; exit 7' 3>&- &
    holder=$!
    eventually has_events 1
    matrixctl submit job.yaml --set label=job
    eventually waits_because 1 "hold (sh) has the device"
    contains "$(matrixctl devices)" "held by hold (sh)"
    touch go
    ends_with 7 $holder
    matrixctl wait 1
    [ "$(xargs <events)" = "hold $(uuid 0) job $(uuid 0)" ]
    run -127 matrixctl hold -- no-such-program
}

# bats test_tags=sanitize
@test "fakes: doctor measures the noise with no daemon, and names foreign processes and CUPTI's trouble" {
    mkdir host/1 && echo 4242 >host/0/foreign
    CUDA_FAKE_CUPTI=taken run -0 --separate-stderr matrixctl doctor --format json
    json '.noise_floor > 0 and [.cases[] | [.device, .rounds, .noise > 0]] == [(range(3) | ["cpu", 24, true]), ["gpu", 6, true]]'
    json '.findings | INDEX(.check) | .load.finding and .governor.finding and .["GPU 1"].ok
        and (.["GPU 0"] | (.finding | test("pid 4242")) and (.remedy | test("hold")))
        and (.CUPTI | (.finding | test("another profiler")) and .remedy)
        and (.["self-check"] | (.finding | test("another profiler")) and (.remedy | test("device_ns kernel_launches")))'
    run -0 matrixctl doctor
    contains "$output" "noise floor is ±"
    contains "$output" "libcupti.so.13"
}

@test "fakes: a job that starts while the driver is being asked cannot keep the answer from ending" {
    mkfifo host/0/model
    blocking_job cpu
    start_daemon
    matrixctl devices >listed 3>&- &
    local lister=$! answer held
    eventually pgrep -P "$DAEMON" -f 'matrix-run devices'
    answer=$(readlink "/proc/$(pgrep -P "$DAEMON" -f 'matrix-run devices')/fd/1")
    matrixctl submit job.yaml
    eventually has_events 1
    held=$(readlink "/proc/$(pgrep -P "$DAEMON" -f 'matrix-run measure')"/fd/*)
    rm host/0/model 8<>host/0/model
    wait $lister
    contains "$held" runners.lock
    lacks "$held" "$answer"
}

@test "fakes: a submitter's CUDA_VISIBLE_DEVICES narrows the choice of GPU" {
    mkdir host/1 && touch go
    blocking_job gpu
    start_daemon
    jq -nc --rawfile spec job.yaml '{op: "submit", $spec, environment: ($ENV + {CUDA_VISIBLE_DEVICES: "1"})}' |
        socat -t 30 - "UNIX-CONNECT:$MATRIX_SOCKET"
    matrixctl wait 1
    [ "$(cat events)" = "none $(uuid 1)" ]
}
