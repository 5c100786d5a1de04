#!/usr/bin/env bats
# The comment on a pull request, and the trailers that it offers. forge.py stands in for GitHub and GitLab.
# shellcheck disable=SC2016 # the jobs' shells and jq expand these
# shellcheck disable=SC2030,SC2031 # no variable is meant to outlive its test

load helpers
load runner

setup() {
    sandbox
    forget_forges
    export RUNNER_TEMP=$PWD/temp
    mkdir temp forge
}

teardown() {
    [ -z "${FORGE:-}" ] || kill "$FORGE"
    stop_daemon
    rm -rf "$SOCKET_DIR"
}

start_forge() {
    python3 "$ROOT/tests/e2e/forge.py" forge 3>&- &
    FORGE=$!
    eventually test -s forge/url
    URL=$(<forge/url)
}

# Usage: push ANSWER [GIT_COMMIT_OPTION...]
# Adds a commit to the pull request, whose program prints 42 at its base.
push() {
    if [ ! -e upstream ]; then
        commit upstream benchmarks/job.yaml "$(printf '%s\n' 'name: ci' 'vars: {base: main, candidate: HEAD}' 'source: ..' \
            'variants: {baseline: {ref: "${base}"}, candidate: {ref: "${candidate}"}}' 'check: env' \
            'workload: {command: cat answer}' "${QUICK[@]}")"
        commit upstream answer 42
        BASE=$(git -C upstream rev-parse HEAD)
    fi
    echo "$1" >upstream/answer
    git -C upstream commit --quiet --all --allow-empty --message Push "${@:2}"
    git -C upstream rev-parse HEAD >forge/head
    check_out main
}

# Usage: action RUN TOKEN GPU
action() {
    local context
    context=$(jq -n --arg token "$2" --arg gpu "$3" --arg base "$BASE" --arg head "$(<forge/head)" \
        '{inputs: {spec: "benchmarks/job.yaml", artifact: $gpu, options: "--verdicts-only"}, matrix: {$gpu},
          github: {$token, event: {pull_request: {number: 7, base: {sha: $base}, head: {sha: $head}}}}}')
    rm -rf temp/uploaded
    GITHUB_API_URL=$URL/api/v3 GITHUB_SERVER_URL=$URL GITHUB_REPOSITORY=acme/lib GITHUB_RUN_ID=$1 GITHUB_JOB=compare \
        env -C checkout "$TOOLS" "$ROOT/tests/e2e/runner.py" github "$ROOT/deploy/ci/action.yml" "$context"
}

the_comment() {
    jq -er '.comments | select(length == 1)[0].body' forge/state.json
}

# Usage: nowhere TOKEN
# The daemon's state has the submission, the database and the log, in which the check has printed its environment.
nowhere() {
    grep -rq '^MATRIX_VARIANT=' "$STATE/jobs"
    lacks "$output" "$1"
    run -1 grep -rlF "$1" "$STATE" temp daemon.log checkout forge/state.json
}

@test "comment: the action keeps one comment, whose line accepts the change, and a fork's token changes nothing" {
    start_forge
    start_daemon
    push 43
    run -1 action 1 workflow-0123 a100
    contains "$(the_comment)" "**Gate: fail** · [\`compare, benchmarks/job.yaml, gpu: a100\`]($URL/acme/lib/actions/runs/1)"
    contains "$(the_comment)" "$(<temp/summary.md)"
    json_in forge/state.json '.written | length == 2 and (.[0] | contains("No result yet"))'
    nowhere workflow-0123

    push 43 --trailer "$(the_comment | grep -x 'Matrix-Accept: command')"
    run -0 action 2 fork-0123 a100
    contains "$output" "403 Resource not accessible by integration"
    contains "$(<temp/summary.md)" "Gate: pass (1 accepted case would not have passed)"
    lacks "$(<temp/summary.md)" Matrix-Accept
    json_in forge/state.json '.written | length == 2'

    stop_daemon
    run -4 action 2 workflow-0123 h100
    same "$(the_comment | grep -F ' · ' | grep -oE '\*\*.*\*\*|gpu: \w+' | paste -s -d ' ')" \
        "**No gate: the job failed or was cancelled** gpu: h100 **Out of date** gpu: a100"
}

@test "comment: the GitLab job posts with GITLAB_TOKEN, which reaches no job and no command line" {
    start_forge
    start_daemon
    push 43
    mkdir spies
    printf '#!/bin/sh\necho "$*" >>%s/temp/arguments\nexec %s "$@"\n' "$PWD" "$(command -v python3)" >spies/python3
    chmod +x spies/python3
    # A pull request must not get its code run where the token is.
    echo 'raise SystemExit("imported from the checkout")' >checkout/argparse.py
    PATH=$PWD/spies:$PATH CI_API_V4_URL=$URL/gitlab/api/v4 CI_MERGE_REQUEST_PROJECT_ID=5 CI_MERGE_REQUEST_IID=7 \
        GITLAB_TOKEN=personal-0123 CI_JOB_NAME='benchmarks: [h100]' CI_PIPELINE_ID=1 CI_JOB_ID=1 \
        CI_MERGE_REQUEST_DIFF_BASE_SHA=$BASE CI_COMMIT_SHA=$(<forge/head) \
        run -1 env -C checkout "$TOOLS" "$ROOT/tests/e2e/runner.py" gitlab "$ROOT/deploy/ci/gitlab-ci.yml"
    contains "$(the_comment)" '**Gate: fail** · `benchmarks: [h100]`'
    contains "$(the_comment)" "$(<temp/uploaded/matrix-artifacts/summary.md)"
    grep -e --running temp/arguments
    nowhere personal-0123
}

@test "comment: races, paging, forgeries, size limits, rate limits and outages, on both services" {
    python3 -B "$ROOT/tests/e2e/comment_races.py"
}

@test "comment: with no pull request, forge or Python it says so and exits with 0" {
    local options=(--running --candidate "$(printf 'a%.0s' {1..40})")
    run -0 matrix-ci comment "${options[@]}" --pull-request ''
    contains "$output" "no pull request"
    run -0 matrix-ci comment "${options[@]}" --pull-request 7
    contains "$output" "neither GITHUB_API_URL nor CI_API_V4_URL is set"
    ln -s /bin/false python3
    PATH=$PWD:$PATH run -0 matrix-ci comment "${options[@]}" --pull-request 7
    contains "$output" "warning: cannot comment"
    run -2 matrix-ci comment "${options[@]}" --pull-request 7/../8
}

# bats test_tags=sanitize
@test "comment: the offered trailers accept the cases that block and no others, and names stay text" {
    cat >harness.py <<'END'
import json, os
lost = ["a*b", "what?", " padded ", "two\nlines", '"quoted"', "back\\slash", "naïve", "```", "sort", "all/1", "all/2",
        "some/1", "/merge", "<!-- matrixd -->", "@all #1 GH-2 !3 <b> https://x.test www.x.test"]
kept = ["axb", "whats", "padded", "quoted", "sort/1", "some/2"]
names = kept + (lost if open("answer").read() == "42\n" else [])
rows = [{"name": name, "run_type": "iteration", "iterations": 1, "real_time": 5, "cpu_time": 5, "time_unit": "ns"} for name in names]
json.dump({"context": {}, "benchmarks": rows}, open(os.environ["MATRIX_OUTPUT"], "w"))
END
    push 43
    cd upstream
    sed -i "s|^workload:.*|workload: {harness: python3 $BATS_TEST_TMPDIR/harness.py}|" benchmarks/job.yaml
    git commit --quiet --all --message 'Use the harness'
    submit 3 benchmarks/job.yaml --set "base=$BASE" --artifacts ../saved
    local blocking
    blocking=$(jq -c '[.cases[] | select(.gate != "pass").case]' <<<"$output")
    [ "$(jq length <<<"$blocking")" = 15 ]
    grep '^Matrix-Accept: ' ../saved/report.md | tee ../lines
    grep -xF -e 'Matrix-Accept: "a*b"' ../lines
    grep -F '@&#8203;all `#1` `GH-2` `!3` &lt;b&gt; `https://x.test` `www.x.test`' ../saved/report.md
    git commit --quiet --allow-empty --message Accept --message "$(<../lines)"
    submit 0 benchmarks/job.yaml --set "base=$BASE"
    json "[.cases[] | select(.accepted).case] == $blocking"

    # No commit lies between two variants of one revision, so no trailer could accept anything.
    sed -i 's/^workload:.*/workload: {command: echo $MATRIX_VARIANT}/' benchmarks/job.yaml
    submit 1 benchmarks/job.yaml --set base=HEAD
    run -1 matrixctl report 3 --format markdown
    lacks "$output" Matrix-Accept

    sed -i 's/^workload:.*/workload: {command: "true"}/; s/^check:.*/check: grep 42 answer/' benchmarks/job.yaml
    submit 1 benchmarks/job.yaml --set "base=$BASE"
    run -1 matrixctl report 4 --format markdown
    lacks "$output" Matrix-Accept
}
