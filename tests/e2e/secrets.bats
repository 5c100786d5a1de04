#!/usr/bin/env bats
# Secrets reach their jobs, and nothing that is published. All of them here are made up.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these, and `run` sets $stderr

load helpers
load harness

# Usage: unpublished PATTERN JOB...
# Requires that nothing which leaves the daemon matches, nor any file of its own that others could read.
unpublished() {
    local job
    mkdir -p published
    for job in "${@:2}"; do
        matrixctl report "$job" --artifacts "published/$job" >"published/$job.txt" 2>&1 || true
        socat -t 30 - "UNIX-CONNECT:$MATRIX_SOCKET" <<<"{\"op\": \"submission\", \"job\": $job}" >"published/$job.json"
        [ -e "published/$job/job.log" ]
    done
    matrixctl backup published/backup.db
    matrixctl schedule list --format json >published/schedules.json
    run -1 grep -rlE "$1" published daemon.log "$STATE"/matrix.db*
    prints_nothing find "$STATE" -path "$STATE/cache" -prune -o -type f -perm /077 -exec grep -lE "$1" {} \;
}

@test "secrets reach a job, its retry and its rerun, and are masked in all that it says" {
    cat >job.yaml <<END
name: leaky
vars: {login: }
env: {HEADER: "Bearer \${login}", DSN: "host=db password=madeup-dsn", SIZE: 3}
build: 'echo "\$HEADER" -H "X-Api-Key: madeup-build-1"'
check: |
  echo "\$login \$DSN \$PIP_INDEX_URL" | tee -a "$PWD/seen"
  [ -e "$PWD/go" ] || sleep 600
  printf %s "\$login" | base64
  echo "\${PIP_INDEX_URL#*me:}"
  false
END
    PIP_INDEX_URL=https://me:madeup-index@example.invalid start_daemon
    matrixctl submit job.yaml --set login=madeup-login
    eventually sh -c 'matrixctl logs 1 | grep "^(withheld) host=db password=(withheld) "'
    stop_daemon
    touch go
    PIP_INDEX_URL=https://me:madeup-later@example.invalid start_daemon
    run -1 --separate-stderr matrixctl wait 1 --format json
    json '.variants[0] | .environment.variables.SIZE == "3" and (.check.log | contains("(withheld)"))'
    run -1 matrixctl rerun 1 --wait
    [ "$(grep -c '^madeup-login host=db password=madeup-dsn https://me:madeup-' seen)" = 3 ]
    stop_daemon
    start_daemon
    unpublished "madeup|$(printf madeup-login | base64)" 1 2

    matrixctl gc --max-size 0
    run -1 matrixctl rerun 1 --wait
    [ "$(grep -c ^madeup-login seen)" = 4 ]
    rm -r "$STATE/jobs/1"
    run -2 matrixctl rerun 1
    contains "$output" "no backup has them"
}

# bats test_tags=sanitize
@test "a sweep's names, a harness's files and an import are masked" {
    harness_job 'vars: {password: }' 'sweep: {password: [madeup-1, madeup-2]}' "${QUICK[@]}" <<'END'
entry "f" 1 "\"label\": \"$password\""
END
    submit 0
    json '.jobs | map(.name) == ["harness[password=(withheld)]", "harness[password=(withheld)]"]'
    echo '{"context": {"host_name": "https://me:madeup-3@x"}, "benchmarks": [{"name": "f", "real_time": 1, "time_unit": "us"}]}' >result.json
    matrixctl import result.json
    unpublished madeup 1 2 3 4
    grep -rqF '"label": "(withheld)"' published/2/outputs
}

# bats test_tags=sanitize
@test "a schedule keeps its secrets apart, and fails with the cause once they are gone" {
    printf '%s\n' 'name: nightly' 'vars: {hub_token: }' "check: echo \$hub_token | tee $PWD/seen; false" \
        "schedule: {cron: '0 2 1 1 *', notify: 'echo \$hub_token | tee $PWD/told'}" >job.yaml
    start_daemon
    matrixctl schedule add job.yaml --set hub_token=madeup-hub
    run -1 matrixctl schedule run nightly --wait
    [ "$(cat seen told | xargs)" = "madeup-hub madeup-hub" ]
    unpublished madeup 1
    rm "$STATE"/schedules/*/submission.json
    run -3 matrixctl schedule run nightly --wait
    contains "$output" "no backup has them"
}

@test "a submitter's environment replaces the daemon's, less its unasked secrets, and is not stored" {
    OMP_PLACES=daemon start_daemon
    jq -nc --arg spec "name: x
check: echo \"\$UV_TOKEN \${OMP_PLACES:-none} \${GH_TOKEN:-none} \$ALGO\" | /usr/bin/tee $PWD/seen" \
        '{op: "submit", $spec, environment: {UV_TOKEN: "madeup-uv", GH_TOKEN: "madeup-other", ALGO: "fast"}}' |
        socat -t 30 - "UNIX-CONNECT:$MATRIX_SOCKET"
    matrixctl wait 1
    [ "$(cat seen)" = "madeup-uv none none fast" ]
    unpublished madeup 1
    run -1 grep -r madeup-other "$STATE"
}

# bats test_tags=sanitize
@test "a secret is masked where a long log is cut into pieces, and while it is half written" {
    printf '%s\n' 'name: a' 'vars: {hub_token: }' 'check: |' '  yes "$hub_token" | head -c 900000' \
        "  echo; printf 'half %.6s' \$hub_token; touch $PWD/half; until [ -e $PWD/go ]; do sleep 0.02; done" \
        '  echo "${hub_token#??????}"' >job.yaml
    start_daemon
    matrixctl submit job.yaml --set hub_token=madeup-hu
    eventually test -e half
    [ "$(matrixctl logs 1 | grep -v '^==' | sort -u | xargs)" = "(withheld)" ]
    touch go
    matrixctl wait 1
    [ "$(matrixctl logs 1 | tail -1)" = "half (withheld)" ]
}

# bats test_tags=sanitize
@test "matrixctl's own messages are masked" {
    printf '%s\n' 'name: a' 'vars: {hub_token: }' 'env: {URL: "x/${hub_token}"}' 'check: "true"' >job.yaml
    run -0 matrixctl validate job.yaml --set hub_token=madeup-hub
    contains "$output" "x/(withheld)"
    lacks "$output" madeup
    echo 'timeout: ${hub_token}' >>job.yaml
    run -2 matrixctl validate job.yaml --set hub_token=madeup-hub
    contains "$output" '"(withheld)"'
}

@test "only its owner may repeat a job that has secrets" {
    [ "$(id -u)" = 0 ] && id nobody || skip "needs root, and the account nobody"
    printf '%s\n' 'name: a' 'vars: {hub_token: ""}' 'check: "true"' >job.yaml
    submit 0
    submit 0 job.yaml --set hub_token=madeup-hub
    cp "$BUILD_DIR/matrixctl" "$SOCKET_DIR"
    chmod a+rwx "$SOCKET_DIR" "$MATRIX_SOCKET"
    local guest=(setpriv --reuid nobody --regid "$(id -g)" --clear-groups "$SOCKET_DIR/matrixctl")
    "${guest[@]}" rerun 1 --wait
    run -2 "${guest[@]}" rerun 2
    contains "$output" "since it has secrets, repeating job 2 is for"
}

@test "no published digest confirms a guess at a secret" {
    for password in madeup-1 madeup-2; do
        printf '%s\n' 'name: a' "build: true --password=madeup-1" "workload: {command: echo x || tool --password=$password}" \
            "${QUICK[@]}" >job.yaml
        submit 0
        jq -c '.variants[0].environment | [.spec_sha256, .workload_sha256, .build.key]' <<<"$output" >>digests
    done
    [ "$(uniq digests | wc -l)" = 1 ]
    rm -r "$STATE/cache"
    submit 0
    lacks "$(cat digests)" "$(jq -r '.variants[0].environment.build.key' <<<"$output")"
}
