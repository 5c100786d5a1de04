#!/usr/bin/env bats
# Apptainer on a real Slurm's nodes.
# shellcheck disable=SC2016 # the jobs' shells expand these
# bats file_tags=thorough

load ../e2e/containers
load ../e2e/container-kinds

setup() {
    sandbox
    need_debian_image
    [ -n "${IN_TEST_SLURM:-}" ] || skip "needs Slurm, and namespaces of its own"
    cat >config.yaml <<END
executors:
  nodes: {slurm: {work_dir: "$PWD/shared", poll: 1s, build: node}}
  gpu: {slurm: {gres: "gpu:1", work_dir: "$PWD/shared", poll: 1s}}
END
}

@test "slurm: every kind of workload is built and run in a container on a node" {
    start_daemon --config config.yaml
    run_every_kind "launcher: apptainer exec --userns --cleanenv $IMAGE" "executor: nodes"
}

@test "slurm: a container that was built in on the daemon's host sees the node's GPU, and ends with its job" {
    need_fakes
    mkdir host/1
    start_daemon --config config.yaml
    printf '%s\n' "name: gpu" "executor: gpu" "device: gpu" "launcher: apptainer exec --userns --containall $IMAGE" \
        'build: echo made >"$MATRIX_BUILD/text"' \
        'check: echo "$(cat "$MATRIX_BUILD/text") for [$CUDA_VISIBLE_DEVICES]"; sleep 900' >job.yaml
    matrixctl submit job.yaml
    eventually pgrep -f "^sleep 900"
    run -0 matrixctl logs 1
    [[ $output == *"made for ["[0-9]"]"* ]]
    matrixctl cancel 1
    eventually in_state 1 cancelled
    eventually nothing_runs_in "$PWD/shared"
}
