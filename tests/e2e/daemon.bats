#!/usr/bin/env bats
# The daemon's command line, its socket and its protocol.
# shellcheck disable=SC2034 # helpers.bash reads DAEMON
# shellcheck disable=SC2016 # inner shells expand these
# bats file_tags=sanitize

load helpers

ask() {
    run -0 socat -t 30 - "UNIX-CONNECT:$MATRIX_SOCKET" < <(printf '%s\n' "$@")
    output=$(jq -s . <<<"$output")
}

@test "an embedded daemon lives as long as its command, and exits as it does" {
    run -7 matrixd --state-dir state -- sh -c 'matrixctl status && echo "$MATRIX_SOCKET" >socket; exit 7'
    [ -s socket ]
    [ ! -e "$(cat socket)" ]
    run -2 matrixd --state-dir state -- no-such-command
    contains "$output" "cannot run no-such-command"
}

@test "with no options, the daemon and the client find each other" {
    unset MATRIX_SOCKET
    matrixd 2>daemon.log 3>&- &
    DAEMON=$!
    eventually matrixctl status
    [ "$(stat -c %a "$XDG_RUNTIME_DIR/matrixd.sock" "$XDG_STATE_HOME/matrixd" | xargs)" = "600 700" ]
    run -4 matrixctl --socket "$SOCKET_DIR/other" status
    contains "$output" "no daemon answers at $SOCKET_DIR/other"
}

@test "a second daemon on the same state or socket is refused" {
    start_daemon
    run -3 matrixd --state-dir "$STATE" --socket "$SOCKET_DIR/other"
    contains "$output" "already using"
    run -3 matrixd --state-dir other --socket "$MATRIX_SOCKET"
    contains "$output" "another daemon is listening"
    run -2 matrixd --state-dir other --socket "$SOCKET_DIR/$(printf 'x%.0s' {1..120})"
    contains "$output" "too long"
    matrixctl status
}

@test "a daemon starts although the last one's lock takes a moment to go" {
    matrixd --state-dir state -- true
    flock state/daemon.lock sh -c 'touch locked; until [ -e go ]; do sleep 0.01; done; sleep 0.1' 3>&- &
    eventually test -e locked
    touch go
    matrixd --state-dir state -- matrixctl status
}

@test "a database from a newer release is refused untouched" {
    matrixd --state-dir state -- true
    sqlite3 state/matrix.db 'PRAGMA user_version = 999'
    cp state/matrix.db before
    run -3 matrixd --state-dir state -- true
    contains "$output" "newer matrixd"
    cmp state/matrix.db before
}

@test "a bad config file is refused with its place" {
    printf 'max_builds: 1\nenviroment: [X]\n' >config.yaml
    run -2 matrixd --state-dir state --config config.yaml -- true
    contains "$output" 'config.yaml:2: unknown key "enviroment": did you mean "environment"?'
}

@test "a script can submit and wait over the socket alone" {
    start_daemon
    ask '{"op": "hello"}' '{"op": "upload", "file": "data", "data": "aGkK"}' \
        '{"op": "submit", "spec": "name: raw\nfiles: [data]\ncheck: grep hi data"}' '{"op": "wait", "job": 1}' '{"op": "report", "job": "raw"}'
    json 'map(select(.event | not)) | all(.ok) and .[0].protocol == 1 and .[2].job == 1 and .[3].status.state == "done" and .[4].report.gate == "pass"'
}

@test "rubbish gets an error each, queues nothing, and harms no one" {
    start_daemon
    ask 'nonsense' '[]' '{"op": "staus"}' '{"op": "submit"}' '{"op": "submit", "spec": "name: x"}' '{"op": "report", "job": 1.5}' \
        '{"op": "upload", "file": "../escape", "data": ""}' '{"op": "submit", "spec": "name: x\nsource: /\ncheck: x"}' \
        '{"op": "submit", "spec": "name: x\nfiles: [y]\ncheck: x"}' '{"op": "results", "name": 3}' '{"op": "status"}'
    json '(.[:-1] | length == 10 and all(.ok == false and .kind == "input")) and .[-1].jobs == []'
    json '.[2].error | test("did you mean \"status\"")'
}
