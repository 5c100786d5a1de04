# shellcheck shell=bash
# shellcheck disable=SC2034,SC2120 # the tests use these variables, and pass those arguments
# What the workflow tests share. Each test gets its own folder, home, state and socket.

bats_require_minimum_version 1.5.0
load ../environments

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD_DIR=${BUILD_DIR:-$ROOT/build}

setup() {
    sandbox
}

teardown() {
    stop_daemon
    rm -rf "$SOCKET_DIR"
}

sandbox() {
    cd "$BATS_TEST_TMPDIR" || return
    # A socket's path must be short, and the test's folder may not be.
    SOCKET_DIR=$(mktemp -d /tmp/matrix-test.XXXXXX)
    STATE=$PWD/state
    export PATH=$BUILD_DIR:$PATH MATRIX_SOCKET=$SOCKET_DIR/socket
    export XDG_CONFIG_HOME=$PWD/xdg-config XDG_STATE_HOME=$PWD/xdg-state XDG_CACHE_HOME=$PWD/xdg-cache XDG_RUNTIME_DIR=$SOCKET_DIR
    export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.invalid
    export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.invalid
}

# Usage: eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + 60)) tries=0
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS > deadline)); then
            echo "never came true: $*" >&2
            return 1
        fi
        if ((++tries < 5)); then sleep 0.02; else sleep 0.1; fi
    done
}

# Usage: start_daemon [OPTION...]
start_daemon() {
    matrixd --state-dir "$STATE" --socket "$MATRIX_SOCKET" "$@" 2>>"$BATS_TEST_TMPDIR/daemon.log" 3>&- &
    DAEMON=$!
    eventually matrixctl status
}

# Fails unless the daemon exits cleanly, which under the sanitizers means without leaks.
stop_daemon() {
    [ -n "${DAEMON:-}" ] || return 0
    local pid=$DAEMON
    DAEMON=
    kill "$pid"
    wait "$pid" || { cat "$BATS_TEST_TMPDIR/daemon.log" >&2 && return 1; }
}

kill_daemon() {
    kill -9 "$DAEMON"
    wait "$DAEMON" 2>/dev/null || true
    DAEMON=
}

# Usage: submit STATUS [SPEC [OPTION...]]
# Waits for the job, requires that exit status, and leaves the JSON report in $output. Profiles and first calls would
# double the time of most jobs here, so only those of a test that sets WHOLE_JOBS have them.
submit() {
    local options=(--verdicts-only)
    [ -z "${WHOLE_JOBS:-}" ] || options=()
    [ -n "${DAEMON:-}" ] || start_daemon
    run "-$1" --separate-stderr matrixctl submit "${2:-job.yaml}" --wait --format json "${options[@]}" "${@:3}"
}

# Usage: json EXPRESSION
# Requires a jq expression to be true of $output, in each of its answers, of which there must be one. Here `all` of
# nothing is an error. `row(NAME)` is the report's entry for that case, and `remarks` are an entry's notes, less those
# that a busy machine can bring about.
json() {
    # shellcheck disable=SC2016 # jq's variable
    local defined='def row($name): first(.cases[] | select(.case == $name)) // error("no case \($name)");
        def remarks: .notes | map(select(test("has a slow first call|rare slow calls|reading the result is timed|drifts (within|over)|two-humped") | not));
        def all(items; condition): [items | condition] | if length > 0 then all else error("all of nothing") end;
        def all(condition): all(.[]; condition);'
    # shellcheck disable=SC2154 # `run` sets it
    "${QUICK_JQ:-jq}" -ne "$defined all(inputs; $1)" <<<"$output" >/dev/null || { echo "not true: $1" >&2 && return 1; }
}

# Usage: json_in FILE EXPRESSION
json_in() {
    local output
    output=$(<"$1") && json "$2"
}

# Usage: contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] || { printf 'expected to find: %s\nin: %s\n' "$2" "$1" >&2 && return 1; }
}

# Usage: lacks TEXT PART
# An empty text fails, since that is what a command that failed leaves.
lacks() {
    [[ -n $1 && $1 != *"$2"* ]] || { printf 'expected not to find: %s\nin: %s\n' "$2" "$1" >&2 && return 1; }
}

# Usage: same TEXT TEXT
# Empty texts fail, as in `lacks`.
same() {
    [[ -n $1 && $1 == "$2" ]] || { printf 'expected the same, and not nothing:\n%s\nand:\n%s\n' "$1" "$2" >&2 && return 1; }
}

# Usage: prints_nothing COMMAND...
# It must succeed too.
prints_nothing() {
    local printed
    printed=$("$@") || return
    [ -z "$printed" ] || { echo "expected nothing, and found: $printed" >&2 && return 1; }
}

# Usage: ends_with STATUS PID
ends_with() {
    local status=0
    wait "$2" || status=$?
    [ "$status" = "$1" ] || { echo "expected status $1, and found $status" >&2 && return 1; }
}

# Usage: in_state JOB STATE
in_state() {
    [ "$(matrixctl status "$1" --format json | "${QUICK_JQ:-jq}" -r .state)" = "$2" ]
}

# Usage: commit REPOSITORY FILE CONTENT
commit() {
    [ -e "$1/.git" ] || git init --quiet --initial-branch=main "$1"
    mkdir -p "$(dirname "$1/$2")"
    printf '%s\n' "$3" >"$1/$2"
    git -C "$1" add --all
    git -C "$1" commit --quiet --message "Change $2"
}

# Usage: native_job [SPEC_LINE...] <SOURCE
# Writes job.yaml for a C workload that is built twice: with CANDIDATE defined as 0, and as 1.
native_job() {
    { echo '#include <matrix/workload.h>' && cat; } >bench.c
    cat >job.yaml <<'END'
name: native
files: [bench.c]
variants: {baseline: {env: {CANDIDATE: 0}}, candidate: {env: {CANDIDATE: 1}}}
build: cc -O1 $MATRIX_CFLAGS -DCANDIDATE=$CANDIDATE -shared -fPIC bench.c -o "$MATRIX_BUILD/bench.so" -lm
workload: {native: "${MATRIX_BUILD}/bench.so"}
END
    printf '%s\n' "$@" >>job.yaml
}

# Usage: python_job [SPEC_LINE...] <SOURCE
# The same for Python, where CANDIDATE is False and True. PYTHON names the interpreter.
python_job() {
    { printf 'import os\nCANDIDATE = os.environ["MATRIX_VARIANT"] == "candidate"\n' && cat; } >bench.py
    printf '%s\n' "name: python" "variants: {baseline: {}, candidate: {}}" "workload: {python: bench.py}" \
        "python: ${PYTHON:-python3}" "$@" >job.yaml
}

# For specs whose tests are about parity: one round, which decides nothing about speed.
# shellcheck disable=SC2034
QUICK=('measure: {rounds: 1}' 'gate: {unsure: pass}')

# Prints the CUDA toolkit's folder, or fails.
toolkit() {
    local nvcc
    nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc) && dirname "$(dirname "$nvcc")"
}
