#!/usr/bin/env bats
# Results over time, their steps, tuning, bisecting and repeating a job.
# shellcheck disable=SC2016,SC2154 # the specs' variables are not the shell's, and `run` sets $stderr

load history

# bats test_tags=sanitize
@test "history is in the order of ancestry, whatever the dates and the order of measuring" {
    local step=0 time ref
    for time in 100 101 100 99 200 201 199 200; do
        GIT_COMMITTER_DATE="$((1700000000 - 1000 * step++)) +0000" release "$time"
    done
    reporting_job 'vars: {ref: HEAD, flavour: old}' 'variants: {only: {ref: "${ref}", env: {FLAVOUR: "${flavour}"}}}' 'measure: {rounds: 1}'
    for ref in 0 5 2 7 1 4 6 3; do
        submit 0 job.yaml --set "ref=HEAD~$ref" --set "flavour=$( ((ref < 4)) && echo new || echo old)"
    done
    run -0 matrixctl results --case f --format json
    json 'map(.value) == [200, 199, 201, 200, 99, 100, 101, 100]'
    run -0 matrixctl results --case f
    contains "$output" "100 ns  ▁▁▁▁████  200 ns"
    run -0 matrixctl results --latest --format json
    json "map(.revision) == [\"$(revision HEAD)\"]"
    run -0 matrixctl changes --name lib --format json
    json "map([.case, .metric, .previous, .revision, .ratio]) == [[\"f\", \"time_ns\", \"$(revision HEAD~4)\", \"$(revision HEAD~3)\", 2]]"
    run -0 matrixctl changes
    contains "$output" "variables.FLAVOUR: old → new"
    [ "$(sqlite3 "$STATE/matrix.db" "SELECT group_concat(value) FROM (SELECT value FROM results ORDER BY ordinal LIMIT 2)")" = 100.0,101.0 ]
    [ "$(sqlite3 "$STATE/matrix.db" "SELECT count(*) FROM verdicts JOIN environments USING (job, variant)")" = 8 ]
}

@test "devices and workload versions have series of their own, until a rename joins them" {
    start_daemon
    echo '{"f": {"latency": {"value": 1000}}}' >a.json
    matrixctl import a.json --name x --device one --revision abc
    matrixctl import a.json --name x --device two --revision abc
    run -0 matrixctl results --revision abc --columns device --format markdown
    contains "$output" "| two | one |"
    contains "$output" '| x | `f` | default | time_ns | 1.00 µs | 1.00 µs |'

    python_job "${QUICK[@]}" 'axes: {n: [1, 2]}' <<<'def bench_old(case): case.measure(lambda: 1)'
    submit 0
    run -2 matrixctl rename python old new
    sed -i s/bench_old/bench_new/ bench.py
    submit 0
    matrixctl rename python old new
    run -0 matrixctl results --case 'new[n=2]' --variant candidate --metric completed_ns --format json
    json 'map(.job) == [4, 3] and (map(.series) | unique | length) == 1'
    sed -i 's/lambda: 1/lambda: 2/' bench.py
    submit 0
    run -0 matrixctl results --case 'new[n=2]' --variant candidate --metric completed_ns --format json
    json '(map(.series) | unique | length) == 2'
    run -0 matrixctl report 3 --format json
    json 'row("old[n=1]").metrics.completed_ns.value > 0'
}

# bats test_tags=sanitize
@test "compare: AXIS names the best value and its ties, from one build" {
    release 100
    reporting_job 'axes: {scale: [4, 1, "01", 2], benchmark: [f, g]}' 'compare: scale'
    submit 0
    json '[.variants[].name] == ["4", "1", "01", "2"] and [.variants[].environment.build.cached] == [false, true, true, true]'
    json '.best == [{case: "f[benchmark=f]", variant: "1", ties: ["01"]}, {case: "g[benchmark=g]", variant: "1", ties: ["01"]}]'
    run -0 matrixctl report lib
    contains "$output" "f[benchmark=f]: 1, tied with 01"
}

@test "compare: AXIS checks that the values agree, in a module's own cases too" {
    cat >bench.py <<'END'
def cases():
    for chunk in (1, 2, 3):
        yield "f", {"chunk": chunk, "n": 5}, lambda case: case.measure(lambda: case.axes["n"] + (case.axes["chunk"] == 3))
END
    printf '%s\n' 'name: t' 'workload: {python: bench.py}' 'axes: {chunk: [1, 2, 3]}' 'compare: chunk' "${QUICK[@]}" >job.yaml
    submit 1
    json '[.cases[] | [.case, .variant, .parity]] == [["f[n=5]", "2", "passed"], ["f[n=5]", "3", "failed"]]'
    json '.best[0] | [.variant] + .ties | sort == ["1", "2"]'
}

@test "bisect finds the first slower commit, round those that do not build, and tells the job" {
    release 100 100 100 100 broken broken 100 150 broken 150
    reporting_job 'variants: {base: {ref: HEAD~9}, new: {ref: HEAD}}' 'measure: {rounds: {max: 12}}'
    submit 1
    run -0 --separate-stderr matrixctl bisect 1 --format json
    json ".revision == \"$(revision HEAD~2)\" and .kind == \"slower\" and any(.steps[]; .result == \"skipped\")"
    run -1 matrixctl report lib
    contains "$output" "The first bad commit is $(revision HEAD~2)"
    run -0 matrixctl results --name lib --format json
    json 'map(.job) | unique == [1]'
}

@test "bisect gives a range when it cannot tell, and nothing when the ends do not differ" {
    release 100 100 broken broken wrong wrong
    reporting_job 'measure: {rounds: {max: 12}}'
    start_daemon
    run -3 --separate-stderr matrixctl bisect job.yaml HEAD~5 HEAD --format json
    json ".revision == null and .kind == \"check\" and (.range | sort) == ($(git -C project rev-list HEAD~4..HEAD~1 | jq -R . | jq -s sort))"
    run -3 --separate-stderr matrixctl bisect job.yaml HEAD~5 HEAD~4
    contains "$output" "Nothing to bisect"
    run -2 matrixctl bisect job.yaml HEAD HEAD~5
    contains "$output" "the good one comes first"
}

@test "bisect follows a failure of parity into a merged branch" {
    commit project answer 1
    git -C project checkout --quiet -b side
    commit project a a
    commit project answer 2
    local culprit
    culprit=$(revision HEAD)
    commit project b b
    git -C project checkout --quiet main
    commit project c c
    git -C project merge --quiet --no-edit side
    printf '%s\n' 'name: p' 'source: project' 'workload: {command: cat answer}' "${QUICK[@]}" >job.yaml
    start_daemon
    run -0 --separate-stderr matrixctl bisect job.yaml HEAD~2 HEAD --format json
    json ".revision == \"$culprit\" and .kind == \"parity\""
}

@test "rerun needs neither the checkout nor the files, and says what has changed" {
    commit project answer 1
    echo 'echo "$MATRIX_SEED"' >tell
    printf '%s\n' 'name: r' 'source: project' 'files: [tell]' 'check: sh "$MATRIX_FILES/tell"' >job.yaml
    submit 0
    local first=$output
    rm -rf project tell
    stop_daemon
    OMP_NUM_THREADS=3 start_daemon
    run -0 --separate-stderr matrixctl rerun r --wait --format json
    json ".rerun_of == 1 and [.seed, .variants[0].revision] == ($first | [.seed, .variants[0].revision])"
    json '.changed_since == [{key: "variables.OMP_NUM_THREADS", before: null, after: "3"}]'
}

@test "bisect judges a case by its exact name, and keeps out of history" {
    release 100 100 200 200 200 200
    reporting_job 'measure: {rounds: 2}'
    sed -i 's|echo "{.*|echo "{\\"f<int>\\": {\\"latency\\": {\\"value\\": 1}}, \\"f<int*>\\": {\\"latency\\": {\\"value\\": $time}}}" >"$MATRIX_OUTPUT"|' job.yaml
    start_daemon
    run -0 --separate-stderr matrixctl bisect job.yaml HEAD~5 HEAD --format json
    json ".revision == \"$(revision HEAD~3)\" and .case == \"f<int*>\""
    [ "$(matrixctl results --latest --format json)" = "[]" ]
    run -2 matrixctl export --layout bencher
    run -0 matrixctl results --latest --name 'bisect lib' --format json
    json 'length == 4'
}

@test "bisect blames no commit for what the good branch gained, or where it cannot tell" {
    release 150
    git -C project checkout --quiet -b quick
    release 100
    git -C project checkout --quiet main
    release 150 150
    reporting_job 'measure: {rounds: {max: 12}}'
    start_daemon
    run -3 --separate-stderr matrixctl bisect job.yaml quick main
    contains "$output" "something that the good one gained"
    sed -i 's/^    time=.*/    exit 2/' job.yaml
    run -3 --separate-stderr matrixctl bisect job.yaml main~1 main
    contains "$output" "It could not be told whether"
}

@test "bisect steps round a commit whose target does not build" {
    release 100 100 unbuilt unbuilt 100 100 crash
    printf '%s\n' 'name: t' 'source: project' 'measure: {rounds: {max: 12}}' 'workload:' '  harness:' '    list: echo t' \
        '    build: test "$(head -n 1 time)" != unbuilt' '    run: |' '      test "$(head -n 1 time)" != crash' \
        "      echo '{\"f\": {\"latency\": {\"value\": 1}}}' >\"\$MATRIX_OUTPUT\"" >job.yaml
    start_daemon
    run -0 --separate-stderr matrixctl bisect job.yaml HEAD~6 HEAD --format json
    json ".revision == \"$(revision HEAD)\" and any(.steps[]; .result == \"skipped\")"
}

@test "imported rows are ordered by time and then by job, and rename joins only cases that follow each other" {
    jq -nc 'range(12; 0; -1) as $n | {job: $n, name: "n", variant: "v", revision: "r\($n)", device: "d",
        time: "2026-01-0\(if $n > 2 then 2 else 1 end)T00:00:00Z", metric: "completed_ns"} |
        . + {case: (if $n > 2 then "new/8" else "old/8" end), value: (if $n > 6 then 120 else 100 end)}, . + {case: "keep/8", value: 0},
        . + {case: "other/8", value: 1}' >rows.jsonl
    start_daemon
    matrixctl import rows.jsonl
    run -2 matrixctl rename n other new
    contains "$output" "so they are two cases"
    matrixctl rename n old new
    run -0 matrixctl changes --case new --format json
    json 'map([.previous, .revision, .ratio]) == [["r6", "r7", 1.2]]'
    run -0 matrixctl results --case new --format json
    json 'length == 12'
    run -0 matrixctl results --latest --revision r3 --format json
    json 'map(.case) | sort == ["new/8", "other/8"]'
    jq -c '.unit = "ms"' rows.jsonl >other.jsonl
    run -2 matrixctl import other.jsonl
    contains "$output" '"unit" should be ns'
}

@test "bisect finds the commit from which a harness crashes" {
    release 100 100 100 '1 +' '1 +'
    reporting_job 'variants: {base: {ref: HEAD~4}, new: {ref: HEAD}}' 'measure: {rounds: 1}'
    submit 1
    run -0 --separate-stderr matrixctl bisect 1 --format json
    json ".revision == \"$(revision HEAD~1)\""
}

@test "bisect steps round a commit whose submodule is lost" {
    release 100 100 100
    git -C project update-index --add --cacheinfo "160000,$(printf '1%.0s' {1..40}),lost"
    git -C project commit --quiet --message "Add a submodule"
    git -C project rm --quiet --cached lost
    release 100 150 150
    reporting_job 'measure: {rounds: {max: 12}}'
    start_daemon
    run -0 --separate-stderr matrixctl bisect job.yaml HEAD~6 HEAD --format json
    json ".revision == \"$(revision HEAD~1)\""
    json 'any(.steps[]; .result == "skipped" and .job == null and (.detail | contains("of the submodule lost")))'
    run -2 matrixctl bisect job.yaml HEAD~6 HEAD~3
    contains "$output" "of the submodule lost"
}

# bats test_tags=thorough
@test "bisect finds the commit that raised a gated counter" {
    local size
    for size in 10 11 12 900000 900001; do
        commit project library.py "SIZE = $size"
    done
    python_job 'source: project' 'measure: {rounds: 1}' \
        'gate: {unsure: pass, max_regression: 1e9, max_increase: {heap_peak_bytes: 100000}}' <<'END'
import library

def bench_f(case):
    case.measure(lambda: len(bytes(library.SIZE)) > 0)
END
    sed -i 's/baseline: {}/baseline: {ref: HEAD~4}/' job.yaml
    submit 1
    run -0 --separate-stderr matrixctl bisect 1 --format json
    json "[.revision, .kind, .counter] == [\"$(revision HEAD~1)\", \"counter\", \"heap_peak_bytes\"]"
    run -1 matrixctl report 1
    contains "$output" "f raises heap_peak_bytes past gate.max_increase"
}

@test "bisect says when it leaves out a job's uncommitted changes" {
    release 100 100
    echo 150 >project/time
    reporting_job 'vars: {base: HEAD}' 'variants: {base: {ref: "${base}"}, new: {path: project}}' 'measure: {rounds: {max: 12}}'
    submit 1
    run -2 matrixctl bisect 1
    contains "$output" "they differ in uncommitted changes"
    submit 1 job.yaml --set base=HEAD~
    run -3 --separate-stderr matrixctl bisect 2
    contains "$output" "nor wrong. The job's uncommitted changes were left out"
}

@test "compare fails a job that failed its check" {
    release 100 wrong
    reporting_job 'vars: {ref: HEAD}' 'variants: {only: {ref: "${ref}"}}' 'measure: {rounds: 1}'
    submit 0 job.yaml --set ref=HEAD~
    submit 1
    run -1 matrixctl compare 1 2 --format json
    json '.reasons[0] == "1 variant failed the check"'
    run -1 matrixctl compare 1 2
    contains "$output" "the check exited"
}

# Usage: import_cases DAY:CASE...
# A job for each, whose value is its day.
import_cases() {
    printf '%s\n' "$@" | jq -Rc 'split(":") | {name: "n", variant: "v", device: "d", time: "2026-01-0\(.[0])T00:00:00Z",
        metric: "time_ns", case: .[1], value: (.[0] | tonumber)}' >rows.jsonl
    matrixctl import rows.jsonl
}

histories() {
    matrixctl results --format json | jq -r 'group_by(.case) | map("\(.[0].case)=\(map(.value) | sort | join(","))") | join(" ")'
}

# bats test_tags=sanitize
@test "rename --undo moves back just what was moved, latest rename first" {
    start_daemon
    import_cases 1:a 2:b 3:c
    matrixctl rename n a b
    matrixctl rename n b c
    import_cases 4:c 5:b
    [ "$(histories)" = "b=5 c=1,2,3,4" ]
    run -2 matrixctl rename --undo n a b
    contains "$output" '"b" has since been joined to "c": undo that first'
    matrixctl rename --undo n b c
    [ "$(histories)" = "b=1,2,5 c=3,4" ]
    matrixctl rename --undo n a b
    [ "$(histories)" = "a=1 b=2,5 c=3,4" ]
    run -2 matrixctl rename --undo n a b
    contains "$output" 'no series of "a" that was joined'
}

@test "a rename from before there was a list of them can be undone" {
    start_daemon
    import_cases 1:a 2:b 3:c
    matrixctl rename n a b
    stop_daemon
    { echo 'DROP TABLE renamed;' && cat "$ROOT"/schema/migrations/*-renamed.sql; } | sqlite3 "$STATE/matrix.db"
    start_daemon
    matrixctl rename --undo n a b
    [ "$(histories)" = "a=1 b=2 c=3" ]
}

@test "only its owner may rename a case, or undo that" {
    [ "$(id -u)" = 0 ] && id nobody || skip "needs root, and the account nobody"
    start_daemon
    import_cases 1:a 2:b
    cp "$BUILD_DIR/matrixctl" "$SOCKET_DIR"
    chmod a+rwx "$SOCKET_DIR" "$MATRIX_SOCKET"
    local guest=(setpriv --reuid nobody --regid "$(id -g)" --clear-groups "$SOCKET_DIR/matrixctl")
    sqlite3 "$STATE/matrix.db" "UPDATE jobs SET owner = $(id -u nobody) WHERE id = 1"
    run -2 "${guest[@]}" rename n a b
    contains "$output" "changing a job's history is for"
    matrixctl rename n a b
    run -2 "${guest[@]}" rename --undo n a b
    [ "$(histories)" = "b=1,2" ]
    sqlite3 "$STATE/matrix.db" "UPDATE jobs SET owner = $(id -u nobody)"
    "${guest[@]}" rename --undo n a b
    [ "$(histories)" = "a=1 b=2" ]
}
