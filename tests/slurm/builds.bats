#!/usr/bin/env bats
# Checkouts, stale builds and the fence, on a real Slurm's nodes.
# shellcheck disable=SC2016 # the jobs' shells expand these

load ../e2e/helpers

setup() {
    sandbox
    [ -n "${IN_TEST_SLURM:-}" ] || skip "needs Slurm, and namespaces of its own"
    echo "executors: {nodes: {slurm: {work_dir: '$PWD/shared work', poll: 1s, build: node}}}" >config.yaml
    start_daemon --config config.yaml
}

@test "slurm: a build on a node has its tags, goes stale, and is kept from the user's tree" {
    commit project run "echo 1"
    git -C project tag --annotate --message release v1
    commit project run "echo 2"
    echo first >input
    printf '%s\n' "name: nodes" "executor: nodes" "source: project" "variants: {old: {ref: v1}, new: {}}" "${QUICK[@]}" \
        "vars: {script: run}" "build: git describe >made; cat $PWD/input >>made" 'workload: {command: xargs <made; sh $script}' >job.yaml
    submit 1
    json '.cases[0].detail | contains("v1 first")'
    echo second >input
    submit 1
    json '.cases[0].detail | contains("v1 second")'
    submit 3 job.yaml --set "script=$PWD/project/run"
    json '.error.message | contains("\"old\" is refused: it uses run from the original checkout")'
}

@test "slurm: shards fail if one changes the build that they share" {
    printf '%s\n' "name: shared" "executor: nodes" "shards: 2" "axes: {n: [1, 2]}" "${QUICK[@]}" 'build: touch "$MATRIX_BUILD/made"' \
        "workload:" "  command: |" "    touch $PWD/began-\$n" \
        "    until [ -e $PWD/began-1 ] && [ -e $PWD/began-2 ]; do sleep 0.02; done" '    echo >>"$MATRIX_BUILD/made"' >job.yaml
    submit 3
    json '.error.message | contains("build/made of variant \"default\" was changed while another job or shard shared")'
}
