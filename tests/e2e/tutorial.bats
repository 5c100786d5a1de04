#!/usr/bin/env bats
# Follows docs/tutorial.md: runs its `sh` blocks in order, and looks for each `text` block in the output of the commands
# above it. Every outcome that is required rests on parity or on a change of over ten times, so a busy machine passes too.

load helpers

# Writes the Nth block of commands to page/N.sh, and the output that the page shows for it to page/N.text.
split_page() {
    PAGE=$PWD/page STEP=0
    mkdir "$PAGE"
    awk -v page="$PAGE" '
        /^```sh$/ { file = page "/" ++n ".sh"; next }
        /^```text$/ { file = page "/" n ".text"; next }
        /^```/ { file = ""; next }
        file { print >file }' "$ROOT/docs/tutorial.md"
}

# Takes out what differs from run to run: the processor, hashes, dates, times, ratios, and the widths of columns.
steady() {
    sed -E 's/ +/ /g; s/^[0-9-]+T[0-9:]+Z [0-9]+ (.* (ns|µs|ms)) .*/DATE JOB \1 DEVICE/
        s/\b[0-9a-f]{10,40}\b/HASH/g; s/[0-9.]+ (ns|µs|ms)\b/TIME/g; s/[0-9.]+× \[[^]]*\]|(to|:) [0-9.]+×/RATIO/'
}

# Usage: follow [STATUS]
# Runs the next block, in the folder where the last one ended, and leaves its standard output in $output.
follow() {
    local line
    STEP=$((STEP + 1))
    cat "$PAGE/$STEP.sh"
    # shellcheck disable=SC2016 # that shell expands them
    run ${1:+"-$1"} --separate-stderr bash -ec 'trap "pwd >\"\$1/folder\"" EXIT; . "$1/$2.sh"' _ "$PAGE" "$STEP"
    cd "$(<"$PAGE/folder")" || return
    [ -e "$PAGE/$STEP.text" ] || return 0
    while IFS= read -r line; do
        contains "$(steady <<<"$output")" "$line"
    done < <(steady <"$PAGE/$STEP.text")
}

follow_in_second_terminal() {
    STEP=$((STEP + 1))
    bash -c "exec $(<"$PAGE/$STEP.sh")" 2>>"$BATS_TEST_TMPDIR/daemon.log" 3>&- &
    # shellcheck disable=SC2034 # teardown stops it
    DAEMON=$!
    eventually matrixctl status
}

@test "the tutorial's commands do what it says" {
    # A version manager's shim can cost more than the interpreter, and the jobs start hundreds.
    PATH=$(python3 -c 'import os, sys; print(os.path.dirname(sys.executable))'):$PATH
    split_page

    # A repository, and a first comparison.
    follow 0
    follow 0
    contains "$output" "with uncommitted changes"
    follow 0

    # A spec, and its report.
    follow 0
    contains "$output" "max_regression: 1.1"
    follow_in_second_terminal
    follow 0
    follow 0
    grep -qF 'unique[size=100]' report.html

    # A pull request fails, is accepted, and is merged.
    follow 0
    follow 1
    follow 0
    [ -s matrix-artifacts/report.md ]
    follow 0
    contains "$output" "result[1]: baseline 37, candidate 1"
    contains "$output" "**Gate: pass"
    follow 0

    # Two nights. Noise decides whether the first, of one commit against itself, is `pass` or `incomplete`.
    follow 0
    # shellcheck disable=SC2154 # `run` sets it
    contains "$stderr" "nothing will update"
    follow
    [[ $status == [03] ]]
    contains "$output" "before: $(git rev-parse --short=10 main)"
    contains "$output" "tonight: $(git rev-parse --short=10 main)"
    follow 1
    contains "$output" "The first bad commit is $(git rev-parse main~1)"
    run -1 matrixctl report nightly
    contains "$output" "The first bad commit is $(git rev-parse main~1)"

    # Their history, and cleaning up.
    follow 0
    contains "$output" "$(git rev-parse --short=10 main)"
    contains "$output" "$(git rev-parse --short=10 main~2)"
    follow 0
    [ -s public/index.html ]
    follow 0
    run -0 matrixctl schedule list
    lacks "$output" nightly
    [ -s "$XDG_STATE_HOME/matrixd/matrix.db" ]

    [ ! -e "$PAGE/$((STEP + 1)).sh" ]
}
