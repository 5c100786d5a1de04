#!/usr/bin/env bats
# A lease's commands in history, and on another host.

load history

# bats test_tags=thorough
@test "changes shows when a host began to lock its clocks, and an archive carries the commands but no outcomes" {
    reporting_job
    for _ in 1 2 3 4 5 6; do
        release 100
        submit 0
    done
    stop_daemon
    echo 'lease: {before: echo 1200 MHz}' >config.yaml
    start_daemon --config config.yaml
    for _ in 1 2 3 4 5 6; do
        release 200
        submit 0
    done
    run -0 matrixctl changes
    contains "$output" "lease.before"

    matrixctl export --layout archive jobs.archive
    stop_daemon
    STATE=$PWD/other start_daemon
    matrixctl import jobs.archive
    run -0 matrixctl report lib --format json
    json '.lease.before.output == "1200 MHz"'
    contains "$(matrixctl metrics)" 'matrixd_jobs_total{executor="local",outcome="pass"} 0'
}
