# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034 # jq expands these, and the checks read $EVIDENCE
# What matrixd makes of the host, and of other processes on its GPU.

step_neighbours() {
    local resident small=("cases: spin" "axes: {ns: [200000]}" "measure: {rounds: 1}")
    exec {resident}> >(exec "$TOOLS/probe" hold >/dev/null)
    sleep 3
    timed_job beside-idle "${small[@]}"
    exec {resident}>&-
    wait $!
    check "An idle process is named, and holds nothing up" "one, that does not work" \
        'finished.variants[0].environment.foreign_processes | {ok: (map(.working) == [false]), found: .}'

    "$TOOLS/calls" busy &
    sleep 3
    timed_job beside-busy "${small[@]}"
    wait $!
    EVIDENCE=beside-busy/progress.log
    check "One that works is waited for" "by name" '{ok: test("calls .* is working on it"), found: .[:300]}'
}

step_doctor() {
    EVIDENCE=doctor.log
    with_daemon matrixctl doctor >$EVIDENCE 2>&1 || results_add failed "matrixctl doctor ends well" "" "exit status $?"
    cp $EVIDENCE shown.txt
    check "It checks the GPU" "a line about the self-check" '{ok: test("self-check"), found: "\(split("\n") | length) lines"}'
}

# Usage: debug_under NAME TOOL...
debug_under() {
    EVIDENCE=$1.log
    with_daemon matrixctl debug "$(jq .job small/report.json)" 'copy*' --calls 1 -- "${@:2}" >"$EVIDENCE" 2>&1 ||
        results_add failed "debug under $1 ends well" "" "exit status $?: $(tail -n 3 "$EVIDENCE")"
}

step_debug() {
    timed_job small "cases: copy" "axes: {size: [1]}" "measure: {rounds: 1}"
    # By default ncu would lock the card's clocks.
    debug_under ncu ncu --clock-control none --metrics gpu__time_duration.sum
    check "A case under ncu" "its kernel's time" '{ok: test("gpu__time_duration"), found: .[-200:]}'
    debug_under sanitizer compute-sanitizer
    check "Under compute-sanitizer" "0 errors" '{ok: test("SUMMARY: 0 errors"), found: .[-200:]}'
}
