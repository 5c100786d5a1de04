#!/usr/bin/env bats
# Sweeps, @last and schedules.
# shellcheck disable=SC2016,SC2154 # the specs' variables are not the shell's, and `run` sets $stderr

load history

nightly_job() {
    reporting_job 'variants: {before: {ref: "@last"}, tonight: {ref: main}}' 'measure: {rounds: {max: 12}}' "$@"
}

# Usage: runs_are OUTCOME...
# Oldest first.
runs_are() {
    [ "$(matrixctl schedule list --format json | jq -r '.[0].runs | reverse | map(.outcome // "open") | join(" ")')" = "$*" ]
}

come_due() {
    stop_daemon
    sqlite3 "$STATE/matrix.db" "UPDATE schedules SET due = strftime('%s', 'now', '-3 years')"
    start_daemon
}

@test "a sweep is one job for each combination, with one report and the worst gate" {
    release 100
    echo shared >file
    reporting_job 'sweep: {numpy: ["1.10", "2.2"], factor: [1, 2]}' 'files: [file]' 'measure: {rounds: 6}' \
        'variants: {a: {}, b: {env: {scale: "${factor}"}}}'
    submit 1
    json '[.jobs[] | [.name, .gate]] == [["lib[numpy=1.10,factor=1]", "pass"], ["lib[numpy=1.10,factor=2]", "fail"],
        ["lib[numpy=2.2,factor=1]", "pass"], ["lib[numpy=2.2,factor=2]", "fail"]]'
    json '.state == "done" and .gate == "fail" and .summary.slower == 2'
    run -1 matrixctl report lib --format csv
    [ "${#lines[@]}" = 5 ]
    run -0 matrixctl results --job 1 --format json
    json 'length == 8'
    run -0 matrixctl logs 1
    contains "$output" "== job 5"
    run -1 --separate-stderr matrixctl rerun 1 --wait --format json
    json '[.jobs[].rerun_of] == [2, 3, 4, 5]'
    submit 0 job.yaml --set factor=1
    json '.jobs | length == 2'
}

# bats test_tags=sanitize
@test "a sweep with a bad member is refused whole, one that fails leaves it incomplete, and cancelling ends all" {
    start_daemon
    printf '%s\n' 'name: s' 'sweep: {d: [cpu, "no such card"]}' 'device: ${d}' 'check: "true"' >job.yaml
    submit 2
    printf '%s\n' 'name: s' 'sweep: {status: [0, 1]}' 'build: exit $status' 'check: "true"' >job.yaml
    submit 3
    json '.job == 1 and .gate == "incomplete" and [.jobs[].state] == ["done", "failed"]'
    printf '%s\n' 'name: s' 'sweep: {n: [1, 2, 3]}' 'check: sleep 600' >job.yaml
    matrixctl submit job.yaml
    eventually in_state 5 measuring
    kill_daemon
    start_daemon
    matrixctl cancel s
    run -3 --separate-stderr matrixctl wait 4 --format json
    json '[.state, .jobs[].state] | unique == ["cancelled"]'
}

@test "@last is the previous job's commit, even after a force push" {
    release 100
    nightly_job
    submit 0
    json '.variants[0].revision == .variants[1].revision'
    local first
    first=$(revision HEAD)
    rm -rf project
    release 300
    submit 1
    json ".variants[0].revision == \"$first\" and row(\"f\").verdict == \"slower\""
    submit 0 job.yaml --name other
    json '.variants[0].revision == .variants[1].revision'
}

# bats test_tags=sanitize
@test "a schedule catches up once, skips when nothing changed, and bisects and notifies on a regression" {
    release 100
    nightly_job "schedule: {cron: '@yearly', bisect: true, notify: 'cat >$PWD/\$MATRIX_EVENT.md; cp \$MATRIX_REPORT $PWD/report.json'}"
    start_daemon
    run -0 matrixctl schedule add job.yaml
    contains "$output" "nothing will update"
    come_due
    eventually runs_are pass
    come_due
    eventually runs_are pass skipped
    run -0 matrixctl report lib
    contains "$output" "was skipped: neither the commits nor the environment had changed"
    [ ! -e report.json ]

    release 100 200 200
    run -1 --separate-stderr matrixctl schedule run lib --wait
    contains "$output" "The first bad commit is $(revision HEAD~1)"
    contains "$(cat regression.md)" "$(revision HEAD~1)"
    json_in report.json '.gate == "fail" and .schedule == "lib"'

    mv project gone
    run -3 --separate-stderr matrixctl schedule run lib --wait
    eventually grep -q "there is no folder" failure.md
    runs_are pass skipped regression failure
    matrixctl schedule remove lib
    run -2 matrixctl schedule run lib
}

@test "a run that measured nothing is a failure, and a slow one gets no copies but survives a restart" {
    printf '%s\n' "notify: echo \$MATRIX_EVENT >>$PWD/events" >config.yaml
    python_job 'schedule: "@yearly"' "check: while [ ! -e $PWD/go ]; do sleep 0.05; done" <<<'def bench_f(case): case.skip("no data")'
    start_daemon --config config.yaml
    matrixctl schedule add job.yaml
    rm bench.py
    matrixctl schedule run python
    eventually in_state 1 measuring
    run -0 matrixctl schedule run python
    contains "$output" "the previous run had not ended"
    kill_daemon
    start_daemon --config config.yaml
    touch go
    eventually runs_are failure skipped
    [ "$(cat events)" = failure ]
    run -0 matrixctl status --format json
    json 'length == 1'
}

@test "other jobs go ahead of scheduled ones, which still get every fourth turn" {
    start_daemon
    printf '%s\n' 'name: first' "check: while [ ! -e $PWD/go ]; do sleep 0.05; done" >first.yaml
    printf '%s\n' 'name: night' 'schedule: "@yearly"' 'sweep: {n: [1, 2]}' "check: echo night >>$PWD/order" >night.yaml
    printf '%s\n' 'name: pull' "check: echo pull >>$PWD/order" >pull.yaml
    matrixctl submit first.yaml
    eventually in_state 1 measuring
    matrixctl schedule add night.yaml
    matrixctl schedule run night
    eventually matrixctl status night
    for _ in {1..8}; do matrixctl submit pull.yaml; done
    touch go
    matrixctl wait night
    matrixctl wait pull
    [ "$(head -n 1 order)" = pull ]
    [ "$(tail -n 1 order)" = pull ]
}

# bats test_tags=sanitize
@test "schedule next prints UTC times, and a bad zone or date is refused with its line" {
    printf '%s\n' 'name: n' 'check: "true"' 'schedule: {cron: "30 2 * * *", timezone: Europe/Zurich}' >job.yaml
    run -0 matrixctl schedule next job.yaml --from 2027-03-27T12:00:00Z --count 2
    [ "$output" = $'2027-03-28T01:00:00Z\n2027-03-29T00:30:00Z' ]
    sed -i s/Zurich/Zurch/ job.yaml
    run -2 matrixctl schedule add job.yaml
    contains "$output" 'job.yaml:3: schedule.timezone: unknown time zone "Europe/Zurch"'
}

@test "@last passes over a commit on which nothing ran, and a candidate with no time is no pass" {
    release 100
    nightly_job
    submit 0
    release '1 +'
    submit 1
    release 200
    submit 1
    json 'row("f").ratio == 2'
    sed -i 's/{\\"\${benchmark/{\\"g\\": {\\"latency\\": {\\"value\\": 1}}, \\"${benchmark/' job.yaml
    release 0
    submit 3
    json '.reasons[0] == "1 case ran, but gave no value to compare"'
}
