#!/usr/bin/env bats
# Harness workloads, on a scripted harness.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers
load harness

# Usage: targets_job LIST BUILD [SPEC_LINE...] <BODY
# Builds are logged in ./builds. The variable `filter` chooses the targets.
targets_job() {
    harness_script
    printf '%s\n' "name: targets" "vars: {filter: '', flags: ''}" \
        "variants: {baseline: {env: {N: 0}}, candidate: {env: {N: 1}}}" "workload:" "  harness:" "    list: |" "      $1" \
        "    build: |" "      echo \"\$N \$MATRIX_TARGET\" >>$PWD/builds; $2" "    run: $PWD/harness" \
        '    targets: ["${filter}"]' "${@:3}" >job.yaml
}

@test "harness: verdicts come from alternating rounds, the first of which counts" {
    harness_job <<'END'
entry steady $((1000 + (round * 7 + N) % 5))
entry slower $((1000 + N * 50 + round % 3))
entry faster $((1000 - N * 500 + round % 3)) '"cpu_time": 3, "widgets": 7'
END
    submit 0 job.yaml --samples
    json '[.cases[] | [.case, .verdict, .rounds, .parity]] ==
        [["steady", "same", 12, "unchecked"], ["slower", "slower", 6, "unchecked"], ["faster", "faster", 6, "unchecked"]]'
    json 'row("slower") | (.ratio - 1.05 | fabs) < 0.001 and 1.04 < .low and .low < .high and .high < 1.06'
    json 'row("faster").metrics | .time_ns == {baseline: 1001000, value: 501000} and .cpu_time.value == 3000 and .widgets.value == 7'
    json 'row("slower").samples.value | map(.time_ns[0] / 1000) == [1051, 1052, 1050, 1051, 1052, 1050]'
    contains "$(matrixctl logs 1)" "timing will take from"
    contains "$(matrixctl logs 1)" "round 1: 3 of 3 cases open"
    [ "$(runs .)" = 24 ]
    # Each pair of rounds is ABBA or BAAB.
    [ "$(cut -c 1 runs | paste -d '' - - - - | grep -cxE 'bccb|cbbc')" = 6 ]
    run -0 matrixctl results --format json --case faster --variant candidate
    json 'map({(.metric): [.value, .unit]}) | add | .time_ns == [501000, "ns"] and .cpu_time == [3000, "ns"] and has("completed_ns") == false'
}

@test "harness: a regression fails the gate, and --rounds and the budget cap the runs" {
    harness_job 'vars: {budget: 10m}' 'measure: {budget: "${budget}"}' <<<'entry a $((1000 + N * 300 + round % 3))'
    submit 1
    json '.cases[0] | .verdict == "slower" and .rounds == 6'
    rm runs
    submit 1 job.yaml --set budget=1ms
    json '.cases[0].rounds == 6'
    [ "$(runs .)" = 12 ]
    submit 3 job.yaml --rounds 1
    json '.cases[0] | .verdict == "unsure" and .rounds == 1 and .ratio > 1.29'
    [ "$(runs .)" = 14 ]
}

@test "harness: another figure can be the metric, whichever way it improves" {
    harness_job 'vars: {metric: items_per_second}' 'measure: {metric: "${metric}"}' <<'END'
entry a 5 "\"items_per_second\": $((1000 - N * 500 + round % 3)), \"score\": $((1000 + N * 500 + round % 3))"
entry b 5
END
    submit 1
    json 'row("a") | .verdict == "slower" and .better == "higher" and 0 < .low and .low < .ratio and .ratio < .high and (.ratio - 0.5 | fabs) < 0.01'
    json 'row("b") | .verdict == null and .detail == "not timed: candidate has no items_per_second"'
    submit 1 job.yaml --set metric=score
    json 'row("a").verdict == "slower" and (.notes[0] | contains("measure.better"))'
    sed -i 's/^measure: {/&better: higher, /' job.yaml
    submit 0 job.yaml --set metric=score
    json 'row("a").verdict == "faster" and row("a").ratio > 1.49 and .notes == null'
    submit 3 job.yaml --set metric=scroe
    json '.error.message == "measure.metric: unknown figure \"scroe\": did you mean \"score\"?"'
}

# bats test_tags=sanitize
@test "harness: skipped, failed, absent and zero entries are kept for what they are" {
    harness_job 'measure: {rounds: 3}' 'gate: {unsure: pass}' <<'END'
entry good 5
entry "only$N" 5
entry zero $((5 - 5 * N))
entry twice 5 '"family_index": 1'; entry twice 6 '"family_index": 2'
[ $N = 0 ] && entry skips 5 || entry skips 0 '"skipped": true, "skip_message": "no AVX"'
[ $N = 0 ] && entry fails 5 || entry fails 0 '"error_occurred": true, "error_message": "bad sum"'
[ $N$round = 12 ] && entry wavers 0 '"skipped": true' || entry wavers 5
[ $N$round = 12 ] || entry vanishes 5
END
    submit 1
    json '[.cases[] | {(.case): [.baseline_parity, .parity, .rounds]}] | add == {
        good: ["unchecked", "unchecked", 3], only0: ["unchecked", "missing", 0], only1: ["missing", "missing", 0],
        zero: ["unchecked", "unchecked", 0], twice: ["unchecked", "unchecked", 3], "twice#2": ["unchecked", "unchecked", 3],
        skips: ["unchecked", "skipped", 0], fails: ["unchecked", "error", 0], wavers: ["unchecked", "unchecked", 2],
        vanishes: ["unchecked", "error", 0]}'
    json 'row("skips").detail == "no AVX" and row("fails").detail == "bad sum"'
    json 'row("vanishes").detail == "in round 2, the harness left it out"'
    json 'row("zero") | .ratio == null and .metrics.time_ns.value == null and (.detail | startswith("not timed: candidate has no time_ns"))'
    json 'row("wavers").notes[0] | contains("left out")'
}

@test "harness: a file that says a result is wrong fails parity" {
    harness_job "${QUICK[@]}" <<'END'
[ $N = 0 ] && correct=true || correct=false
record='"completed": true, "time": 0.5, "repetitions": 10, "correct"'
echo "[{\"filename\": \"m.mtx\", \"sparse_blas\": {\"sort\": {$record: true}, \"transpose\": {$record: $correct}}}]" >"$MATRIX_OUTPUT"
END
    submit 1
    json '[.cases[] | [.baseline_parity, .parity, .ratio]] == [["passed", "passed", 1], ["passed", "failed", null]]'
}

# bats test_tags=sanitize
@test "harness: a run that crashes, fails or gives no results costs only its own cases" {
    harness_job 'measure: {rounds: 2}' 'gate: {unsure: pass}' \
        'axes: {mode: [fine, crash, status, silent, empty, none, cut, late]}' <<'END'
echo "working on $mode"
case $N$mode in
1crash) kill -SEGV $$ ;;
1status) entry a 5; exit 3 ;;
1silent) ;;
1empty) : >"$MATRIX_OUTPUT" ;;
1none) echo '{"context": {}, "benchmarks": []}' >"$MATRIX_OUTPUT" ;;
1cut) echo '{"context": {}, "benchmarks": [{"na' >"$MATRIX_OUTPUT" ;;
1late) entry a 5; mkdir "$here/once" ;;
*) entry a 5 ;;
esac
END
    submit 1
    json 'row("a[mode=fine]").rounds == 2 and all(.cases[1:][]; .parity == "error" and .baseline_parity == "unchecked")'
    json 'row("harness[mode=crash]").detail | startswith("crash: the harness was killed by SIGSEGV")'
    json 'row("harness[mode=status]").detail == "the harness exited with status 3; it last wrote: working on status"'
    json '[.cases[3:7][].detail | select(contains("status 0 but gave no usable results") and contains("$MATRIX_OUTPUT"))] | length == 4'
    json 'row("a[mode=late]").detail | test("^in round 2, the harness exited with status 1; it last wrote: mkdir")'
    [ "$(runs .)" = 20 ]
    contains "$(matrixctl logs 1)" "mkdir: cannot create"
}

@test "harness: a hang is ended, and nothing that a run leaves sees the next" {
    harness_job 'measure: {case_timeout: 200ms}' <<<'sleep 600'
    submit 3
    json '.cases[0].detail | startswith("hang: no result after 200 ms")'
    harness_job 'measure: {rounds: 2}' <<'END'
[ ! -e "$here/left" ] || [ ! -d "/proc/$(cat "$here/left")" ] || exit 9
setsid sleep 600 &
echo $! >"$here/left"
entry a 5
END
    submit 0
    [ ! -d "/proc/$(cat left)" ]
}

@test "harness: a baseline that fails leaves the gate incomplete, and a third variant goes on alone" {
    harness_script <<<'[ $MATRIX_VARIANT != $broken ]; entry a 5'
    printf '%s\n' 'name: three' 'vars: {broken: a}' 'variants: {a: {}, b: {}, c: {}}' \
        "workload: {harness: $PWD/harness}" 'measure: {rounds: 2}' >job.yaml
    submit 3
    json '[.cases[] | [.case, .baseline_parity, .parity]] == [range(2) | ["harness", "error", "unchecked"]]'
    submit 1 job.yaml --set broken=b
    json '[.cases[] | [.case, .variant, .parity, .rounds]] == [["a", "b", "error", 0], ["a", "c", "unchecked", 2]]'
}

@test "harness: later rounds name the open cases, and may report only those" {
    harness_job "measure: {rounds: {max: 13}}" "axes: {n: [1]}" <<'END'
wanted() { [ -z "${MATRIX_OPEN_CASES:-}" ] || grep -qxF "$1" "$MATRIX_OPEN_CASES"; }
echo "$round" $(cat "${MATRIX_OPEN_CASES:-/dev/null}") >>"$here/open"
! wanted quick || entry quick $((10 - 5 * N))
! wanted twin || { entry twin $((10 - 5 * N)) '"family_index": 1'; entry twin 7 '"family_index": 2'; }
END
    submit 0
    json '[.cases[] | [.case, .verdict, .rounds]] == [["quick[n=1]", "faster", 6], ["twin[n=1]", "faster", 6], ["twin#2[n=1]", "same", 12]]'
    same "$(uniq open | sed -n '1p;2p;7p;$p')" $'1\n2 quick twin\n7 twin\n12 twin'
}

@test "harness: one variant is measured for history" {
    harness_script <<<'entry a $round'
    printf '%s\n' 'name: alone' "workload: {harness: $PWD/harness}" >job.yaml
    submit 0
    json '.cases[0] | .rounds == 6 and .verdict == null and .metrics.time_ns == {baseline: null, value: 3500}'
}

@test "harness: axes and globs select cases, and what has none selected runs once" {
    harness_job 'measure: {rounds: 3}' 'axes: {size: [1, 2]}' <<<'entry sum/8 $size; entry scan $size'
    submit 0 job.yaml --case 'sum*size=2]'
    json '[.cases[] | [.case, .axes, .metrics.time_ns.value]] == [["sum/8[size=2]", {size: "2"}, 2000]]'
    [ "$(runs .)" = 8 ]
    submit 0 job.yaml --case sum --axis size=7
    json '[.cases[].case] == ["sum/8[size=7]"]'
    submit 3 job.yaml --case sacn
    json '.error.message == "no case matches \"sacn\": did you mean \"scan\"?"'
}

# bats test_tags=sanitize
@test "harness: an axis that the tool has too filters its cases" {
    harness_job "${QUICK[@]}" 'axes: {T: [I8], mode: [x]}' <<<'nvbench_file "$MATRIX_OUTPUT" 1e-6 I8 I16'
    submit 0
    json '[.cases[].case] == ["base[T=I8,mode=x]"]'
    submit 3 job.yaml --axis T=F32
    json '.error.message | contains("the values that the axes ask for")'
}

@test "targets: only those that match and that both sides have are built, once" {
    targets_job 'printf "%s\n" b.one b.two other "b.only$N"' 'echo "5$flags" >"$MATRIX_BUILD/$MATRIX_TARGET"' "${QUICK[@]}" \
        <<<'entry t "$(cat "$MATRIX_BUILD/$MATRIX_TARGET")"'
    submit 3 job.yaml --set 'filter=^b\.on'
    json '[.targets[] | [.name, .status]] ==
        [["b.one", "selected"], ["b.two", "filtered"], ["other", "filtered"], ["b.only0", "missing"], ["b.only1", "missing"]]'
    json '[.cases[] | [.case, .target, .parity]] ==
        [["b.one/t", "b.one", "unchecked"], ["b.only0", "b.only0", "missing"], ["b.only1", "b.only1", "missing"]]'
    contains "$(matrixctl report 1)" "Targets that were not asked for: b.two, other"
    [ "$(xargs <builds)" = "0 b.one 1 b.one" ]
    submit 0 job.yaml --case 'b.one/*' --case b.two
    json '[.cases[] | [.case, .metrics.time_ns.value]] == [["b.one/t", 5000], ["b.two/t", 5000]]'
    [ "$(xargs <builds)" = "0 b.one 1 b.one 0 b.two 1 b.two" ]
    # A variable that the target's build names is part of the cache's key.
    submit 0 job.yaml --set filter=two --set flags=0
    json '.cases[0].metrics.time_ns.value == 50000'
    submit 0 job.yaml --set filter=two
    json '.cases[0].metrics.time_ns.value == 5000'
    [ "$(wc -l <builds)" = 6 ]
}

# bats test_tags=sanitize
@test "targets: the job goes on when one fails to build or run, and settled ones drop out" {
    targets_job 'printf "%s\n" unbuilt broken quick slow' '[ "$N$MATRIX_TARGET" != 1unbuilt ] || { echo "syntax error"; exit 2; }' <<'END'
echo notes >"$(dirname "$MATRIX_OUTPUT")/notes.md"
case $MATRIX_TARGET in
broken) entry t 5; exit $N ;;
quick) entry t $((1000 - 500 * N + round % 3)) ;;
slow) entry t $((1000 + (round + N) % 3)) ;;
esac
END
    submit 1 job.yaml --artifacts saved
    json '[.cases[] | [.case, .parity, .verdict]] ==
        [["unbuilt", "error", null], ["broken", "error", null], ["quick/t", "unchecked", "faster"], ["slow/t", "unchecked", "same"]]'
    json '.cases[0].detail == "its build exited with status 2" and .targets[0].errors.candidate.log == "syntax error"'
    [ "$(runs unbuilt) $(runs broken) $(runs quick) $(runs slow)" = "0 2 12 24" ]
    contains "$(cat saved/report.md)" "syntax error"
    contains "$(cat saved/targets/quick.md)" "1 case: 1 faster"
    [ "$(jq '.benchmarks[0].real_time' saved/outputs/candidate/quick/output.json)" = 501 ]
    [ "$(cat saved/outputs/candidate/broken/notes.md)" = notes ]
    submit 1 job.yaml --set filter=unbuilt
    [ "$(grep unbuilt builds | xargs)" = "0 unbuilt 1 unbuilt 1 unbuilt" ]
}

# bats test_tags=sanitize
@test "targets: a list that fails, is empty or leaves nothing to compare fails the job, saying so" {
    targets_job 'case $flags in fail) echo "no build.ninja" >&2; exit 1;; empty) ;; *) echo "mine$N"; echo ../../up;; esac' : \
        "${QUICK[@]}" <<<'entry t 5'
    submit 3 job.yaml --set flags=fail
    json '.error | .step == "list" and .variant == "baseline" and .log == "no build.ninja"'
    submit 3 job.yaml --set flags=empty
    json '.error.message | endswith("it printed no targets")'
    submit 3 job.yaml --set filter=mine
    json '.error.message | endswith("only baseline has \"mine0\"")'
    submit 3 job.yaml --set filter=nothing
    json '.error.message | startswith("no target matches")'
    run -2 matrixctl submit job.yaml --set 'filter=('
    contains "$output" "expected a regular expression"
    [ ! -e builds ]
    submit 0 job.yaml --set filter=up --artifacts deep/saved
    [ "$(ls deep)" = saved ]
    [ -f 'deep/saved/targets/%2E%2E%2F%2E%2E%2Fup.md' ]
}

# bats test_tags=sanitize
@test "targets: building one does not hold the device" {
    targets_job 'echo t' "until [ -e $PWD/go ]; do sleep 0.02; done" "${QUICK[@]}" <<<'entry t 5'
    start_daemon
    matrixctl submit job.yaml
    eventually test -e builds
    in_state 1 building
    matrixctl hold --device cpu -- touch go
    matrixctl wait 1
}
