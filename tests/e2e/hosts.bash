# shellcheck shell=bash
# Several daemons, each of which stands for a host. The test's own is the one that collects.

load ../e2e/history

declare -gA HOSTS=()

teardown() {
    stop_hosts
}

stop_hosts() {
    local name status=0
    for name in "${!HOSTS[@]}"; do
        stop_host "$name" || status=1
    done
    stop_daemon || status=1
    rm -rf "$SOCKET_DIR"
    return "$status"
}

# Usage: socket_of NAME
socket_of() {
    echo "$SOCKET_DIR/$1/matrixd.sock"
}

# Usage: start_host NAME...
start_host() {
    local name
    for name; do
        matrixd --state-dir "$PWD/$name-state" --socket "$(socket_of "$name")" 2>>"$name.log" 3>&- &
        HOSTS[$name]=$!
    done
    for name; do
        eventually on "$name" status
    done
}

# Usage: stop_host NAME
stop_host() {
    local pid=${HOSTS[$1]}
    unset "HOSTS[$1]"
    kill "$pid"
    wait "$pid" || { cat "$BATS_TEST_TMPDIR/$1.log" >&2 && return 1; }
}

# Usage: on NAME ARGUMENT...
on() {
    matrixctl --socket "$(socket_of "$1")" "${@:2}"
}

# Usage: nightly_job [SPEC_LINE...]
# Compares the last two commits of the project that `release` makes.
nightly_job() {
    reporting_job 'variants: {baseline: {ref: main~1}, candidate: {ref: main}}' "$@"
}

# Usage: count_jobs [HOST]
count_jobs() {
    matrixctl ${1:+--socket "$(socket_of "$1")"} status --limit 0 --format json | jq length
}
