#!/usr/bin/env bats
# The config's commands before and after a lease.
# shellcheck disable=SC2016,SC2154 # the commands' shells expand these, and `run` sets $stderr

load fakes

setup() {
    sandbox
}

# Each command notes itself in ./events, and then does what ./before.sh or ./after.sh says.
configure() {
    touch before.sh after.sh events
    cat >config.yaml <<END
lease:
  before: cd $PWD; echo before >>events; . ./before.sh
  after: cd $PWD; echo after >>events; . ./after.sh
  timeout: 10m
END
}

# Usage: check_job COMMAND [SPEC_LINE...]
check_job() {
    jq -nr --arg check "cd $PWD; echo job >>events; $1" '"check: \($check | tojson)"' >job.yaml
    printf '%s\n' "name: job" "${@:2}" >>job.yaml
}

UNTIL_GO='until [ -e go ]; do sleep 0.02; done'

events_are() {
    same "$(xargs <events)" "$*"
}

# Usage: has_ended PID_FILE
has_ended() {
    [ -s "$1" ]
    [[ $(ps -o stat= -p "$(<"$1")") == @(|Z*) ]]
}

# Usage: lease_differences JOB JOB
lease_differences() {
    matrixctl compare "$1" "$2" --format json | jq -c '[.differences[].key | select(startswith("lease"))]'
}

lease_process() {
    pgrep -P "$DAEMON" -x matrix-lease
}

# Usage: has_metric LINE
has_metric() {
    matrixctl metrics | grep -Fx "$1"
}

# bats test_tags=sanitize
@test "both commands surround a job, a hold and a debug run, and are recorded, masked" {
    configure
    echo 'echo "$MATRIX_DEVICE,$MATRIX_GPU_INDEX,$MATRIX_JOB,$MATRIX_HOLDER,${mine-unset}" | tee -a seen' >before.sh
    printf '%s\n' 'setsid sleep 600 & echo $! >left; seq 100000; printf "%s \377\0\n" "$SITE_TOKEN" >&2' >after.sh
    printf '%s\n' 'name: job' 'vars: {mine: 1}' 'env: {mine: 1}' 'variants: {a: {}, b: {}}' "${QUICK[@]}" \
        'workload: {command: echo same}' >job.yaml
    submit 0
    json 'has("lease") or (.variants[0].environment | has("lease")) | not'
    stop_daemon
    SITE_TOKEN=wallflower-pudding start_daemon --config config.yaml
    submit 0
    json '.lease.device == "cpu" and (.lease.before | .outcome == "passed" and .status == 0 and .duration_ns > 0
        and .output == "cpu,,2,job 2,unset" and (.command | endswith("before.sh")))'
    json '.lease.after.output | length <= 4096 and test("^[0-9]{5}\n") and contains("100000\n(withheld) ")'
    local name
    name=$(jq -r '.cases[0].case' <<<"$output")
    has_ended left
    run -0 matrixctl logs 2
    [[ $output == *"== before the lease: cd "*"cpu,,2,job 2"*"== it exited with status 0 ("*"== after the lease"*"(withheld)"* ]]
    run -0 matrixctl report 2 --all
    contains "$output" "After the lease, this exited with status 0"

    # Only the first job with them differs from the one before.
    submit 0
    same "$(lease_differences 1 2)" '["lease.before","lease.after"]'
    same "$(lease_differences 2 3)" '[]'

    : >events
    mine=1 run -7 matrixctl hold --device cpu -- sh -c 'echo held >>events; exit 7'
    events_are before held after
    matrixctl debug 2 "$name"
    events_are before held after before after
    same "$(tail -n 2 seen)" $'cpu,,,hold (sh),unset\ncpu,,,debug (job 2),unset'
    contains "$(<daemon.log)" "hold (sh) on cpu: the command after the lease exited with status 0"
    prints_nothing ls "$STATE/leases"
    has_metric 'matrixd_lease_commands_total{device="cpu",command="after",outcome="passed"} 4'
}

# bats test_tags=sanitize
@test "nothing is measured if the first command fails or times out, and a second that fails is shown until one passes" {
    configure
    check_job true
    echo 'echo no permission >&2; exit 4' >before.sh
    start_daemon --config config.yaml
    submit 3
    json '.state == "failed" and .gate == null and .lease.before.status == 4 and .lease.after.outcome == "passed"'
    json '.error.message == "the command before the lease exited with status 4: no permission"'
    run -3 matrixctl hold --device cpu -- touch held
    contains "$output" "exited with status 4: no permission"
    [ ! -e held ]
    events_are before after before after

    : >before.sh
    echo 'echo stuck; exit 5' >after.sh
    submit 0
    json '.lease.after | .outcome == "failed" and .status == 5'
    json 'any(.notes[]; . == "The device was not restored: the command after the lease exited with status 5.")'
    run -0 matrixctl hold --device cpu -- true
    same "$output" "warning: the command after the lease exited with status 5: stuck"
    stop_daemon
    start_daemon
    contains "$(matrixctl devices)" "not restored: the command after the lease exited with status 5: stuck"
    has_metric 'matrixd_device_unrestored{device="cpu"} 1'
    submit 0
    json '.lease.unrestored == "the command after the lease exited with status 5: stuck" and .lease.before == null'
    stop_daemon
    start_daemon --config config.yaml
    has_metric 'matrixd_lease_commands_total{device="cpu",command="before",outcome="failed"} 2'
    : >after.sh
    submit 0
    json 'any(.notes[]; contains("had not been restored")) and .variants[0].environment.lease.unrestored'
    lacks "$(matrixctl devices)" restored
    has_metric 'matrixd_device_unrestored{device="cpu"} 0'

    stop_daemon
    echo 'lease: {before: sleep 600, after: "yes", timeout: 50ms}' >config.yaml
    start_daemon --config config.yaml
    submit 3
    json '.error.message | startswith("the command before the lease timed out after 50")'
    json '.lease.after | .outcome == "failed" and .status == null and (.detail | startswith("timed out"))'
}

@test "the second command runs once a job has failed, timed out or been cancelled, or a client or the daemon has gone" {
    configure
    start_daemon --config config.yaml
    check_job false
    submit 1
    events_are before job after

    : >events
    check_job 'echo $$ >pid; sleep 600'
    echo '[ ! -e pid ] || ! kill -0 "$(cat pid)"' >after.sh
    matrixctl submit job.yaml
    eventually test -s pid
    matrixctl cancel 2
    events_are before job after
    run -3 matrixctl report 2 --format json
    json '.lease.after.outcome == "passed"'

    : >events
    echo 'echo $$ >pid; sleep 600' >before.sh
    rm pid
    matrixctl submit job.yaml
    eventually test -s pid
    contains "$(matrixctl status 3)" "the command before its lease is running"
    matrixctl cancel 3
    events_are before after
    run -3 matrixctl report 3 --format json
    json '[.lease.before.outcome, .lease.after.outcome] == ["stopped", "passed"]'

    truncate --size 0 events before.sh
    rm pid
    matrixctl hold --device cpu -- sh -c 'echo held >>events; exec sleep 600' 3>&- &
    eventually events_are before held
    kill -9 $!
    eventually events_are before held after

    matrixctl submit job.yaml
    eventually test -s pid
    stop_daemon
    events_are before held after before job after
    prints_nothing ls "$STATE/leases"
}

@test "the second command runs after a job's timeout, and for each attempt whose runner is killed" {
    configure
    start_daemon --config config.yaml
    check_job '[ -e pid ] || { echo $$ >pid; sleep 600; }'
    matrixctl submit job.yaml
    eventually test -s pid
    kill -9 "$(pgrep -P "$DAEMON" -x matrix-run)"
    matrixctl wait 1
    events_are before job after before job after
    check_job 'sleep 600' 'timeout: 2s'
    submit 3
    # On a busy machine the time can be up before the build has ended, and then there was no lease.
    json '.error.step == "timeout" and (.lease.after.outcome == "passed" or (.error.message | contains("building")))'
}

@test "the second command runs after the job's processes have ended, whoever is killed" {
    configure
    check_job '[ -e pid ] || { echo $$ >pid; sleep 600; }'
    echo '! ps -o stat= -p "$(cat pid)" | grep -v ^Z || echo overlap >>events' >after.sh
    start_daemon --config config.yaml

    # The daemon alone: the lease process needs no other.
    matrixctl submit job.yaml
    eventually test -s pid
    kill_daemon
    eventually events_are before job after
    start_daemon --config config.yaml
    matrixctl wait 1
    events_are before job after before job after
    has_metric 'matrixd_lease_commands_total{device="cpu",command="after",outcome="passed"} 2'

    # The lease process alone.
    rm pid && : >events
    matrixctl submit job.yaml
    eventually test -s pid
    kill -9 "$(lease_process)"
    kill "$(<pid)"
    run -1 --separate-stderr matrixctl wait 2 --format json
    json '.lease.after.outcome == "passed"'
    events_are before job after

    # The lease process, in the first command.
    echo '[ -e pid ] || { echo $$ >pid; sleep 600; }' >before.sh
    rm pid && : >events
    matrixctl submit job.yaml
    eventually test -s pid
    kill -9 "$(lease_process)"
    matrixctl wait 3
    events_are before after before job after

    # All at once, and the next daemon's config has no commands.
    rm pid && truncate --size 0 events before.sh
    matrixctl submit job.yaml
    eventually test -s pid
    local outer guard all
    outer=$(pgrep -P "$DAEMON" -x matrix-run)
    guard=$(pgrep -P "$outer")
    all=("$(lease_process)" "$outer" "$guard" "$(pgrep -P "$guard")")
    kill -STOP "${all[@]}"
    kill_daemon
    kill -9 "${all[@]}"
    start_daemon
    matrixctl wait 4
    events_are before job after job
}

@test "fakes: another daemon gets a GPU only after the second command, even if the first daemon is killed" {
    need_fakes
    mkdir host/1
    configure
    echo 'echo "$MATRIX_DEVICE,$MATRIX_GPU_INDEX,$MATRIX_GPU_MODEL" >seen' >before.sh
    echo "$UNTIL_GO; echo restored >>events" >after.sh
    check_job 'sleep 600' 'device: 1'
    start_daemon --config config.yaml
    matrixctl submit job.yaml
    eventually events_are before job
    same "$(<seen)" "$(uuid 1),1,Scripted GPU"
    has_metric "matrixd_device_busy{device=\"$(uuid 1)\",holder=\"job\"} 1"
    has_metric "matrixd_gpu_info{device=\"$(uuid 1)\",index=\"1\",model=\"Scripted GPU\"} 1"
    kill_daemon
    eventually events_are before job after

    STATE=$PWD/other start_daemon
    check_job true 'device: 1'
    matrixctl submit job.yaml
    eventually waits_because 1 "GPU 1 is not free: it is held by job 1"
    has_metric "matrixd_device_busy{device=\"$(uuid 1)\",holder=\"other_daemon\"} 1"
    touch go
    run -0 --separate-stderr matrixctl wait 1 --format json
    json 'has("lease") | not'
    events_are before job after restored job
}

# bats test_tags=sanitize
@test "fakes: a second command that was left undone is known to another daemon, and waits for its lease" {
    need_fakes
    configure
    start_daemon --config config.yaml
    matrixctl hold -- sh -c 'echo held >>events; exec sleep 600' 3>&- &
    eventually events_are before held
    local killed
    killed=$(lease_process)
    kill -STOP "$killed"
    kill_daemon
    kill -9 "$killed"

    check_job true 'device: gpu'
    STATE=$PWD/other start_daemon
    submit 0
    json ".lease.unrestored == \"the command after the lease has not passed for user $(id -un)'s hold (sh)\""
    contains "$(matrixctl report 1 --format markdown)" "The device had not been restored"
    contains "$(matrixctl devices)" "not restored: the command after"
    has_metric "matrixd_device_unrestored{device=\"$(uuid 0)\"} 1"
    stop_daemon

    matrixd --state-dir other -- matrixctl hold -- sh -c "echo other >>events; $UNTIL_GO; echo done >>events" 3>&- &
    local other=$!
    eventually events_are before held job other
    start_daemon --config config.yaml
    contains "$(matrixctl devices)" "held by the command after hold (sh)"
    touch go
    eventually events_are before held job other "done" after
    wait "$other"
    eventually has_metric "matrixd_device_busy{device=\"$(uuid 0)\",holder=\"hold\"} 0"
    has_metric "matrixd_device_unrestored{device=\"$(uuid 0)\"} 0"
}

@test "a mistake under lease stops the daemon, and is named" {
    echo 'lease: {befor: "true"}' >config.yaml
    run -2 matrixd --state-dir "$STATE" --config config.yaml
    contains "$output" 'did you mean "before"?'
    echo 'lease: {after: "true", timeout: 0}' >config.yaml
    run -2 matrixd --state-dir "$STATE" --config config.yaml
    contains "$output" 'expected a duration'
}

@test "on a full disk the second command still runs, and metrics say that the queue is stalled" {
    mkdir disk
    unshare -rm mount -t tmpfs -o size=4m none disk || skip "needs a mount namespace of its own"
    configure
    cat >steps <<'END'
matrixctl hold --device cpu -- sh -c 'cat /dev/zero >disk/filler || true'
until matrixctl metrics >scraped && grep -x 'matrixd_queue_stalled 1' scraped; do sleep 0.02; done
END
    timeout 100 unshare -rm sh -ec 'mount -t tmpfs -o size=8m none disk
        exec matrixd --state-dir disk/state --config config.yaml -- sh -e steps'
    events_are before after
    grep -x 'matrixd_disk_size_bytes 8388608' scraped
}
