#!/usr/bin/env bats
# What a daemon meets in a year: kills, floods of output, full disks, rude clients and maintenance.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these, and `run` sets $stderr

load helpers

check_job() {
    jq -n --arg check "$1" '{name: "job", $check}' >job.yaml
}

gated_job() {
    check_job "touch $PWD/started; until [ -e $PWD/go ]; do sleep 0.02; done"
}

need_small_disk() {
    mkdir disk
    unshare -rm mount -t tmpfs -o size=4m none disk || skip "needs a mount namespace of its own"
}

# Usage: on_small_disk SIZE COMMAND...
# Runs the command under a daemon whose state is on a fresh file system, at ./disk.
on_small_disk() {
    timeout 100 unshare -rm sh -ec 'mount -t tmpfs -o "size=$0" none disk; exec matrixd --state-dir disk/state -- "$@"' "$@"
}

@test "seeded kills lose nothing, double nothing and let nothing overlap" {
    # A process that is killed has no chance to free its memory, or to be checked for that.
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 "$ROOT/tests/soak" 12 8
}

@test "processes whose supervisors were all killed are ended before the next job, and status says so meanwhile" {
    # The second attempt's check fails if the first one's processes still run. Orphans may stay zombies for a while.
    check_job "[ ! -e $PWD/pids ] || { ! ps -o stat= -p \"\$(cat $PWD/pids)\" | grep -v ^Z; exit; }
        setsid sleep 600 & tagged=\$!; env -i sleep 600 & echo \$tagged \$! >$PWD/pids; wait"
    start_daemon
    matrixctl submit job.yaml
    eventually test -s pids
    local outer guard work
    outer=$(pgrep -P "$DAEMON" -x matrix-run)
    guard=$(pgrep -P "$outer")
    work=$(pgrep -P "$guard")
    # A guard that cannot go on is as good as a process that cannot be killed.
    kill -STOP "$guard"
    kill -9 "$outer" "$work"
    eventually sh -c 'matrixctl status 1 | grep "its device is held"'
    kill -9 "$guard"
    run -0 matrixctl wait 1 --format json
    for pid in $(<pids); do
        [[ $(ps -o stat= -p "$pid") == @(|Z*) ]]
    done
    run -0 matrixctl status 1 --format json
    json '.state == "done" and .attempt == 2'
}

# bats test_tags=sanitize
@test "a log keeps its head and its tail, while the job runs too" {
    echo 'max_log: 64K' >config.yaml
    check_job "echo first; yes filler | head -c 50000000; echo last; touch $PWD/started; until [ -e $PWD/go ]; do sleep 0.02; done"
    start_daemon --config config.yaml
    matrixctl submit job.yaml
    eventually test -e started
    fallocate --punch-hole --length 1 config.yaml 2>/dev/null || touch go
    eventually sh -c '[ "$(matrixctl logs 1 | wc -c)" -lt 100000 ] && [ "$(du -k "$0/jobs/1/log" | cut -f 1)" -lt 1000 ]' "$STATE"
    touch go
    matrixctl wait 1
    [ "$(du -k "$STATE/jobs/1/log" | cut -f 1)" -le 72 ]
    run -0 matrixctl logs 1
    [[ $output == *first*"of the log are left out here"*last ]]
}

# bats test_tags=sanitize
@test "a full disk refuses new work, loses nothing, and heals" {
    need_small_disk
    gated_job
    sed -i "s|until|echo >>$PWD/attempts; &|; s|done\"|done; seq 100000\"|" job.yaml
    cat >scenario <<'END'
set -ex
matrixctl submit job.yaml
matrixctl submit job.yaml
until [ -e started ]; do sleep 0.02; done
cat /dev/zero >disk/filler || true
status=0
matrixctl submit job.yaml 2>refusal || status=$?
[ $status = 3 ]
touch go
until matrixctl status 2 | grep -q 'full'; do sleep 0.05; done
while pgrep -f "matrix-run measure $PWD/disk/"; do sleep 0.05; done
rm disk/filler
matrixctl wait 1
matrixctl wait 2
[ "$(matrixctl submit job.yaml --wait --format json | jq .job)" = 3 ]
[ "$(sqlite3 disk/state/matrix.db 'PRAGMA integrity_check')" = ok ]
END
    on_small_disk 4m sh scenario
    contains "$(cat refusal)" "is full"
}

# Submits job.yaml to a daemon with 4 MB, and leaves the job's status in $output.
submit_on_small_disk() {
    on_small_disk 4m sh -c 'matrixctl submit job.yaml --wait; matrixctl status 1 --format json >status.json'
    output=$(<status.json)
}

@test "what fails while the disk is full is tried again, though there is room by the time the job ends" {
    need_small_disk
    cat >step <<END
[ ! -e $PWD/failed ] || exit 0
touch $PWD/failed
cat /dev/zero >$PWD/disk/filler
sleep 2
rm $PWD/disk/filler
exit 1
END
    for key in check build workload; do
        rm -f failed
        case $key in
        check) line="check: sh $PWD/step" ;;
        build) line="build: sh $PWD/step"$'\ncheck: "true"' ;;
        *) line="workload: {command: sh $PWD/step}" ;;
        esac
        printf '%s\n' 'name: job' "$line" "${QUICK[@]}" >job.yaml
        submit_on_small_disk
        json '.state == "done" and .attempt == 2 and .gate == "pass"'
    done
}

@test "a disk that was full for a while does not repeat a job in which nothing failed" {
    need_small_disk
    check_job "cat /dev/zero >$PWD/disk/filler 2>/dev/null || sleep 0.5; rm $PWD/disk/filler"
    submit_on_small_disk
    json '.state == "done" and .attempt == 1 and .gate == "pass"'
}

@test "gc and the size limit remove the oldest builds and logs, and neither results nor what is in use" {
    echo 'max_size: 2500K' >config.yaml
    start_daemon --config config.yaml
    printf '%s\n' 'name: big' 'vars: {n: 0}' 'build: echo $n; head -c 1000000 /dev/urandom >"$MATRIX_BUILD/data"' \
        'workload: {command: cat "$MATRIX_BUILD/data"}' "${QUICK[@]}" >big.yaml
    for n in 1 2 1 3; do submit 0 big.yaml --set n=$n; done
    eventually sh -c '[ "$(ls -d "$0"/cache/builds/*/ | wc -l)" = 2 ]' "$STATE"
    submit 0 big.yaml --set n=1
    json '.variants[0].environment.build.cached'

    matrixctl hold -- sh -c 'matrixctl submit big.yaml --set n=3; until matrixctl status 6 | grep -q waiting; do sleep 0.02; done; matrixctl gc --max-size 0'
    matrixctl wait 6
    run -0 matrixctl gc --max-size 0 --dry-run --format json
    json '.freed_bytes > 1000000 and .kept_bytes == 0'
    matrixctl gc --max-size 0
    prints_nothing find "$STATE/cache/builds" -mindepth 1 -type d
    prints_nothing matrixctl logs 1
    run -0 matrixctl results --metric completed_ns --format json
    json 'length == 6'
    matrixctl rerun 1 --wait
}

@test "backup copies the database while a job runs, and the copy can be served" {
    printf '%s\n' 'name: first' 'workload: {command: "true"}' "${QUICK[@]}" >first.yaml
    submit 0 first.yaml
    gated_job
    matrixctl submit job.yaml
    eventually test -e started
    mkdir restored
    matrixctl backup restored/matrix.db
    run -2 matrixctl backup "$STATE/matrix.db"
    touch go
    same "$(matrixd --state-dir restored -- matrixctl results --format json)" "$(matrixctl results --format json)"
}

@test "pause lets the running job end, starts no other, and lasts through a restart" {
    gated_job
    start_daemon
    matrixctl submit job.yaml
    eventually test -e started
    matrixctl pause
    matrixctl submit job.yaml
    touch go
    matrixctl pause --wait
    in_state 1 "done"
    stop_daemon
    start_daemon
    run -0 matrixctl status 2 --format json
    json '.state == "queued" and .why == "the queue is paused"'
    matrixctl resume
    matrixctl wait 2
}

# bats test_tags=sanitize
@test "clients that are silent, stop reading, vanish or send rubbish harm no one else" {
    start_daemon
    jq -n '[range(20000) | {case: "c\(.)", metric: "time_ns", value: 1}]' >rows.json
    matrixctl import rows.json
    check_job true
    python3 - <<'END'
import os, socket, subprocess

def client(data):
    link = socket.socket(socket.AF_UNIX)
    link.connect(os.environ["MATRIX_SOCKET"])
    link.sendall(data)
    return link

held = [client(b'{"op": "results"}\n') for _ in range(8)] + [client(data) for data in (b"", b"\0\0\0", b'{"op": "sta', b"[" * 99999 + b"\n")]
client(b'{"op": "upload", "file": "a", "data": "AAAA"}\n{"op": "report", "job": 1}\n').close()
for name in (b"../../x", b"/tmp/x", b"a/../../x"):
    assert b"inside the job's folder" in client(b'{"op": "upload", "file": "%s", "data": ""}\n' % name).makefile("rb").readline()
subprocess.run(["matrixctl", "submit", "job.yaml", "--wait"], check=True, timeout=60)
END
    eventually sh -c 'cd "$0/staging" && [ -z "$(ls)" ]' "$STATE"
}

@test "a daemon that runs as root refuses a group, and any daemon an unknown one" {
    echo "group: no-such-group" >config.yaml
    run -2 matrixd --state-dir "$STATE" --config config.yaml -- true
    if [ "$(id -u)" = 0 ]; then contains "$output" "could run code as root"; else contains "$output" "there is no group"; fi
    start_daemon
    [ "$(stat -c %a "$MATRIX_SOCKET")" = 600 ]
}

@test "names and messages stay text in SQL, shells, terminals, Markdown and CSV" {
    local name=$'=x\'); DROP TABLE jobs; -- $(touch pwned) |<b>\e[31m'
    jq -n --arg name "$name" '{$name, axes: {n: [$name]}, workload: {command: "echo \"$n\""}, measure: {rounds: 1}}' >job.yaml
    submit 0
    [ "$(jq -r .name <<<"$output")" = "$name" ]
    run -0 matrixctl results --name "$name" --case "*$name]" --format csv
    contains "$output" ",'=x'); DROP"
    run -0 matrixctl report "$name" --format markdown
    contains "$output" '\|&lt;b&gt;'
    lacks "$output$(matrixctl status)$(matrixctl results)$(cat daemon.log)" $'\e'
    prints_nothing find . -name pwned
}

@test "a build that fills the disk fails by itself, and the next job runs" {
    need_small_disk
    printf '%s\n' 'name: greedy' 'build: cat /dev/zero >"$MATRIX_BUILD/big"' 'check: "true"' >greedy.yaml
    check_job true
    run -0 on_small_disk 8m sh -ec '
        matrixctl pause; matrixctl submit greedy.yaml; matrixctl submit job.yaml; matrixctl resume
        matrixctl wait 2; matrixctl wait 1 || echo status $?'
    contains "$output" "the disk was full"
    contains "$output" "status 3"
}

@test "logs -f shows the end of a log that was capped" {
    echo 'max_log: 64K' >config.yaml
    check_job "seq 200000; touch $PWD/started; until [ -e $PWD/go ]; do sleep 0.02; done; echo the end"
    start_daemon --config config.yaml
    { echo x >probe && fallocate --punch-hole --length 1 probe; } || skip "needs holes in files"
    matrixctl submit job.yaml
    matrixctl logs 1 -f >followed 3>&- &
    local follower=$!
    eventually grep -q '^200000' followed
    touch go
    wait $follower
    grep -q 'the end' followed
}

@test "a held command ends with the daemon that gave it the device" {
    start_daemon
    matrixctl hold --device cpu -- sh -c 'touch held; exec sleep 600' 2>said 3>&- &
    local holder=$!
    eventually test -e held
    kill_daemon
    ends_with 4 $holder
    contains "$(cat said)" "the daemon stopped, and its lease with it"
}

@test "a restored backup does not give out the ids of later jobs" {
    check_job true
    submit 0
    matrixctl backup copy.db
    submit 0
    stop_daemon
    rm "$STATE"/matrix.db* && mv copy.db "$STATE/matrix.db"
    submit 0
    json '.job == 3'
}
