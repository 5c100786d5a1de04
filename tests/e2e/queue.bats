#!/usr/bin/env bats
# The queue: order, durability, cancelling and timeouts.
# shellcheck disable=SC2119,SC2120 # `eventually` passes the arguments
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

# A job that logs its name, then runs until the file `go` exists.
blocking_job() {
    printf '%s\n' "name: blocking" "vars: {label: none}" "$@" \
        "check: echo \"start \$label\" >>$PWD/events; until [ -e $PWD/go ]; do sleep 0.02; done; echo \"end \$label\" >>$PWD/events" >job.yaml
}

# Usage: stubborn_job STEP [SPEC_LINE...]
# Its step leaves descendants that detach and ignore SIGTERM, and records their ids.
stubborn_job() {
    cat >stubborn <<END
trap '' TERM
sleep 600 & echo \$! >>$PWD/pids
(setsid sh -c 'echo \$\$ >>$PWD/pids; exec sleep 600' &)
echo \$\$ >>$PWD/pids
wait
END
    printf '%s\n' "name: stubborn" 'workload: {command: "true"}' "$1: sh $PWD/stubborn" "${@:2}" >job.yaml
}

all_started() {
    [ "$(wc -l <pids)" -ge "${1:-3}" ]
}

all_gone() {
    local pid
    for pid in $(head -3 pids); do
        [ ! -e "/proc/$pid" ] || return 1
    done
}

@test "jobs run one at a time, by priority and then in order" {
    blocking_job
    start_daemon
    [ "$(matrixctl submit job.yaml --set label=first)" = 1 ]
    eventually test -s events
    matrixctl submit job.yaml --set label=low --priority -1
    matrixctl submit job.yaml --set label=a
    matrixctl submit job.yaml --set label=b
    matrixctl submit job.yaml --set label=urgent --priority 5
    run -0 matrixctl status --format json
    json 'map([.job, .state]) == [[1, "measuring"], [5, "queued"], [3, "queued"], [4, "queued"], [2, "queued"]]'
    json '.[1].why | test("job 1")'
    touch go
    matrixctl wait 2
    [ "$(xargs <events)" = "start first end first start urgent end urgent start a end a start b end b start low end low" ]
}

@test "acknowledged jobs survive kill -9, and an interrupted one counts once" {
    blocking_job 'workload: {command: "true"}' 'measure: {rounds: 2}'
    start_daemon
    matrixctl submit job.yaml --set label=running
    eventually test -s events
    matrixctl submit job.yaml --set label=queued
    kill_daemon
    run -4 matrixctl status
    start_daemon
    eventually sh -c '[ "$(grep -c "start running" events)" = 2 ]'
    touch go
    matrixctl wait 2
    run -0 matrixctl status 1 --format json
    json '.job == 1 and .name == "blocking" and .state == "done" and .attempt == 2'
    [ "$(sqlite3 "$STATE/matrix.db" 'PRAGMA integrity_check; PRAGMA journal_mode; SELECT count(*) FROM rounds' | xargs)" = "ok wal 4" ]
    [ "$(matrixctl submit job.yaml)" = 3 ]
}

@test "cancelling ends the whole tree, in a build or a check" {
    local step job
    start_daemon
    for step in build check; do
        rm -f pids
        stubborn_job "$step"
        job=$(matrixctl submit job.yaml)
        eventually all_started
        matrixctl cancel "$job"
        all_gone
        run -3 --separate-stderr matrixctl wait "$job" --format json
        json '.state == "cancelled" and .gate == null'
    done
}

@test "a queued job can be cancelled, and a finished one is left alone" {
    blocking_job
    start_daemon
    matrixctl submit job.yaml --set label=one
    matrixctl submit job.yaml --set label=two
    matrixctl cancel 2
    touch go
    matrixctl wait 1
    matrixctl cancel 1
    in_state 1 "done"
    in_state 2 cancelled
    lacks "$(cat events)" two
}

@test "a timeout ends the whole tree and fails the job" {
    stubborn_job check "timeout: 2s"
    submit 3
    json '.state == "failed" and (.error.message | startswith("timed out after 2.00 s"))'
    all_started
    all_gone
}

# bats test_tags=sanitize
@test "killing the daemon or the runner leaves nothing behind, and the job runs again" {
    stubborn_job check
    start_daemon
    matrixctl submit job.yaml
    eventually all_started
    kill_daemon
    start_daemon
    eventually all_started 6
    all_gone
    sed -i 1,3d pids
    kill -9 "$(pgrep -P "$DAEMON")"
    eventually all_started 6
    all_gone
    sed -i 1,3d pids
    stop_daemon
    all_gone
}

# bats test_tags=sanitize
@test "a job that keeps killing its runner is given up" {
    printf 'name: killer\ncheck: echo >>%s/tries; kill -9 $PPID\n' "$PWD" >job.yaml
    submit 3
    json '.state == "failed" and (.error.message | startswith("interrupted 4 times"))'
    [ "$(wc -l <tries)" = 4 ]
}

# bats test_tags=sanitize
@test "what a step leaves in the background is gone before the next step" {
    printf '%s\n' "name: litter" "build: setsid sleep 600 & echo \$! >$PWD/pid" "check: test ! -e /proc/\$(cat $PWD/pid)" >job.yaml
    submit 0
}

# bats test_tags=sanitize
@test "--cancel-on-exit cancels the job when the client is killed" {
    blocking_job
    start_daemon
    matrixctl submit job.yaml --wait --cancel-on-exit 3>&- &
    local client=$!
    eventually test -s events
    kill -9 "$client"
    eventually in_state 1 cancelled
}

# bats test_tags=sanitize
@test "a build is suspended while another job is measured" {
    printf '%s\n' "name: slow" "build: echo \$\$ >$PWD/pid; until [ -e $PWD/built ]; do sleep 0.02; done" 'check: "true"' >slow.yaml
    blocking_job
    echo "max_builds: 2" >config.yaml
    start_daemon --config config.yaml
    matrixctl submit slow.yaml
    eventually test -s pid
    matrixctl submit job.yaml
    eventually test -s events
    # A shell that was stopped between vfork and exec waits, uninterruptibly, for its stopped child.
    eventually grep -qE '^State:.[TD]' "/proc/$(cat pid)/status"
    touch built
    in_state 1 building
    touch go
    matrixctl wait 1
}

@test "logs -f follows a job to its end" {
    printf 'name: talk\ncheck: echo early; until [ -e %s/go ]; do sleep 0.02; done; echo late\n' "$PWD" >job.yaml
    start_daemon
    matrixctl submit job.yaml
    matrixctl logs 1 -f >followed 3>&- &
    local client=$!
    eventually grep -q early followed
    touch go
    wait "$client"
    grep -q late followed
}

# bats test_tags=sanitize
@test "a job that was tied to its client does not run again after the daemon is killed" {
    printf '%s\n' 'name: tied' 'check: sleep 600' >job.yaml
    start_daemon
    matrixctl submit job.yaml --wait --cancel-on-exit 3>&- &
    local client=$!
    eventually in_state 1 measuring
    kill_daemon
    wait $client || true
    start_daemon
    eventually in_state 1 cancelled
}

@test "a stored submission with a member of the wrong type, as the last release allowed, runs and loses its secrets" {
    printf '%s\n' 'name: odd' 'check: "true"' >job.yaml
    start_daemon
    matrixctl pause
    matrixctl submit job.yaml
    stop_daemon
    sqlite3 "$STATE/matrix.db" "DELETE FROM switches; UPDATE submissions SET submission =
        json_set(submission, '$.rerun_of', 'none', '$.environment', json_object('HUB_TOKEN', 'madeup-hub'))"
    start_daemon
    lacks "$(sqlite3 "$STATE/matrix.db" .dump)" madeup-hub
    timeout 40 matrixctl wait 1
}
