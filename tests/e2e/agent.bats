#!/usr/bin/env bats
# matrix-agent, which carries out a schedule's runs.

load helpers

has_outcome() {
    [ "$(matrixctl schedule list --format json | jq -r '.[0].runs[0].outcome')" = "$1" ]
}

@test "a run that release 0.1 left open goes on with the job that it had" {
    cp -r "$BATS_TEST_DIRNAME/released/state" "$STATE"
    sqlite3 "$STATE/matrix.db" <"$STATE/matrix.sql"
    sqlite3 "$STATE/matrix.db" 'UPDATE schedules SET due = 1 << 40; UPDATE runs SET outcome = NULL'
    start_daemon
    eventually has_outcome pass
    run -0 matrixctl schedule list --format json
    json '[.[0].runs[].job] == [3]'
}

@test "an agent says how it is started, and refuses a run that does not exist" {
    run -2 matrix-agent
    contains "$output" "matrixd starts this program"
    start_daemon
    run -2 matrix-agent 9
    contains "$output" "there is no run 9"
}
