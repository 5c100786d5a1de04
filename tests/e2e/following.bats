#!/usr/bin/env bats
# Schedules that read their spec from the repository.
# shellcheck disable=SC2016,SC2154 # the specs' variables are not the shell's, and `run` sets $stderr

load history

# Usage: followed_job SOURCE [SPEC_LINE...]
# Commits project/ci/job.yaml, whose workload reports the project's time multiplied by the file `factor`.
followed_job() {
    mkdir -p project/ci
    echo 1 >project/ci/factor
    cat >project/ci/job.yaml <<END
name: lib
source: $1
files: [factor]
schedule: {cron: "@yearly", bisect: true, notify: 'cat >"$PWD/\$MATRIX_EVENT.md"'}
workload:
  harness: |
    echo "{\"f\": {\"latency\": {\"value\": \$((\$(head -n 1 time) * \$(cat "\$MATRIX_FILES/factor")))}}}" >"\$MATRIX_OUTPUT"
END
    printf '%s\n' "${@:2}" >>project/ci/job.yaml
    release 100
}

# Usage: edit SED_SCRIPT
edit() {
    sed -i "$1" project/ci/job.yaml
    git -C project commit --quiet --all --message "Edit the spec"
}

# Usage: night STATUS
night() {
    run "-$1" --separate-stderr matrixctl schedule run lib --wait --format json
}

# bats test_tags=sanitize
@test "a schedule reads its spec and files from the URL's branch, once the clone is gone, and bisects with them" {
    followed_job "file://$PWD/project" 'variants: {before: {ref: "@last"}, tonight: {ref: main}}' 'measure: {rounds: 1}' 'gate: {unsure: pass}'
    git clone --quiet project clone
    echo 7 >clone/ci/factor
    start_daemon
    run -0 matrixctl schedule add clone/ci/job.yaml --verdicts-only
    contains "$output" "it follows ci/job.yaml on main"
    contains "$output" "your factor is not as main has it"
    rm -rf clone
    night 0
    json 'row("f").metrics.time_ns.value == 100'
    run -0 matrixctl schedule run lib --wait
    contains "$output" "the run was skipped"

    release 200
    echo 3 >project/ci/factor
    edit 's/^name: lib/name: other/; s/@yearly"/5 4 29 2 *", timezone: Asia\/Tokyo/; s/rounds: 1/rounds: 6/; $a priority: 50'
    night 1
    json '.name == "lib" and .priority == -1 and (row("f").metrics.time_ns | [.baseline, .value] == [300, 600])'
    json ".bisect.revision == \"$(revision HEAD~)\""
    run -0 matrixctl results --name 'bisect lib' --format json
    json 'map(.value) | unique == [300, 600]'
    run -0 matrixctl schedule list --format json
    json 'map([.name, .cron, .timezone, .next[4:], .follows.path]) == [["lib", "5 4 29 2 *", "Asia/Tokyo", "-02-28T19:05:00Z", "ci/job.yaml"]]'
    run -0 matrixctl schedule list
    contains "$output" "ci/job.yaml on main"
}

@test "a local repository's schedule keeps to its branch, and to the variables that it was given" {
    followed_job .. 'measure: {rounds: 1}' 'vars: {scale: 1}'
    edit 's/time) \*/time) * scale */'
    start_daemon
    matrixctl schedule add project/ci/job.yaml --set scale=2 --verdicts-only
    echo 3 >project/ci/factor
    edit 's/scale: 1/scale: 5/; $a sweep: {n: [1]}'
    git -C project checkout --quiet -b stranger
    commit project ci/factor 11
    echo 13 >project/ci/factor
    echo 'nonsense' >project/ci/job.yaml
    night 0
    json ".jobs[0] | .name == \"lib[n=1]\" and row(\"f\").metrics.time_ns.value == 600 and .variants[0].revision == \"$(revision main)\""
}

# Usage: fails_with TEXT
# The next run fails, and says so to the latest notify that could be read.
fails_with() {
    rm -f told
    night 3
    eventually grep -qF -- "$1" told
    lacks "$(cat told)" hunter2
    git -C project revert --no-edit HEAD
}

@test "a followed spec that breaks, moves or reaches too far fails the run with the cause, and gains no secret" {
    followed_job .. 'measure: {rounds: 1}'
    echo hunter2 >private
    MAIL_TOKEN=hunter2 start_daemon
    matrixctl schedule add project/ci/job.yaml --verdicts-only
    edit "s|notify: .*|notify: '{ cat; echo \$MAIL_TOKEN; } >$PWD/told.new; mv $PWD/told.new $PWD/told'}|"
    night 0

    edit '$a mesure: {}'
    fails_with "on main, at $(revision main | cut -c -10): ci/job.yaml:9"
    git -C project mv ci/job.yaml ci/moved.yaml
    git -C project commit --quiet --message Move
    fails_with "there is no file ci/job.yaml"
    edit '$a variants: {a: {ref: unreviewed}}'
    fails_with "measures another source or ref"
    git -C project rm --quiet ci/factor
    git -C project commit --quiet --message Remove
    fails_with "there is no file ci/factor"
    ln -sf "$PWD/private" project/ci/factor
    git -C project commit --quiet --all --message Link
    fails_with "ci/factor leads out of the repository"
}

# bats test_tags=thorough
@test "a schedule says why it keeps a copy, and runs again when its data has changed" {
    followed_job "$PWD/project" 'measure: {rounds: 1}' "data: [$PWD/matrices]"
    echo 1 >matrices
    start_daemon
    cp -r project/ci elsewhere
    commit elsewhere note 1
    run -0 matrixctl schedule add elsewhere/job.yaml
    contains "$output" "keeps a copy of the spec and its files, until it is added again: the spec is in another repository"
    git -C project rm --quiet --cached ci/factor
    git -C project commit --quiet --message Untrack
    run -0 matrixctl schedule add project/ci/job.yaml
    contains "$output" "there is no file ci/factor"
    cd project/ci
    run -0 matrixctl schedule add - --verdicts-only <job.yaml
    contains "$output" "git does not track the spec"
    echo 2 >factor
    night 0
    json 'row("f").metrics.time_ns.value == 100'
    echo 22 >../../matrices
    night 0
    json '.job == 2'
    run -0 matrixctl schedule list --format json
    json '.[0].follows == null'
}
