#!/usr/bin/env bats
# matrixctl metrics, and the example alerts.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these, and `run` sets $stderr

load fakes

ALERTS=$ROOT/deploy/prometheus/alerts.yml

setup() {
    sandbox
}

need_promtool() {
    command -v promtool >/dev/null && return
    local programs
    programs=$(environment unpack_from_debian prometheus usr/bin/promtool) || skip "needs promtool"
    PATH=$PATH:$programs/usr/bin
}

scrape() {
    matrixctl metrics >scraped
}

# Usage: value SERIES
value() {
    series="matrixd_$1 " awk 'index($0, ENVIRON["series"]) == 1 { print $NF; found = 1 } END { exit !found }' scraped
}

# Usage: is SERIES VALUE
is() {
    same "$(value "$1")" "$2"
}

# Usage: is_since SERIES UNIX_TIME
is_since() {
    local time
    time=$(value "$1") && ((time >= $2 && time <= EPOCHSECONDS))
}

# Usage: check_job COMMAND [SPEC_LINE...]
check_job() {
    printf '%s\n' "name: job" "check: cd $PWD; $1" "${@:2}" >job.yaml
}

UNTIL_GO='touch started; until [ -e go ]; do sleep 0.02; done'

# Usage: outcomes_are PASS FAIL INCOMPLETE FAILED CANCELLED
outcomes_are() {
    scrape
    same "$(grep '^matrixd_jobs_total{executor="local"' scraped | cut -d ' ' -f 2 | xargs)" "$*"
}

# bats test_tags=sanitize
@test "metrics follow the queue, the device and the outcomes, and no counter falls after a kill or gc" {
    local began=$EPOCHSECONDS busy
    start_daemon
    outcomes_are 0 0 0 0 0
    is 'queue_jobs{executor="local",state="queued"}' 0
    is 'device_busy_seconds_total{device="cpu",holder="job"}' 0
    lacks "$(<scraped)" oldest_wait
    lacks "$(<scraped)" cache_size_bytes
    is_since metrics_timestamp_seconds "$began"
    is disk_size_bytes "$(df --block-size 1 --output=size "$STATE" | tail -n 1 | xargs)"

    # A sweep counts as its members.
    check_job 'exit $status' 'sweep: {status: [0, 1, 2]}'
    submit 1
    check_job true 'build: "false"'
    submit 3
    matrixctl import "$ROOT"/tests/results/nanobench-4.6.json
    outcomes_are 1 2 0 1 0

    check_job "$UNTIL_GO"
    local running queued
    running=$(matrixctl submit job.yaml)
    eventually test -e started
    matrixctl pause
    matrixctl hold --device cpu -- true 3>&- &
    local hold=$!
    queued=$(matrixctl submit job.yaml)
    matrixctl cancel "$(matrixctl submit job.yaml)"
    eventually sh -c 'matrixctl metrics | grep -x "matrixd_queue_holds 1"'
    outcomes_are 1 2 0 1 1
    is queue_paused 1
    is queue_stalled 0
    is 'queue_jobs{executor="local",state="queued"}' 1
    is 'queue_jobs{executor="local",state="measuring"}' 1
    is 'queue_oldest_wait_start_timestamp_seconds{executor="local"}' \
        "$(matrixctl status "$queued" --format json | jq '.submitted | fromdate')"
    is 'device_busy{device="cpu",holder="job"}' 1
    is 'device_busy{device="cpu",holder="hold"}' 0

    # The time of a lease that is still held counts, and is kept.
    busy=$(value 'device_busy_seconds_total{device="cpu",holder="job"}')
    scrape
    jq -ne "$(value 'device_busy_seconds_total{device="cpu",holder="job"}') > $busy"
    busy=$(value 'device_busy_seconds_total{device="cpu",holder="job"}')
    kill_daemon
    ends_with 4 "$hold"
    run -4 --separate-stderr matrixctl metrics
    [ -z "$output" ]
    start_daemon
    matrixctl gc --max-size 0
    eventually in_state "$running" queued
    outcomes_are 1 2 0 1 1
    is 'device_busy_seconds_total{device="cpu",holder="job"}' "$busy"
    is 'device_busy{device="cpu",holder="job"}' 0
    run -0 matrixctl metrics --format json
    json '.metrics[] | select(.name == "matrixd_queue_jobs") | .samples[0] == {labels: {executor: "local", state: "queued"}, value: 2}'
    run -2 matrixctl metrics --format csv
}

@test "a schedule succeeds when it measures or finds nothing new, and not while it fails or hangs" {
    local began=$EPOCHSECONDS
    local success='schedule_last_success_timestamp_seconds{schedule="job"}'
    local pending='schedule_pending_since_timestamp_seconds{schedule="job"}'
    check_job "$UNTIL_GO; false" 'schedule: "@yearly"' "build: test -e $PWD/mended"
    start_daemon
    matrixctl schedule add job.yaml
    scrape
    is "$success" 0
    lacks "$(<scraped)" pending_since
    is 'schedule_next_run_timestamp_seconds{schedule="job"}' "$(matrixctl schedule list --format json | jq '.[0].next | fromdate')"

    run -3 matrixctl schedule run job --wait
    eventually sh -c 'matrixctl metrics | grep -F "last_outcome{schedule=\"job\",outcome=\"failure\"} 1"'
    touch mended
    matrixctl schedule run job
    eventually test -e started
    # This one is skipped, because that one has not ended.
    matrixctl schedule run job
    scrape
    is "$success" 0
    is_since "$pending" "$began"
    is 'schedule_runs_total{schedule="job",outcome="skipped"}' 1

    touch go
    eventually sh -c 'matrixctl metrics | grep -F "last_outcome{schedule=\"job\",outcome=\"regression\"} 1"'
    scrape
    is_since "$success" "$began"
    lacks "$(<scraped)" pending_since

    stop_daemon
    sqlite3 "$STATE/matrix.db" "UPDATE runs SET succeeded_at = 1 WHERE succeeded_at"
    start_daemon
    matrixctl schedule run job
    eventually sh -c 'matrixctl metrics | grep -F "runs_total{schedule=\"job\",outcome=\"skipped\"} 2"'
    scrape
    is_since "$success" "$began"
    is 'schedule_last_outcome{schedule="job",outcome="regression"}' 1
}

@test "the released commit's jobs and runs are counted" {
    mkdir "$STATE"
    sqlite3 "$STATE/matrix.db" <"$ROOT/tests/e2e/released/state/matrix.sql"
    start_daemon
    outcomes_are 4 1 0 0 0
    is 'schedule_runs_total{schedule="nightly",outcome="pass"}' 1
    is 'schedule_last_success_timestamp_seconds{schedule="nightly"}' "$(matrixctl status 3 --format json | jq '.finished | fromdate')"
}

@test "promtool accepts the metrics, and the alerts and the manual name only those that there are" {
    need_promtool
    need_fakes
    printf '%s\n' 'lease: {before: "true", after: "true"}' \
        "executors: {cluster: {slurm: {work_dir: $PWD/shared}}}" >config.yaml
    printf 'A "quoted" \\ card\n' >host/0/model
    start_daemon --config config.yaml
    check_job true 'schedule: "@yearly"'
    submit 0
    matrixctl schedule add job.yaml --name 'a "b" \n ü}'
    eventually sh -c 'matrixctl metrics | grep ^matrixd_cache_size_bytes'
    matrixctl pause
    matrixctl schedule run 'a "b" \n ü}'
    eventually sh -c 'matrixctl metrics | grep ^matrixd_queue_oldest'
    scrape
    prints_nothing promtool check metrics <scraped
    is 'schedule_runs_total{schedule="a \"b\" \\n ü}",outcome="pass"}' 0
    is 'jobs_total{executor="cluster",outcome="pass"}' 0
    sed -n 's/^# TYPE \([a-z_]*\) .*/\1/p' scraped | sort >given
    same "$(grep -oE '\bmatrixd_[a-z_]+' "$ROOT/docs/monitoring.md" | sort -u)" "$(<given)"
    grep -oE '\bmatrixd_[a-z_]+' "$ALERTS" | sort -u >named
    same "$(comm -12 named given)" "$(<named)"
    # So is each value of a label that an alert selects.
    local name selector
    grep -oE 'matrixd_[a-z_]+\{[^}]*\}' "$ALERTS" | tr -d ' ~}' | tr '{' ' ' >selectors
    [ -s selectors ]
    while read -r name selector; do
        grep -E "^$name\{.*$(sed -E 's/"([^"]*)"/"(\1)"/g' <<<"$selector")" scraped
    done <selectors
}

@test "promtool accepts the alerts, and each fires when it should" {
    need_promtool
    promtool check rules "$ALERTS"
    promtool test rules "$BATS_TEST_DIRNAME/alerts.yml"
    same "$(grep -oE 'Matrixd[A-Za-z]+' "$BATS_TEST_DIRNAME/alerts.yml" | sort -u)" "$(grep -oE 'Matrixd[A-Za-z]+' "$ALERTS" | sort -u)"
}
