#!/usr/bin/env bats
# Bisecting for a speed-up.
# shellcheck disable=SC2016,SC2154 # the specs' variables are not the shell's, and `run` sets $stderr

load history

@test "bisect finds a speed-up, and does not call it bad" {
    release 200 200 100
    reporting_job 'variants: {base: {ref: HEAD~2}, new: {ref: HEAD}}' 'measure: {rounds: {max: 12}}'
    submit 0
    run -0 matrixctl bisect 1
    contains "$output" "The first faster commit is $(revision HEAD) (Change time): f goes to 0.50×"
    contains "$output" "$(revision HEAD~ | cut -c -10) is unchanged"
    lacks "$output" " bad"
    run -0 matrixctl report 1 --format json
    json '.bisect | .kind == "faster" and [.steps[].result] == ["faster", "unchanged"]'
}
