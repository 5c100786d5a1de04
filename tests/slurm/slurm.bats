#!/usr/bin/env bats
# Jobs on a real Slurm. `tests/run` starts the cluster with tests/with-slurm.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these, and `run` sets $stderr

load ../e2e/history
load ../e2e/fakes

setup() {
    sandbox
    [ -n "${IN_TEST_SLURM:-}" ] || skip "needs Slurm, and namespaces of its own"
    mkdir shims
    PATH=$PWD/shims:$PATH
    cat >config.yaml <<END
executors:
  gpu: {slurm: {partition: gpu, gres: "gpu:1", time: 10, work_dir: "$PWD/shared work", poll: 1s}}
  a100: {slurm: {gres: "gpu:a100:1", work_dir: "$PWD/shared work", poll: 1s, build: node}}
  h100: {slurm: {gres: "gpu:h100:1", work_dir: "$PWD/shared work", poll: 1s, build: node, options: [--comment=a b]}}
  patient: {slurm: {time: 600, work_dir: "$PWD/shared work", poll: 1s}}
  wrong: {slurm: {partition: nowhere, work_dir: "$PWD/shared work"}}
END
}

teardown() {
    stop_daemon
    rm -rf "$SOCKET_DIR"
    [ -z "${IN_TEST_SLURM:-}" ] || command -p scancel --user "$(id -un)"
}

start() {
    start_daemon --config config.yaml
}

# Usage: shim PROGRAM <SCRIPT
# The script runs in the program's place, and has the real one as $real.
shim() {
    { printf '#!/bin/sh\nreal=%s\ncd "%s"\n' "$(command -pv "$1")" "$PWD" && cat; } >"shims/$1"
    chmod +x "shims/$1"
}

# One case ends at once, and the other waits for the file `go`.
lingering_job() {
    cat >job.yaml <<END
name: linger
executor: gpu
axes: {n: [1, 2]}
variants: {a: {}, b: {}}
measure: {rounds: {max: 12}}
workload:
  harness: |
    echo >>"$PWD/runs-\$n"
    while [ \$(wc -l <"$PWD/runs-\$n") -gt 12 ] && [ ! -e "$PWD/go" ]; do touch "$PWD/waiting"; sleep 0.05; done
    [ \$n\$MATRIX_VARIANT = 1b ] && time=50 || time=100
    echo "{\"f\": {\"latency\": {\"value\": \$time}}}" >"\$MATRIX_OUTPUT"
END
}

why_is() {
    contains "$(matrixctl status "$1" --format json | "${QUICK_JQ:-jq}" -r .why)" "$2"
}

# bats test_tags=sanitize
@test "slurm: a job is built here and measured there, with the allow-list, and for the CPU with no GPU" {
    release 100 200
    reporting_job 'executor: gpu' 'variants: {a: {ref: HEAD~}, b: {ref: HEAD}}' 'measure: {rounds: 6}'
    sed -i 's/^build:.*/build: echo "built in ${SLURM_JOB_ID:-no job}"/; s/^check:.*/check: echo "has [${CUDA_VISIBLE_DEVICES-all}], $OMP_PLACES, ${TOKEN:-no token}"/' job.yaml
    TOKEN=secret OMP_PLACES=1,2 CUDA_VISIBLE_DEVICES=7 SBATCH_PARTITION=nowhere start
    submit 1
    json 'row("f").verdict == "slower" and (.variants[0].environment.slurm.node | test("n[12]"))'
    run -0 matrixctl logs 1
    contains "$output" "built in no job"
    contains "$output" "has [], 1,2, no token"
    run -0 --separate-stderr matrixctl bisect 1 --format json
    json ".revision == \"$(revision HEAD)\""
}

@test "slurm: a backfill's jobs go behind the cluster's others" {
    release 100
    reporting_job 'executor: gpu' 'measure: {rounds: 1}'
    shim sbatch <<<'id=$($real "$@") && scontrol show job "$id" >shown && echo "$id"'
    start
    run -0 matrixctl backfill job.yaml main --wait
    contains "$(cat shown)" "Nice=1000000"
}

@test "slurm: a secret reaches the node and nothing published, and jobs share their files there" {
    echo data >data
    printf '%s\n' 'name: a' 'executor: gpu' 'vars: {hub_token: }' 'files: [data]' \
        "check: echo \"\$hub_token \$PIP_INDEX_URL\" | cat - data | tee '$PWD/seen'; false" >job.yaml
    PIP_INDEX_URL=https://me:madeup-index@example.invalid start
    matrixctl submit job.yaml --set hub_token=madeup-hub
    submit 1 job.yaml --set hub_token=madeup-hub --artifacts out
    [ "$(xargs <seen)" = "madeup-hub https://me:madeup-index@example.invalid data" ]
    json '.variants[0].check.log | contains("(withheld)")'
    run -1 grep -rl madeup out "$STATE"/matrix.db*
    prints_nothing find "shared work/jobs" -type f -perm /077 -exec grep -l madeup {} \;
    [ "$STATE/jobs/1/files/data" -ef "$STATE/jobs/2/files/data" ]
}

@test "slurm: a sweep over executors builds on the nodes, and each job finds its GPU by UUID" {
    need_fakes
    printf '%s\n' 'name: cards' 'sweep: {card: [a100, h100]}' 'executor: ${card}' 'device: gpu' 'measure: {rounds: 1, trace: false}' \
        'build: echo "built on $SLURMD_NODENAME for $MATRIX_CUDA_ARCH"' 'workload: {command: "true"}' \
        "check: echo \$CUDA_VISIBLE_DEVICES >>$PWD/visible" >job.yaml
    start
    submit 0
    [ "$(xargs <visible)" = "0 0" ]
    json '[.jobs[].variants[0].environment | [.slurm.node, (.gpu.uuid | startswith("GPU-"))]] == [["n1", true], ["n2", true]]'
    run -0 matrixctl logs 1
    # The fake GPUs are of one model, so the node that comes second may find the build cached.
    [[ $output == *"built on n"[12]" for 90"* ]]
}

@test "slurm: each shard of a large sweep is submitted once, and cancelled with the sweep" {
    shim sbatch <<<'"$real" --hold "$@" && echo >>submitted'
    printf '%s\n' 'name: wide' "sweep: {n: [$(seq -s, 15)]}" 'executor: a100' 'shards: 2' 'axes: {m: [1, 2]}' \
        'workload: {command: "true"}' >job.yaml
    start
    matrixctl submit job.yaml
    eventually sh -c '[ "$(wc -l <submitted)" = 30 ]'
    [ "$(squeue --noheader --states=pending --format=%j | sort -u | wc -l)" = 30 ]
    matrixctl cancel 1
    in_state 1 cancelled
    prints_nothing squeue --noheader --states=pending
    [ "$(wc -l <submitted)" = 30 ]
}

# bats test_tags=sanitize
@test "slurm: shards run on several nodes and come back as one report" {
    python_job 'executor: gpu' 'shards: 2' 'axes: {n: [1, 2, 3, 4, 5]}' "${QUICK[@]}" \
        "check: touch $PWD/\$SLURMD_NODENAME; until [ -e $PWD/n1 ] && [ -e $PWD/n2 ]; do sleep 0.05; done" <<'END'
def bench_f(case):
    print("case", case.axes["n"], "ran")
    case.measure(lambda: CANDIDATE and case.axes["n"] in (2, 3))
END
    start
    submit 1
    json '[.cases[] | [.axes.n, .parity]] == [["1", "passed"], ["2", "failed"], ["3", "failed"], ["4", "passed"], ["5", "passed"]]'
    json '.reasons == ["2 cases failed parity"] and ([.cases[].environment.slurm.node] | .[0] == .[2] and .[0] != .[1])'
    run -0 matrixctl logs 1
    contains "$output" "case 4 ran"
    run -0 --separate-stderr matrixctl results --metric completed_ns --format json
    json '(map(.case) | unique | length) >= 3 and (map([.workload, .edition]) | unique | length) == 1 and all(.edition)'
}

@test "slurm: a daemon that was killed picks up running jobs, and finished ones that Slurm has forgotten" {
    lingering_job
    start
    matrixctl submit job.yaml
    eventually test -e waiting
    kill_daemon
    start
    in_state 1 measuring
    kill_daemon
    touch go
    eventually prints_nothing squeue -h
    shim squeue <<<'exit 0'
    start
    run -0 --separate-stderr matrixctl wait 1 --format json
    json '.attempt == 1 and [.cases[].verdict] == ["faster", "same"]'
    [ "$(wc -l <runs-2)" = 24 ]
}

@test "slurm: scancel from outside cancels the job and keeps its finished cases, and cancel reaches Slurm" {
    lingering_job
    start
    matrixctl submit job.yaml
    eventually test -e waiting
    scancel --user "$(id -un)"
    run -3 --separate-stderr matrixctl wait 1 --format json
    json '.state == "cancelled" and (.progress | contains("was cancelled")) and row("f[n=1]").verdict == "faster"'
    rm waiting runs-*
    matrixctl submit job.yaml
    eventually test -e waiting
    matrixctl cancel 2
    in_state 2 cancelled
    prints_nothing squeue -h
}

@test "slurm: a requeue, a dead node and a time limit fail the job, and keep its finished cases" {
    lingering_job
    start
    matrixctl submit job.yaml
    eventually test -e waiting
    local id node
    id=$(squeue -h -o %i)
    scontrol update "JobId=$id" Requeue=1
    scontrol requeue "$id"
    # A node refuses the job again until its old credential has expired.
    eventually sh -c "squeue -h -j $id -o %T | grep -q PENDING"
    sleep 7

    eventually sh -c "scontrol update JobId=$id StartTime=now; matrixctl status 1 | grep -q failed"
    run -3 --separate-stderr matrixctl report 1 --format json
    json '(.error.message | contains("requeued")) and row("f[n=1]").verdict == "faster"'

    rm waiting runs-*
    matrixctl submit job.yaml
    eventually test -e waiting
    node=$(squeue -h -t running -o %N)
    scontrol update "NodeName=$node" State=down Reason=test
    run -3 --separate-stderr matrixctl wait 2 --format json
    scontrol update "NodeName=$node" State=resume || true # unless it came back by itself
    json '(.error.message | contains("lost its node")) and row("f[n=1]").verdict == "faster"'

    # Slurm takes over a minute to enforce a limit, so here it is only said to have.
    rm waiting runs-*
    shim squeue <<<'$real "$@" | sed s/CANCELLED/TIMEOUT/'
    matrixctl submit job.yaml
    eventually test -e waiting
    scancel --user "$(id -un)"
    run -3 --separate-stderr matrixctl wait 3 --format json
    json '.state == "failed" and (.error.message | contains("time limit"))'
}

@test "slurm: an sbatch that fails but submits gives no duplicate, and one that does not is tried again" {
    shim sbatch <<'END'
echo >>calls
[ "$(wc -l <calls)" = 1 ] || $real "$@" >>ids
echo "sbatch: error: Socket timed out on send/recv operation" >&2
exit 1
END
    printf '%s\n' 'name: once' 'executor: gpu' 'check: sleep 3' >job.yaml
    start
    submit 0
    [ "$(wc -l <calls)" = 2 ]
    [ "$(wc -l <ids)" = 1 ]
}

@test "slurm: an unreachable controller is not the end, a pending job says why, and polling stops with the last job" {
    shim squeue <<<'echo >>polls; [ ! -e down ] || { echo "Unable to contact slurm controller" >&2; exit 1; }; exec $real "$@"'
    printf '%s\n' 'name: long' 'executor: patient' 'check: "true"' >job.yaml
    start
    matrixctl submit job.yaml
    eventually why_is 1 PartitionTimeLimit
    touch down
    : >polls
    eventually sh -c '[ "$(wc -l <polls)" -ge 3 ]'
    why_is 1 "Unable to contact"
    in_state 1 waiting
    rm down
    matrixctl cancel 1
    sleep 0.5
    : >polls
    sleep 1.5
    [ ! -s polls ]
}

@test "slurm: the daemon stops without waiting for a stalled squeue" {
    shim squeue <<<'trap "touch ended; exit 1" TERM; touch stalled; sleep 30 & wait'
    printf '%s\n' 'name: long' 'executor: patient' 'check: "true"' >job.yaml
    start
    matrixctl submit job.yaml
    eventually test -e stalled
    stop_daemon
    [ -e ended ]
}

@test "slurm: an unknown executor is refused, and what sbatch refuses fails the job with its words" {
    start
    printf '%s\n' 'name: x' 'executor: gpus' 'check: "true"' >job.yaml
    submit 2
    contains "$stderr" 'job.yaml:2: executor: unknown executor "gpus": did you mean "gpu"?'
    sed -i s/gpus/wrong/ job.yaml
    submit 3
    json '.error.message | contains("invalid partition")'
}

@test "slurm: shards that share a build have checkouts of their own, and a glob that none matches is an error" {
    commit project sub/name f
    cat >job.yaml <<END
name: apart
executor: gpu
shards: 2
source: project
build: touch built "\$MATRIX_BUILD/built"
axes: {n: [100, 9000]}
measure: {rounds: 1}
workload:
  harness: |
    test -e built && test -e "\$MATRIX_BUILD/built" && test "\$PWD" = "\$MATRIX_SOURCE" || exit
    echo "{\"\$(cat sub/name)\": {\"latency\": {\"value\": \$n}}}" >sub/result
    touch "$PWD/wrote-\$n"
    until [ -e "$PWD/wrote-100" ] && [ -e "$PWD/wrote-9000" ]; do sleep 0.05; done
    cp sub/result "\$MATRIX_OUTPUT"
END
    start
    submit 0
    json '[.cases[].metrics.time_ns.value] == [100, 9000]'
    submit 3 job.yaml --case 'f*' --case 'typo*'
    json '.error.message == "no case matches \"typo*\""'
}

@test "slurm: a job outlives a change of its name, and its folder being away" {
    lingering_job
    start
    matrixctl submit job.yaml
    eventually test -e waiting
    scontrol update "JobId=$(squeue -h -o %i)" JobName=mine
    shim squeue <<<'echo >>polls; exec $real "$@"'
    eventually sh -c '[ "$(wc -l <polls)" -ge 3 ]'
    in_state 1 measuring
    stop_daemon
    touch go
    eventually prints_nothing squeue -h
    mv "shared work" away
    : >polls
    start
    eventually sh -c '[ "$(wc -l <polls)" -ge 3 ]'
    why_is 1 "cannot read"
    mv away "shared work"
    matrixctl wait 1
}

@test "slurm: a client that takes its daemon with it cancels every shard, and without sbatch a job fails" {
    printf '%s\n' 'name: many' 'executor: patient' 'shards: 3' 'check: "true"' >job.yaml
    matrixd --state-dir "$STATE" --config config.yaml -- matrixctl submit job.yaml --wait --cancel-on-exit 3>&- &
    local embedded=$!
    eventually sh -c '[ "$(squeue -h | wc -l)" = 3 ]'
    kill $embedded
    wait $embedded || true
    prints_nothing squeue -h

    shim sbatch <<<'exec no-such-program'
    start
    submit 3
    json '.error.message | contains("sbatch is not on the daemon")'
}

# Routing between clusters needs Slurm's accounting database. So these scripts make the real cluster the one called
# "far", beside the empty "near" and default ones. A cluster does not answer while the file down-NAME exists.
several_clusters() {
    local program
    for program in squeue scancel; do
        shim $program <<'END'
cluster=default
[ "$1" != --clusters ] || { cluster=$2; shift 2; }
echo "${0##*/} $cluster" >>asked
[ ! -e "down-$cluster" ] || { echo "Unable to contact $cluster" >&2; exit 1; }
[ $cluster != far ] || exec $real "$@"
END
    done
    shim sbatch <<'END'
shift 3
id=$($real --time=600 "$@") && echo "$id" >>ids || exit
[ ! -e mute ] || { echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1; }
echo "$id;far"
END
    echo "  routed: {slurm: {partition: gpu, options: '-M near,far', work_dir: $PWD/work, poll: 1s}}" >>config.yaml
    printf '%s\n' 'name: routed' 'executor: routed' 'check: "true"' >job.yaml
}

# bats test_tags=sanitize
@test "slurm: a job is followed and cancelled on the cluster that took it, also by the next daemon" {
    several_clusters
    start
    matrixctl submit job.yaml
    eventually test -s ids
    eventually why_is 1 "Slurm job $(cat ids) of cluster far is pending"
    stop_daemon
    sed -i 's/-M near,far/-M near/' config.yaml
    start
    eventually why_is 1 "of cluster far is pending"
    matrixctl cancel 1
    in_state 1 cancelled
    prints_nothing command -p squeue -h
    [ "$(sort -u asked | paste -sd ,)" = "scancel far,squeue far" ]
}

@test "slurm: a job whose cluster is not known is looked for on each, and one that does not answer may have it" {
    several_clusters
    touch mute down-far
    start
    matrixctl submit job.yaml
    eventually sh -c '[ "$(grep -c "squeue near" asked)" -ge 3 ]'
    why_is 1 "Unable to contact far"
    mv down-far down-near
    eventually why_is 1 "of cluster far is pending"
    [ "$(wc -l <ids)" = 1 ]

    # Release 0.1 stored the number alone.
    stop_daemon
    rm down-near
    python3 -c 'import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db: assert db.execute("UPDATE shards SET cluster_id = ?", sys.argv[2:]).rowcount == 1' \
        "$STATE"/*.db "$(cat ids)"
    start
    eventually why_is 1 "of cluster far is pending"
    matrixctl cancel 1
    prints_nothing command -p squeue -h
}
