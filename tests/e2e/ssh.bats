#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016 # `run --separate-stderr` sets $stderr; the jobs' shells expand variables
# Daemons that are reached through ssh, with a real sshd on loopback that has keys and a config of its own.

load hosts
load fakes

setup() {
    sandbox
    SSHD_PROGRAM=$(PATH=$PATH:/usr/sbin command -v sshd) || skip "needs sshd: deploy/setup test"
    command -v ssh >/dev/null || skip "needs ssh: deploy/setup test"
    start_sshd
}

teardown() {
    stop_sshd
    stop_hosts
}

sshd_has_settled() {
    grep -q "Server listening" ssh/log || ! kill -0 "$SSHD"
}

start_sshd() {
    mkdir ssh bin home
    ssh-keygen -q -t ed25519 -N '' -f ssh/host
    ssh-keygen -q -t ed25519 -N '' -f ssh/user
    # Its service would make this folder, which it needs when it is root.
    [ "$(id -u)" != 0 ] || mkdir -p /run/sshd
    printf '%s\n' "ListenAddress 127.0.0.1" "HostKey $PWD/ssh/host" "AuthorizedKeysFile $PWD/ssh/user.pub" "PidFile none" \
        "StrictModes no" "PermitUserRC no" "PasswordAuthentication no" "KbdInteractiveAuthentication no" \
        "DisableForwarding yes" "AcceptEnv XDG_RUNTIME_DIR LOGIN_SCRIPT" "SetEnv HOME=$PWD/home" \
        'ForceCommand eval "$LOGIN_SCRIPT"; eval "$SSH_ORIGINAL_COMMAND"' >ssh/sshd_config
    for _ in 1 2 3 4 5; do
        PORT=$((20000 + RANDOM % 10000))
        : >ssh/log
        "$SSHD_PROGRAM" -D -f "$PWD/ssh/sshd_config" -E "$PWD/ssh/log" -p "$PORT" 3>&- &
        SSHD=$!
        eventually sshd_has_settled
        ! grep -q "Server listening" ssh/log || break
    done
    # Otherwise the port is somebody else's.
    contains "$(cat ssh/log)" "Server listening"
    echo "loopback $(cat ssh/host.pub)" >ssh/known_hosts
    {
        printf 'Host %s\n SetEnv XDG_RUNTIME_DIR=%s\n' a100 "$SOCKET_DIR/a100" h100 "$SOCKET_DIR/h100"
        printf 'Host %s\n SetEnv XDG_RUNTIME_DIR=%s "LOGIN_SCRIPT=%s"\n' chatty "$SOCKET_DIR/a100" "printf Welcome" \
            closed "$SOCKET_DIR/a100" "echo Closed for repairs; exec sh"
        printf '%s\n' "Host *" "HostName 127.0.0.1" "Port $PORT" "HostKeyAlias loopback" "IdentityFile $PWD/ssh/user" \
            "IdentitiesOnly yes" "IdentityAgent none" "UserKnownHostsFile $PWD/ssh/known_hosts" "UpdateHostKeys no" \
            "BatchMode yes" "KexAlgorithms curve25519-sha256" "RequestTTY force" "RemoteCommand tmux"
    } >ssh/config
    # ssh finds its config by the user's entry in passwd, and not by HOME.
    printf '#!/bin/sh\necho $$ >>"%s"\nexec "%s" -F "%s" "$@"\n' "$PWD/ssh/pids" "$(command -v ssh)" "$PWD/ssh/config" >bin/ssh
    chmod +x bin/ssh
    PATH=$PWD/bin:$PATH
}

stop_sshd() {
    [ -n "${SSHD:-}" ] || return 0
    kill "$SSHD"
    wait "$SSHD" || true
    SSHD=
}

# Orphans may stay zombies for a while.
no_ssh_is_left() {
    [ -s ssh/pids ] || return
    [ "$(ps -o stat= -p "$(paste -sd, ssh/pids)" | grep -cv ^Z)" = 0 ]
}

@test "the manual's nightly pull makes one site of two hosts, and goes on when one is down" {
    need_fakes
    release 100 100
    nightly_job "device: gpu" "measure: {trace: false, rounds: 1}" "gate: {unsure: pass}"
    local host
    for host in a100 h100; do
        mkdir -p "$host-gpus/0"
        echo "Scripted ${host^^}" >"$host-gpus/0/model"
        CUDA_FAKE_DIR=$PWD/$host-gpus start_host "$host"
        on "$host" submit job.yaml --wait --verdicts-only
    done
    start_daemon
    sed -n '/^#!\/bin\/sh/,/^```/p' "$ROOT/docs/hosts.md" | sed '$d' >pull
    sh pull
    run -0 matrixctl results --latest --variant candidate --metric time_ns --columns device
    contains "$output" "Scripted A100"
    contains "$output" "Scripted H100"
    contains "$(cat public/index.html)" "Scripted A100"
    contains "$(cat public/index.html)" "Scripted H100"

    echo '{name: n, check: "true"}' | on h100 submit - --wait
    stop_host a100
    sed -i "s|^Host a100\$|&\n User no-such-user|" ssh/config
    run -1 sh pull
    contains "$output" "cannot reach a100"
    contains "$output" "h100.jsonl has 2 jobs: 1 new"
    [ "$(count_jobs)" = 3 ]
    no_ssh_is_left
}

# bats test_tags=sanitize
@test "a local checkout is submitted, bisected and fetched through ssh, and what needs the host is refused" {
    start_host a100
    release 100 100 200
    nightly_job
    export MATRIX_SOCKET=ssh://a100
    run -1 --separate-stderr matrixctl submit job.yaml --wait --verdicts-only --format json --artifacts out
    json ".owner == $(id -u) and .cases[0].ratio == 2"
    [ -s out/report.html ]
    run -0 matrixctl bisect 1 --socket "ssh://$(id -un)@127.0.0.1:$PORT$(socket_of a100)"
    contains "$output" "$(revision main | cut -c -7)"
    matrixctl backup copy.db
    same "$(sqlite3 copy.db 'SELECT name FROM jobs WHERE id = 1')" lib
    matrixctl import "$BATS_TEST_DIRNAME/archives/format-1.jsonl"
    matrixctl site public
    [ -s public/index.html ]
    ln -s "$(socket_of a100)" 'home/a $(touch run) ;b'
    run -0 matrixctl status swept --socket 'ssh://chatty/~/a $(touch run) ;b'

    for command in "hold -- true" "debug 1 f" doctor; do
        # shellcheck disable=SC2086 # it is meant to be split
        run -2 matrixctl $command
        contains "$output" "only on the daemon's own host"
    done
    echo '{name: n, check: "true", variants: {a: {path: project, in_place: true}}}' >place.yaml
    run -2 matrixctl submit place.yaml
    contains "$output" "the daemon is on another host"
    echo 'schedule: {cron: "@daily"}' >>job.yaml
    run -2 matrixctl schedule add job.yaml
    contains "$output" "the daemon is on another host"
    no_ssh_is_left
}

@test "each way not to get through has its own message" {
    local address
    for address in ssh:// ssh://-oProxyCommand=x 'ssh://a;b' 'ssh://$(id)@a' ssh://me:hunter2@a100 'ssh://a b' ssh://a100:0; do
        run -2 matrixctl status --socket "$address"
        lacks "$output" hunter2
    done
    [ ! -e ssh/pids ]
    run -4 matrixctl status --socket "ssh://a100$(socket_of a100)"
    contains "$output" "on a100, no daemon answers at $(socket_of a100)"
    run -4 matrixctl status --socket ssh://closed
    contains "$output" "which printed: Closed for repairs"
    if ! PATH=/usr/local/bin:/usr/bin:/bin command -v matrixctl; then
        cp "$BUILD_DIR/matrixctl" bin/alone
        run -4 alone status --socket ssh://a100
        contains "$output" "matrixctl is not found on a100"
        HOME=$PWD/home sh -c "${lines[-1]}"
        start_host a100
        alone status --socket ssh://a100
    fi
    run -4 env PATH=/nonexistent "$BUILD_DIR/matrixctl" status --socket ssh://a100
    contains "$output" "install OpenSSH"
    : >ssh/user.pub
    commit project file text
    run -4 env -C project MATRIX_SOCKET=ssh://a100 matrixctl ab -- true
    contains "$output" "Permission denied"
    contains "$output" "cannot reach a100"
}

@test "a client that is interrupted or killed leaves no ssh, and its attached job is cancelled" {
    start_host a100
    local signal job=0
    for signal in INT KILL; do
        echo "{name: n, check: 'touch $PWD/$signal; sleep 600'}" >job.yaml
        env --default-signal=INT matrixctl --socket ssh://a100 submit job.yaml --wait --cancel-on-exit 3>&- &
        eventually test -e "$signal"
        kill "-$signal" $!
        wait $! || true
        run -3 --separate-stderr on a100 wait $((++job)) --format json
        json '.state == "cancelled"'
        eventually no_ssh_is_left
    done
}
