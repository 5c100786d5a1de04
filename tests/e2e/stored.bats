#!/usr/bin/env bats
# The state folder: files, what gc spares, a deleted database, a wrong clock, and an upgrade.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these, and `run` sets $stderr

load helpers

sql() {
    sqlite3 "$STATE/matrix.db" "$@"
}

# Usage: copies NAME
# Counts the different files of that name in the jobs' folders.
copies() {
    find "$STATE/jobs" -name "$1" -printf '%i\n' | sort -u | wc -l
}

@test "a file is stored once, and sent only if it is missing" {
    head -c 1M /dev/urandom >data
    cp data twin && chmod +x twin
    printf '%s\n' 'name: a' 'files: [data, twin]' "check: cmp data $PWD/data; test -x twin; ! test -x data" >job.yaml
    submit 0
    socat -r sent "UNIX-LISTEN:$SOCKET_DIR/relay" "UNIX-CONNECT:$MATRIX_SOCKET" 3>&- &
    eventually test -S "$SOCKET_DIR/relay"
    MATRIX_SOCKET=$SOCKET_DIR/relay submit 0
    [ -s sent ]
    [ "$(wc -c <sent)" -lt 10000 ]
    [ "$(copies data)" = 1 ]
    echo more >>data
    submit 0
    [ "$(copies data)" = 2 ]
}

@test "a stored file that a job has written to is not used again" {
    echo right >data
    printf '%s\n' 'name: a' 'files: [data]' 'check: grep -x right data' >job.yaml
    submit 0
    chmod u+w "$STATE/jobs/1/files/data"
    echo wrong >"$STATE/jobs/1/files/data"
    chmod u-w "$STATE/jobs/1/files/data"
    run -3 matrixctl rerun 1
    contains "$output" "a job has written to data"
    submit 0
}

# bats test_tags=sanitize
@test "gc counts files, and takes only large ones that nothing waits for" {
    mkdir inputs
    head -c 1M /dev/urandom >inputs/large
    echo small >inputs/small
    printf '%s\n' 'name: a' 'files: [inputs]' 'check: test -s inputs/large' 'schedule: "0 2 29 2 *"' >job.yaml
    submit 0
    matrixctl pause
    matrixctl submit job.yaml
    run -0 matrixctl gc --max-size 0 --format json
    json '.kept_bytes > 1e6 and .kept_bytes < 2e6'
    matrixctl resume
    matrixctl wait 2
    matrixctl schedule add job.yaml
    matrixctl gc --max-size 0
    matrixctl rerun 1 --wait
    matrixctl schedule remove a
    run -0 matrixctl gc --max-size 0 --format json
    json '.kept_bytes > 0 and .kept_bytes < 1e5'
    [ "$(copies large) $(copies small)" = "0 1" ]
    run -2 matrixctl rerun 1
    contains "$output" "gc has removed some of the job's files"
    submit 0
}

# bats test_tags=sanitize
@test "gc never takes uncommitted changes that were measured" {
    commit project text committed
    echo measured >project/text
    printf '%s\n' 'name: a' 'source: project' 'variants: {a: {ref: HEAD}, b: {path: project}}' 'check: "true"' >job.yaml
    submit 0
    snapshot=$(jq -r '.variants[1].snapshot' <<<"$output")
    git -C project checkout --quiet text
    touch -d yesterday "$STATE"/sources/*
    run -0 matrixctl gc --max-size 0
    contains "$output" "holds uncommitted changes that were measured"
    [ ! -e "$STATE/sources/$(git -C project rev-parse HEAD).pack" ]
    git -C project unpack-objects <"$STATE/sources/$snapshot.pack"
    git -C project restore --source "$snapshot" .
    [ "$(cat project/text)" = measured ]
}

# bats test_tags=sanitize
@test "nothing is lost when a job deletes the database, a part of it, or the whole state folder" {
    printf '%s\n' 'name: a' 'vars: {harm: "true"}' "check: cd $STATE; eval \"\$harm\"" >job.yaml
    submit 0
    for harm in 'rm matrix.db*' 'rm matrix.db' 'rm matrix.db-wal' 'rm matrix.db-shm' 'rm matrix.db*; echo other >matrix.db'; do
        matrixctl submit job.yaml --set "harm=$harm" --wait >/dev/null
    done
    rm -r "$STATE"/matrix.db{,-wal,-shm}
    eventually test -e "$STATE/matrix.db"
    # The daemon may put the database back before rm has ended.
    rm -rf "$STATE" || true
    submit 0
    run -3 flock --nonblock --conflict-exit-code 3 "$STATE/daemon.lock" true
    kill_daemon
    start_daemon
    run -0 matrixctl status --format json
    json 'length == 7 and all(.gate == "pass")'
    [ "$(sql 'PRAGMA integrity_check')" = ok ]
    contains "$(cat daemon.log)" "written anew with nothing lost"
}

@test "what a clock that was ahead left behind holds up neither schedules, history nor gc" {
    printf '%s\n' 'name: a' 'build: "true"' 'workload: {command: echo x}' 'schedule: "0 2 29 2 *"' "${QUICK[@]}" >job.yaml
    submit 0
    matrixctl schedule add job.yaml
    stop_daemon
    local due ahead=$((10 * 365 * 86400))
    due=$(sql 'SELECT due FROM schedules')
    sql "UPDATE schedules SET due = due + $ahead; UPDATE jobs SET measured_at = measured_at + $ahead;
        UPDATE measurements SET ordinal = ordinal + $ahead"
    touch -d '10 years' "$STATE"/cache/builds/*
    start_daemon
    [ "$(sql 'SELECT due FROM schedules')" = "$due" ]
    matrixctl gc --max-size 0
    prints_nothing find "$STATE/cache/builds" -mindepth 1 -type d
    submit 0
    submit 0
    run -0 matrixctl results --latest --metric completed_ns --format json
    json 'map(.job) == [3]'
}

# bats test_tags=sanitize
@test "the state folder of release 0.1 opens whole, without its secrets, and its jobs and schedule run" {
    cp -r "$BATS_TEST_DIRNAME/released/state" "$STATE"
    sql <"$STATE/matrix.sql"
    sql 'UPDATE schedules SET due = 1 << 40'
    local before
    local tables=('SELECT job, name, case_name, variant, revision, time, metric, value FROM results ORDER BY 1, 3, 4, 7'
        'SELECT * FROM verdicts' 'SELECT * FROM rounds')
    before=$(sql "${tables[@]}")
    sql "SELECT value FROM environments, json_tree(environment) WHERE job = 4 AND key IN ('key', 'spec_sha256', 'workload_sha256')" >digests
    [ "$(wc -l <digests)" = 3 ]
    grep -q madeup "$STATE/matrix.db"
    start_daemon
    [ "$(sql "${tables[@]}")" = "$before" ]
    run -0 matrixctl report 1 --format json
    json '.cases | length == 2 and all(.parity == "passed")'
    contains "$(matrixctl logs 2)" "Bearer (withheld) host=db password=(withheld)"

    matrixctl resume
    matrixctl wait 6
    contains "$(matrixctl logs 6)" "$(printf 'madeup-queued\ndata\n' | cksum)"
    matrixctl schedule run nightly --wait
    contains "$(matrixctl logs 7)" "$(printf 'madeup-scheduled\ndata\n' | cksum)"
    run -1 matrixctl rerun 2 --wait
    contains "$output" "$(printf 'madeup-finished\ndata\n' | cksum)"
    matrixctl rerun 1 --wait

    for job in {2..8}; do matrixctl report "$job" --artifacts "out/$job" >/dev/null || [ -e "out/$job/job.log" ]; done
    matrixctl backup out/backup.db
    run -1 grep -rl -e madeup -f digests out "$STATE"/matrix.db* daemon.log
    [ "$(sql "SELECT count(DISTINCT series) FROM results WHERE name = 'rotated' AND metric = 'completed_ns'")" = 1 ]
}
