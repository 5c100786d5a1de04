#!/usr/bin/env bats
# Measuring past commits.
# shellcheck disable=SC2016,SC2154 # the specs' variables are not the shell's, and `run` sets $stderr

load history

nightly_job() {
    reporting_job 'variants: {before: {ref: "@last"}, tonight: {ref: main}}' 'measure: {rounds: 1}' 'gate: {unsure: pass}' "$@"
}

# Usage: backfill STATUS RANGE [OPTION...]
backfill() {
    [ -n "${DAEMON:-}" ] || start_daemon
    run "-$1" --separate-stderr matrixctl backfill job.yaml "${@:2}" --wait --format json --verdicts-only
}

# Usage: revisions REF...
# As a JSON array.
revisions() {
    git -C project rev-parse "$@" | jq -R . | jq -sc .
}

# bats test_tags=sanitize
@test "backfill feeds a nightly's series coarse to fine, once for each commit, and leaves the nightly as it was" {
    release 100 100 100 broken 100 200 200 200 200 200
    echo today >input
    nightly_job 'files: [input]' 'schedule: "@yearly"'
    start_daemon
    matrixctl schedule add job.yaml
    matrixctl schedule run lib
    eventually in_state 1 "done"

    backfill 0 main~9..main --steps 3
    json "map([.revision, .job]) == ([$(revisions main~8 main~4 main), [3, 4, 1]] | transpose)"
    backfill 0 main
    json 'map(.result) == ["measured", "measured", "measured", "failed"] + [range(6) | "measured"]'
    json '.[3].detail | contains("build")'
    json 'map(.job) == [6, 3, 9, 11, 7, 4, 8, 10, 12, 1]'
    run -0 matrixctl changes --format json
    json "map([.name, .variant, .revision, .previous, .ratio]) == [[\"lib\", \"tonight\"] + $(revisions main~4 main~5) + [2]]"
    run -0 matrixctl results --case f --variant tonight --format json
    json "map(.revision) == $(revisions main~{0,1,2,3,4,5,7,8,9}) and (map(.series) | unique | length == 1)"

    run -0 matrixctl results --latest --variant tonight --format json
    json 'map(.job) == [1]'
    run -0 matrixctl status lib --format json
    json '.job == 1'
    run -0 matrixctl schedule list --format json
    json '.[0].runs | map(.job) == [1]'
    backfill 0 main~2..main
    contains "$stderr" "nothing is submitted"

    # Other files are another series, which has none of the commits.
    echo tomorrow >input
    backfill 0 main~..main
    json 'map(.job) == [14]'
}

@test "backfill measures a commit again if a data set has changed" {
    release 100
    echo 1 >matrix
    nightly_job 'data: [matrix]'
    backfill 0 main
    backfill 0 main
    json 'map(.job) == [2]'
    echo 2 >matrix
    backfill 0 main
    json 'map([.job, .result]) == [[4, "measured"]]'
}

# bats test_tags=thorough
@test "a backfill is nobody's @last, and takes each point of a sweep along first parents" {
    release 100
    git -C project checkout --quiet -b side
    commit project aside 1
    git -C project checkout --quiet main
    release 100
    git -C project merge --quiet --no-edit side
    nightly_job 'sweep: {scale: [1, 3]}'
    backfill 0 main~2..main
    json "map([.revision, .name]) == [$(revisions main~ main)[] | [., \"lib[scale=1]\"], [., \"lib[scale=3]\"]]"
    submit 0 job.yaml --set scale=3
    json "[.jobs[].variants[].revision] == $(revisions main main)"
}

@test "a backfill makes way for any other job, goes on afterwards, and is cancelled whole" {
    release 100 100 100
    nightly_job
    sed -i "s|^check:.*|check: echo >>$PWD/tries; sleep 600|" job.yaml
    printf '%s\n' 'name: pull' 'check: "true"' >pull.yaml
    start_daemon
    run -0 --separate-stderr matrixctl backfill job.yaml main
    same "$output" 1
    run -0 matrixctl backfill job.yaml main
    contains "$output" "0 jobs to run, and 3 measured or queued already"
    # More often than a job may be interrupted.
    for try in 1 2 3 4; do
        eventually has_lines tries "$try"
        submit 0 pull.yaml
    done
    eventually has_lines tries 5
    matrixctl cancel 'backfill lib'
    run -3 --separate-stderr matrixctl report 1 --format json
    json '[.state, .jobs[].state] == [range(4) | "cancelled"]'
}

has_lines() {
    [ "$(wc -l <"$1")" = "$2" ]
}

# bats test_tags=thorough
@test "backfill runs today's suite on old commits, and gives no time to one that the reference contradicts" {
    commit project answer wrong
    commit project answer right
    commit project bench/run 'cat answer'
    printf '%s\n' 'name: lib' 'suite: [bench]' 'workload: {command: sh bench/run}' 'parity: {reference: oracle}' "${QUICK[@]}" \
        'variants: {base: {source: project, ref: main~}, new: {path: project}, oracle: {workload: {command: echo right}}}' >job.yaml
    backfill 0 main~
    json 'map(.result) == ["failed", "measured"] and (.[0].detail | contains("wrong"))'
}

@test "backfill refuses a range that is empty, unknown or too long, and a spec that has no history" {
    release 100 100
    nightly_job "sweep: {n: [$(seq -s , 501)]}"
    backfill 2 main
    contains "$stderr" "limit of 1000 jobs: pass --steps 1 or fewer"
    nightly_job
    local range
    for range in 'main..main~ older one comes first' 'main..main ends are the same' 'mian..main did you mean "main"' \
        'main~...main write OLD..NEW' 'a..b..c write OLD..NEW'; do
        backfill 2 "${range%% *}"
        contains "$stderr" "${range#* }"
    done
    backfill 2 main --steps 0
    printf '%s\n' 'name: n' 'workload: {command: "true"}' >job.yaml
    backfill 2 main
    contains "$stderr" "measures no repository"
    printf '%s\n' 'name: n' 'source: project' 'check: "true"' >job.yaml
    backfill 2 main
    contains "$stderr" "give no history"
    same "$(matrixctl status --format json)" "[]"
}
