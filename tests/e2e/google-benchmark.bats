#!/usr/bin/env bats
# The google_benchmark kind, on the real library.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

setup_file() {
    export PROGRAM=$BATS_FILE_TMPDIR/program
    # shellcheck disable=SC2086 # the flags can name another release of the library
    c++ "$BATS_TEST_DIRNAME/google-benchmark.cc" ${GOOGLE_BENCHMARK_FLAGS:-} -lbenchmark -pthread -o "$PROGRAM"
}

# Usage: google_job COMMAND [SPEC_LINE...]
google_job() {
    printf '%s\n' "name: google" "variants: {baseline: {}, candidate: {}}" "workload:" "  google_benchmark: |" "    $1" "${@:2}" >job.yaml
}

# bats test_tags=sanitize
@test "google benchmark: cases keep their names, counters and own lengths, and the rest run in short slices" {
    google_job "$PROGRAM --benchmark_filter=^usual" "measure: {rounds: {max: 12}}"
    submit 1 job.yaml --artifacts saved
    json '[.cases[] | [(.case | sub("/manual_time"; "")), .verdict, (.ratio * 100 | round)]] == [
        ["usual/a+b (c|d) [e]{1}.*\\ '\''é'\'' $x", "slower", 200], ["usual/twin", "same", 100], ["usual/twin#2", "slower", 200],
        ["usual/fixed/iterations:7", "same", 100], ["usual/patient/min_time:0.300", "same", 100],
        ["usual/summed/repeats:3", "slower", 200], ["usual/threads/iterations:5/threads:2", "same", 100]]'
    json '[.cases[].metrics.calls.baseline] | .[1] < 1000 and .[3] == 7 and .[4] >= 3000 and .[6] == 10'
    json '.cases[0].rounds < 12 and (.notes[0] | contains("2 lines that google_benchmark listed ran no case"))'
    json_in saved/outputs/candidate/google_benchmark/00001/matrix-slice.json '.benchmarks[0].real_time | round == 200000'

    run -0 --separate-stderr matrixctl debug 1 'usual/fixed/iterations:7/manual_time'
    same "$(grep -o '^usual[^ ]*' <<<"$output")" usual/fixed/iterations:7/manual_time
    run -2 --separate-stderr matrixctl debug 1 'usual/fixed/iterations:7/manual_tim'
    # shellcheck disable=SC2154 # `run` sets it
    contains "$stderr" "did you mean"
}

@test "google benchmark: a first iteration's cost and a rare slow one weigh what they do in a default run" {
    google_job "$PROGRAM" "measure: {rounds: 6}" 'cases: [biased]'
    submit 1
    json 'row("biased/cold/manual_time") | .ratio < 1.015 and (.notes[0] | contains("short runs of it differ"))'
    json 'row("biased/rare/manual_time") | .ratio > 1.45 and .ratio < 1.51 and (.notes[0] | contains("runs of 500 ms"))'
    json 'row("biased/lazy/manual_time").ratio | . > 0.999 and . < 1.001'
}

# bats test_tags=sanitize
@test "google benchmark: a crash, an exit or a missing case costs only that case, alone or in company" {
    local command
    for command in "$PROGRAM" "sleep 0.1; $PROGRAM \"\$@\" | cat"; do
        google_job "$command" "${QUICK[@]}" 'cases: [broken]'
        submit 1
        json '[.cases[] | [.parity, .baseline_parity, .ratio > 0]] == [["unchecked", "unchecked", true], ["error", "unchecked", false],
            ["error", "unchecked", false], ["missing", "unchecked", false], ["error", "error", false], ["unchecked", "unchecked", true]]'
        json '(.cases[1].detail | contains("SIGABRT")) and .cases[4].detail == "not for one"'
    done
    google_job "$PROGRAM" "measure: {rounds: 1, case_timeout: 3s}" 'cases: [hang, "broken/sound*"]'
    submit 1
    json '.cases[0].ratio > 0 and (.cases[1] | .parity == "error" and (.detail | startswith("hang")))'
}

@test "google benchmark: the user's own length and selection are kept, and a wait counts" {
    google_job "$PROGRAM" "${QUICK[@]}" "cases: [sleeps]"
    submit 0
    json '.cases[0].metrics.time_ns | .baseline >= 2e6 and .value >= 2e6'
    google_job "$PROGRAM --benchmark_min_time=0.02" "${QUICK[@]}" "env: {OWN_FILTER: 'usual/twin|sleeps'}"
    submit 0 job.yaml --case sleeps --case '*twin/manual_time'
    json '.cases | length == 2 and (.[0].metrics.calls.value | . >= 200 and . < 1000) and .[1].metrics.time_ns.value >= 2e6'
    json 'any(.notes[]; contains("selects its cases by itself")) and any(.notes[]; contains("own flags say how long"))'
}

@test "google benchmark: the library's messages are read whole, whatever is printed in their midst" {
    local scatter='while IFS= read -rN1 letter; do printf %s "$letter" >&2; echo; done'
    google_job "{ $PROGRAM \"\$@\" 2>&1 >&4 | $scatter; } 4>&1" "${QUICK[@]}" 'cases: ["broken/sound*"]'
    submit 0
    json '.cases[0].metrics.calls.value < 1000'
}

@test "google benchmark: a command that does not take the flags, or lists nothing, says so" {
    google_job "true"
    submit 3
    json '.cases[0].detail | contains("added to the end of the command")'
    google_job "$PROGRAM --benchmark_filter=nothing"
    submit 3
    json '.cases[0].detail | contains("filter match nothing")'
    google_job "$PROGRAM" 'cases: [usaul]'
    submit 3
    json '.error.message | contains("usual")'
    sed -i '2c variants: {baseline: {}, candidate: {workload: {harness: x}}}' job.yaml
    run -2 matrixctl validate job.yaml
    contains "$output" "timed in different ways"
}
