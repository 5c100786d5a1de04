#!/usr/bin/env bats
# From a CI runner: matrix-ci, the GitHub action and the GitLab job. runner.py stands in for the runners.
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck disable=SC2030,SC2031,SC2034 # no variable is meant to outlive its test, and the helpers read DAEMON
# shellcheck disable=SC2119,SC2120 # `run` passes the arguments

load helpers
load runner

# Everything is in the socket's folder, since other users cannot enter the test's own.
setup() {
    sandbox
    cd "$SOCKET_DIR" || return
    export RUNNER_TEMP=$PWD/temp
    mkdir temp
    forget_forges
    WRAPPER=()
    [[ -z ${SANITIZED:-} || $BATS_TEST_DESCRIPTION == *"two users"* ]] || skip "tests scripts, which are not sanitized"
}

# Usage: add_commits BRANCH COUNT [MERGED_BRANCH]
# Commits that change nothing, in the repository `upstream`.
add_commits() {
    local i
    for ((i = 0; i < $2; i++)); do
        printf 'commit refs/heads/%s\ncommitter test <test@example.invalid> now\ndata <<END\n%s %d\nEND\n' "$1" "$1" $i
        ((i)) || printf 'from refs/heads/%s^0\n%s' "$1" "${3:+merge refs/heads/$3^0$'\n'}"
    done | git -C upstream fast-import --quiet --date-format=now
}

# Usage: pull_request ANSWER [SPEC_LINE...]
# The program prints 42 at the merge base, ANSWER on the branch, and something else on main, which has moved on.
pull_request() {
    commit upstream benchmarks/job.yaml "$(printf '%s\n' 'name: ci' 'vars: {base: main, candidate: HEAD, label: none}' \
        'source: ..' 'variants: {baseline: {ref: "${base}"}, candidate: {ref: "${candidate}"}}' \
        'workload: {command: cat answer}' "${QUICK[@]}" "${@:2}")"
    add_commits main 40
    commit upstream answer 42
    FORK=$(git -C upstream rev-parse main)
    git -C upstream checkout --quiet -b topic
    commit upstream notes "on the branch"
    [ "$1" = 42 ] || commit upstream answer "$1"
    git -C upstream checkout --quiet main
    commit upstream answer "main has moved on"
    add_commits main 40
    HEAD=$(git -C upstream rev-parse topic)
    MAIN=$(git -C upstream rev-parse main)
}

# Usage: action [INPUTS_JSON [EVENT_JSON]]
action() {
    local event="{\"pull_request\": {\"base\": {\"sha\": \"$MAIN\"}, \"head\": {\"sha\": \"$HEAD\"}}}" context
    context=$(jq -n --argjson inputs "${1:-null}" --argjson event "${2:-$event}" --arg sha "$HEAD" \
        '{inputs: ({spec: "benchmarks/job.yaml"} + $inputs), github: {$event, $sha}}')
    env -C checkout "$TOOLS" "$ROOT/tests/e2e/runner.py" github "$ROOT/deploy/ci/action.yml" "$context" "${WRAPPER[@]}"
}

# Usage: compared REPORT BASELINE CANDIDATE
compared() {
    output=$(<"$1")
    json "[.variants[].revision] == [\"$2\", \"$3\"]"
}

@test "the example workflow passes actionlint, which also holds it to the action's inputs" {
    if ! command -v actionlint; then
        command -v micromamba || skip "needs actionlint, or micromamba to install it"
        PATH=$PATH:$(conda_with actionlint)
    fi
    git init --quiet .
    install -D -m 644 "$ROOT/deploy/ci/action.yml" .github/actions/matrixd/action.yml
    install -D -m 644 "$ROOT/deploy/ci/workflow.yml" .github/workflows/benchmarks.yml
    actionlint
    sed -i 's/ spec:/ speck:/' .github/workflows/benchmarks.yml
    run -1 actionlint
    contains "$output" 'missing input "spec"'
}

@test "the CI files match GitHub's and GitLab's schemas" {
    "$TOOLS" -m check_jsonschema --builtin-schema vendor.github-actions "$ROOT/deploy/ci/action.yml"
    "$TOOLS" -m check_jsonschema --builtin-schema vendor.github-workflows "$ROOT/deploy/ci/workflow.yml"
    "$TOOLS" -m check_jsonschema --builtin-schema vendor.gitlab-ci "$ROOT/deploy/ci/gitlab-ci.yml"
}

@test "the action compares a pull request with its merge base, from a clone of GitHub's merge commit alone" {
    pull_request 42 'check: echo "the label is $label"'
    git -C upstream branch merge main
    add_commits merge 1 topic
    check_out merge
    start_daemon
    local inputs
    inputs=$(jq -n --arg socket "$MATRIX_SOCKET" '{$socket, options: "--set=label=a b $(touch spliced)\n\n--name=renamed\n"}')
    MATRIX_SOCKET=$PWD/nothing run -0 action "$inputs"
    contains "$output" "job 1 submitted: renamed"
    contains "$output" "Gate: pass"
    compared temp/uploaded/matrixd-report/report.json "$FORK" "$HEAD"
    grep -F 'the label is a b $(touch spliced)' temp/uploaded/matrixd-report/job.log
    same "$(<temp/summary.md)" "$(matrixctl report 1 --format markdown)"
    output=$(<temp/outputs.json)
    json '.job == "1" and .gate == "pass"'
}

@test "the action exits with the gate, and still sums up and uploads" {
    pull_request 43 'build: echo "no compiler"; [ "$label" = none ]'
    check_out topic
    start_daemon
    run -1 action
    contains "$(<temp/summary.md)" "**failed parity**"
    [ "$(jq -r .gate temp/outputs.json)" = fail ]

    run -3 action '{"options": "--set=label=broken", "artifact": "second"}'
    contains "$(<temp/summary.md)" "The job failed"
    grep "no compiler" temp/uploaded/second/job.log
    [ "$(jq -c '[.job, .gate]' temp/outputs.json)" = '["2",""]' ]

    stop_daemon
    run -4 action '{"artifact": "third"}'
    contains "$(<temp/summary.md)" "no report"
    [ ! -e temp/uploaded/third ]
}

@test "a push is compared with what it replaced, and a base that cannot be had is refused" {
    pull_request 42
    check_out topic
    start_daemon
    run -0 action '{}' "{\"before\": \"$FORK\"}"
    compared temp/uploaded/matrixd-report/report.json "$FORK" "$HEAD"

    run -2 action '{}' '{"before": "0000000000000000000000000000000000000000"}'
    contains "$output" "the branch is new"
    run -2 action '{}' '{}'
    contains "$output" "no base"
    run -2 action '{"base": "1234567890123456789012345678901234567890"}'
    contains "$output" "cannot fetch 1234567890123456789012345678901234567890 from origin"
    run -2 action '{"base": "main:refs/heads/other"}'
    contains "$output" "no name to fetch"
    git -C upstream checkout --quiet --orphan unrelated
    commit upstream answer 0
    run -2 action '{"base": "unrelated"}'
    contains "$output" "no common ancestor"
    [ "$(matrixctl status --format json | jq length)" = 1 ]
}

@test "an older common ancestor that a shallow clone happens to show is not taken for the merge base" {
    pull_request 42
    # Each branch ends by merging a commit from before the merge base, which lies deeper than the first fetch goes.
    git -C upstream branch early "$FORK~1"
    add_commits topic 40
    add_commits topic 1 early
    add_commits main 1 early
    check_out topic
    git -C checkout fetch --quiet --depth=2 origin main topic
    same "$(git -C checkout merge-base origin/main HEAD)" "$(git -C upstream rev-parse early)"
    start_daemon
    env -C checkout matrix-ci submit --base main benchmarks/job.yaml
    compared checkout/matrix-artifacts/report.json "$FORK" "$(git -C upstream rev-parse topic)"
}

@test "cancelling the step cancels the job, by any of the runner's signals" {
    pull_request 42 "check: echo \$\$ >$PWD/checking; exec sleep 600"
    check_out topic
    start_daemon
    local signal job=0 runner
    for signal in INT TERM KILL; do
        rm -f checking
        action >log 2>&1 3>&- &
        runner=$!
        eventually test -s checking
        # Progress is in the log while the job runs.
        eventually grep "job $((++job)) submitted" log
        kill -s $signal "$(<temp/pid)"
        ends_with $((128 + $(kill -l $signal))) $runner
        eventually in_state $job cancelled
        [ ! -e "/proc/$(<checking)" ]
        contains "$(<temp/summary.md)" "no report"
    done
}

@test "the runner and the daemon are two users, and the checkout is private, shallow and deleted after the submit" {
    [ "$(id -u)" = 0 ] || skip "needs root, to act as two users"
    id daemon && id nobody || skip "needs the accounts daemon and nobody"
    pull_request 43 'check: echo "checked by $(id -un)"'
    check_out topic
    # The build folder may be closed to them.
    chmod 755 .
    mkdir bin service
    cp "$BUILD_DIR"/{matrixd,matrixctl,matrix-ci,matrix-run,matrix-worker} "$BUILD_DIR"/libmatrix-*.so bin
    echo "group: $(id -gn daemon)" >service/config.yaml
    chmod -R a+rX bin service
    chown daemon service
    chown -R nobody checkout upstream temp
    chmod 700 checkout upstream temp
    export PATH=$PWD/bin:/usr/bin:/bin MATRIX_SOCKET=$PWD/service/socket
    unset XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME
    local service=(setpriv --reuid daemon --regid "$(id -g daemon)" --clear-groups env HOME="$PWD/service")
    local outsider=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    WRAPPER=(setpriv --reuid nobody --regid "$(id -g nobody)" --groups "$(id -g daemon)" env HOME="$PWD/temp")
    "${service[@]}" matrixd --state-dir service/state --config service/config.yaml 2>"$BATS_TEST_TMPDIR/daemon.log" 3>&- &
    DAEMON=$!
    eventually matrixctl status
    run -2 "${service[@]}" ls checkout
    run -4 "${outsider[@]}" matrixctl status

    matrixctl pause
    action >log 2>&1 3>&- &
    local runner=$! status=0
    eventually in_state 1 queued
    rm -r checkout upstream
    matrixctl resume
    wait $runner || status=$?
    cat log
    [ $status = 1 ]
    compared temp/uploaded/matrixd-report/report.json "$FORK" "$HEAD"
    json ".cases[0].parity == \"failed\" and .owner == $(id -u nobody)"
    grep "checked by daemon" temp/uploaded/matrixd-report/job.log
    contains "$(<temp/summary.md)" "Gate: fail"
    [ "$(stat -c %U "$(jq -r .artifacts temp/outputs.json)/report.json")" = nobody ]
}

@test "the GitLab job measures the branch against the merge request's base, and keeps its artifacts" {
    pull_request 43
    git -C upstream branch merge main
    add_commits merge 1 topic
    check_out merge
    start_daemon
    CI_MERGE_REQUEST_DIFF_BASE_SHA=$FORK CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=$HEAD CI_COMMIT_SHA=$(git -C checkout rev-parse HEAD) \
        run -1 env -C checkout "$TOOLS" "$ROOT/tests/e2e/runner.py" gitlab "$ROOT/deploy/ci/gitlab-ci.yml"
    compared temp/uploaded/matrix-artifacts/report.json "$FORK" "$HEAD"
    contains "$(<temp/uploaded/matrix-artifacts/summary.md)" "Gate: fail"
}

@test "a summary that is too long keeps each table's worst rows and the gate" {
    native_job "${QUICK[@]}" "axes: {n: [$(seq -s , 60)]}" 'sweep: {part: [a, b]}' <<'END'
MX_BENCH(many)
{
    int *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT);
    while (mx_next(mx))
        *out = CANDIDATE && mx_axis_int(mx, "n") == 59;
}
END
    submit 1 job.yaml --artifacts matrix-artifacts
    matrix-ci summary >whole.md
    [ "$(grep -c 'many\[' whole.md)" = 120 ]
    matrix-ci summary --max-bytes "$(wc -c <whole.md)" | cmp - whole.md

    matrix-ci summary --max-bytes=3000 >cut.md
    cat cut.md
    (($(wc -c <cut.md) <= 3000 && $(wc -c <cut.md) > 2700))
    [ "$(grep -c 'many\[n=59\].*failed parity' cut.md)" = 2 ]
    grep "was cut to fit" cut.md
    contains "$(tail -n 1 cut.md)" "Gate: fail"
    run -2 matrix-ci summary --max-bytes 1M
}

@test "a summary fits GitHub's limit without a daemon too, and is never cut inside a log" {
    mkdir matrix-artifacts
    printf '{\n  "job": 7\n}\n' >matrix-artifacts/report.json
    { printf '### wide\n\n| case |\n|---|\n' && seq -f '| µs×%0100.0f |' 20000 && printf '\n**Gate: fail**\n'; } >matrix-artifacts/report.md
    matrix-ci summary >cut.md
    (($(wc -c <cut.md) <= 1048576 && $(wc -c <cut.md) > 1048576 - 300))
    cmp <(head -n 9000 cut.md) <(head -n 9000 matrix-artifacts/report.md)
    [ "$(tail -n 1 cut.md)" = "**Gate: fail**" ]

    { printf '### long\n\n| case |\n|---|\n| worst |\n\n````text\n```\n' && seq -f $'| %g\n' 2000 && printf '````\n\n**Gate: fail**\n'; } >matrix-artifacts/report.md
    run -0 matrix-ci summary --max-bytes 1000
    contains "$output" "| worst |"
    lacks "$output" '```'
    [ "${lines[-1]}" = "**Gate: fail**" ]
}
