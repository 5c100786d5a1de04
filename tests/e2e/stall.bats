#!/usr/bin/env bats
# An executor's work_dir that stops answering, is full, or is damaged. Slurm is scripted: it takes jobs, and runs them when told to.
# shellcheck disable=SC2016 # the scripts expand these

load helpers

setup() {
    sandbox
    mkdir work bin slurm
    STALL_DIR=$(pwd -P)/work
    export STALL_DIR STALL_FLAG=$PWD/stalled
    cc -shared -fPIC "$BATS_TEST_DIRNAME/stall.c" -o stall.so -ldl
    script sbatch 'while [ $# -gt 1 ]; do [ "$1" != --job-name ] || name=$2; shift; done; echo "$1" >"$name"; echo 7'
    script squeue 'for name in *; do [ ! -e "$name" ] || echo "7|PENDING||$name|Priority|"; done'
    script scancel 'rm -f ./*'
    printf '%s\n' 'environment: [LD_PRELOAD, STALL_*]' executors: "  far: {slurm: {work_dir: $PWD/work, poll: 1s}}" >config.yaml
    printf '%s\n' 'name: far' 'executor: far' 'vars: {hub_token: madeup-hub}' 'check: "true"' >far.yaml
    printf '%s\n' 'name: near' 'check: "true"' >near.yaml
    start
}

teardown() {
    rm -f stalled
    stop_daemon
    rm -rf "$SOCKET_DIR"
}

script() {
    printf '#!/bin/sh\ncd "%s/slurm"\n%s\n' "$PWD" "$2" >"bin/$1"
    chmod +x "bin/$1"
}

start() {
    PATH=$PWD/bin:$PATH LD_PRELOAD=$PWD/stall.so ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
        matrixd --state-dir "$STATE" --socket "$MATRIX_SOCKET" --config config.yaml 2>>daemon.log 3>&- &
    DAEMON=$!
    eventually ask status
}

# A daemon that hangs fails the test, and does not hang it.
ask() {
    timeout 40 matrixctl "$@"
}

why_has() {
    contains "$(ask status "$1" --format json | jq -r .why)" "$2"
}

stop_while_stalled() {
    kill "$DAEMON"
    timeout 40 tail --pid "$DAEMON" -s 0.1 -f /dev/null
    wait "$DAEMON"
    DAEMON=
}

@test "a stalled work_dir holds up neither clients nor local jobs nor a restart, and its jobs go on afterwards" {
    ask submit far.yaml
    eventually why_has 1 pending
    touch stalled
    # More requests that need the folder than any pool has threads.
    local request waiting=()
    for request in "logs 1" "logs 1" "logs 1" "logs 1" "rerun 1" "submit far.yaml" "gc"; do
        # shellcheck disable=SC2086 # a request is several words
        matrixctl $request >/dev/null 2>&1 3>&- &
        waiting+=($!)
    done
    ask submit near.yaml --wait
    ask submit near.yaml --wait
    ask report near
    run -3 --separate-stderr ask report 1 --format json
    json '.state == "waiting"'
    ask logs near
    eventually why_has 1 "does not answer"
    stop_while_stalled
    wait "${waiting[@]}" || true

    start
    ask submit near.yaml --wait
    rm stalled
    sh slurm/matrix-1-*
    ask wait 1
}

@test "jobs of a stalled work_dir can be cancelled at Slurm, while they build, and before they do" {
    ask submit far.yaml
    eventually why_has 1 pending
    echo "build: touch $PWD/building; sleep 600" >>far.yaml
    for _ in 2 3 4; do ask submit far.yaml; done
    eventually test -e building
    touch stalled
    ask submit near.yaml --wait
    why_has 3 "does not answer"
    ask cancel 2
    eventually in_state 3 building
    for job in 4 3 1; do ask cancel $job; done
    run -0 ask status --format json
    json '[.. | objects | select(.name == "far") | .state] == ["cancelled", "cancelled", "cancelled", "cancelled"]'
    prints_nothing ls slurm
    stop_while_stalled
}

@test "a full work_dir refuses its new jobs, and holds up its others, but no local one and no pause" {
    unshare -rm mount -t tmpfs -o size=4m none work || skip "needs a mount namespace of its own"
    stop_daemon
    echo "  nodes: {slurm: {work_dir: $PWD/work, poll: 1s, build: node}}" >>config.yaml
    sed 's/^executor:.*/executor: nodes/' far.yaml >nodes.yaml
    cat >scenario <<'END'
set -ex
{ cat far.yaml; echo "build: matrixctl pause --socket $MATRIX_SOCKET"; } >pausing.yaml
matrixctl submit pausing.yaml
until matrixctl status 1 | grep 'is paused'; do sleep 0.05; done
matrixctl submit far.yaml
matrixctl submit nodes.yaml
cat /dev/zero >work/filler || true
matrixctl submit far.yaml 2>&1 | grep 'work is full'
matrixctl resume
matrixctl submit near.yaml --wait
for job in 1 2 3; do until matrixctl status $job | grep 'work is full'; do sleep 0.05; done; done
matrixctl pause --wait
rm work/filler
matrixctl resume
for job in 1 2 3; do until matrixctl status $job | grep pending; do sleep 0.05; done; done
END
    PATH=$PWD/bin:$PATH timeout 60 unshare -rm sh -ec \
        'mount -t tmpfs -o size=4m none work; exec matrixd --state-dir "$0" --config config.yaml -- sh scenario' "$STATE"
}

@test "a damaged journal fails its job, with the end of its log" {
    ask submit far.yaml
    eventually why_has 1 pending
    echo "last words" >>"$STATE/jobs/1/log"
    echo rubbish >>"$STATE/jobs/1/journal-1.jsonl"
    run -3 --separate-stderr ask wait 1 --format json
    json '.state == "failed" and (.error.message | contains("is damaged at byte")) and (.error.log | endswith("last words"))'
}
