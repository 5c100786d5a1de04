#!/usr/bin/env bats
# The files of asv, pytest-codspeed, Catch2 and nanobench. tests/results has some that the real tools wrote.
# shellcheck disable=SC2154,SC2016 # `run` sets $stderr, and jq has its own variables

load helpers

RESULTS=$ROOT/tests/results

# Usage: outcomes PATH
# Imports one job, and leaves in $output each case's value to six digits, or its parity and detail.
outcomes() {
    output=$(matrixctl report "$(matrixctl import "$1")" --format json | jq '[.cases[] | {(.case):
        ([.metrics[].value | numbers | pow(10; 5 - (log10 | floor)) as $scale | (. * $scale | round) / $scale][0]
            // "\(.parity): \(.detail)")}] | add')
}

# Usage: asv_file MACHINE ENVIRONMENT COMMIT DAY VERSION MILLISECONDS [FILTER]
asv_file() {
    mkdir -p "results/$1"
    echo '{"machine": "unused", "version": 1}' >"results/$1/machine.json"
    jq -n --arg machine "$1" --arg env "$2" --arg commit "$3" --arg version "$5" --argjson day "$4" --argjson ms "$6" '{
        commit_hash: $commit, env_name: $env, date: ($day * 86400000), params: {machine: $machine, cpu: "c"}, version: 2,
        result_columns: ["result", "params", "version"],
        results: {"m.time_f": [[$ms / 1000, null], [["1", "2"]], $version], "m.peakmem_f": [[$ms], [], "p"]}} | '"${7:-.}" \
        >"results/$1/${3:0:8}-$2.json"
}

# Leaves in $output each series of m.time_f's first case, as [device, variant, milliseconds...], oldest commit first.
asv_series() {
    output=$(matrixctl results --case 'm.time_f[*=1]' --format json |
        jq 'group_by(.series) | map([.[0].device, .[0].variant] + (reverse | map(.value / 1e6 | round))) | sort')
}

@test "asv: both versions of its format give its names, units, skips and failures" {
    start_daemon
    local version
    for version in 0.4 0.6; do
        outcomes "$RESULTS/asv-$version"
        json '.["sums.Sums.time_sum[n=10,kind=skip]"] == "skipped: asv skipped it"'
        json 'all(.["sums.Sums.time_sum[n=10,kind=fail]", "sums.time_broken"]; startswith("error: it failed"))'
        json '[.["sums.mem_list", "sums.track_rate", "sums.track_wait"]] == [2104, 2.5, 2.5e8]'
        json 'all(.["sums.track_odd[param1=\(1, "\u00271\u0027", "<function plain>")]"]; . == 1)'
    done
    run -0 matrixctl results --case 'sums.Sums.time_sum[n=1000,kind=list]' --format json
    json 'map([.metric, (.value * 100 | round)]) | sort ==
        [["time_noise", 6], ["time_noise", 148], ["time_ns", 1543293], ["time_ns", 1644100]]'
    json 'all(.device == "box" and .variant == "existing-py_usr_bin_python3" and .time == "2026-12-31T05:23:36Z")'
    run -0 matrixctl results --job 2 --format json
    json 'map(select(.case | test("mem|rate|wait")) | [.metric, .unit, .better]) == [["mem_bytes", "bytes", "lower"],
        ["peakmem_bytes", "bytes", "lower"], ["tracked", "items/s", "higher"], ["tracked", "ns", "lower"]]'
    run -0 matrixctl report 2 --samples --format json
    json 'row("sums.Sums.time_sum[n=10,kind=list]").samples.value[0].time_ns | map(round) == [3506, 1623, 1182]'
}

# bats test_tags=sanitize
@test "asv: machines, environments and versions have their own series, and a folder that grew adds only what is new" {
    start_daemon
    asv_file one py3 cccccccc 1 v1 1
    asv_file one py3 aaaaaaaa 2 v1 2
    asv_file one py3 bbbbbbbb 3 v1 3
    asv_file one py3 dddddddd 4 v2 4
    asv_file one py3 eeeeeeee 5 v2 5 '.params.cpu = "other"'
    asv_file one py2 aaaaaaaa 2 v1 6
    asv_file two py3 aaaaaaaa 2 v1 7
    echo '{"version": 2, "m.time_f": {"type": "time", "unit": "seconds", "param_names": ["n"]}}' >results/benchmarks.json
    printf '%s\n' '{ // "project": "not this"' '/*' '"project": "nor this" */ "repo": "a://b", "project": "toy" }' >asv.conf.json
    mkdir html && echo '[[1, 2]]' >html/graph.json
    run -0 --separate-stderr matrixctl import .
    contains "$stderr" "21 cases from 7 files, in 7 jobs"
    contains "$stderr" "5 commits are in no repository here"
    local expected='[["one", "py2", 6], ["one", "py3", 1, 2, 3], ["one", "py3", 4], ["one", "py3", 5], ["two", "py3", 7]]'
    asv_series
    json ". == $expected"
    run -0 matrixctl site site --name toy --format json
    json '.cases == 2 and .series == 9'

    # Jobs are numbered by date: 5 and 6 are the commits of days 3 and 4.
    run -3 matrixctl compare 5 6 --max-regression 2 --lost pass --format json
    json 'row("m.time_f[n=1]") | .ratio == null and (.detail | contains("the benchmark was edited"))'
    json 'row("m.peakmem_f").ratio * 3 | round == 4'
    run -3 matrixctl compare 5 6 --across workload --max-regression 1000 --format json
    json 'row("m.time_f[n=1]").ratio * 3 | round == 4'
    matrixctl rename toy m.time_f m.time_f
    asv_series
    json 'any(. == ["one", "py3", 1, 2, 3, 4])'
    matrixctl rename --undo toy m.time_f m.time_f

    # asv forgets a benchmark that was removed, and other tools rewrite files.
    sed -i 's/$/\r/' results/two/*
    run -0 --separate-stderr matrixctl import results --format json
    json 'length == 7 and all(.new | not)'
    asv_file two py3 aaaaaaaa 2 v1 7 '.results += {"m.time_g": [[1]], "m.time_h": [null]}'
    run -0 matrixctl report "$(matrixctl import results/two)" --format json
    json '[.cases[] | [.case, .parity]] == [["m.time_g", "unchecked"], ["m.time_h", "error"]]'
    echo '{"version": 2}' >results/benchmarks.json
    run -0 --separate-stderr matrixctl import results/one --format json
    json 'length == 6 and all(.new | not)'

    matrixctl results --format jsonl >dump.jsonl
    stop_daemon
    STATE=$PWD/other start_daemon
    same "$(matrixctl import dump.jsonl | wc -l)" 8
    asv_series
    json ". == $expected"
}

# bats test_tags=sanitize
@test "asv: a checkout puts rebased commits in order, also those that were imported without it" {
    start_daemon
    local ms
    for ms in 1 2 3; do
        commit project value "$ms"
        asv_file one py3 "$(git -C project rev-parse HEAD)" $((9 - ms)) v "$ms"
    done
    matrixctl import results
    asv_series
    json '. == [["one", "py3", 3, 2, 1]]'
    cd project
    run -0 matrixctl import ../results
    lacks "$output" "no repository"
    matrixctl import ../results --device again
    asv_series
    json '. == [["again", "py3", 1, 2, 3], ["one", "py3", 1, 2, 3]]'
}

# bats test_tags=sanitize
@test "asv: a tracked number keeps its own unit, and one whose unit is not known stays apart" {
    start_daemon
    asv_file one py3 aaaaaaaa 1 v 1 '.results = {track_wait: [[0.25]], track_ms: [[3]], track_time: [[2]], named: [[5]]}'
    matrixctl import results
    echo '{"version": 2, "track_wait": {"type": "track", "unit": "seconds"}, "track_ms": {"type": "time", "unit": "ms"},
        "track_time": {"type": "time", "unit": "seconds"}, "named": {"type": "memory", "unit": "MB"}}' >results/benchmarks.json
    run -0 matrixctl results --job "$(matrixctl import results)" --format json
    json 'all(.metric == "tracked") and map([.value, .unit]) == [[2.5e8, "ns"], [3, "ms"], [2e9, "ns"], [5, "MB"]]'
}

# bats test_tags=sanitize
@test "compare: an equal tracked number is the same, one that leaves zero is not, and neither narrows a time's interval" {
    start_daemon
    local tracked='.results = {time_f: [.results["m.time_f"][0][0:1]], track_flat: [[range(30)], [[range(30)]]]} +
        ($numbers | map_values([[.]]))'
    asv_file one py3 aaaaaaaa 1 v 100 "{track_up: 0, track_down: 4, track_debt: -100, track_error: -1e-9} as \$numbers | $tracked"
    asv_file one py3 bbbbbbbb 2 v 105 "{track_up: 3, track_down: 0, track_debt: -50, track_error: 1e-9} as \$numbers | $tracked"
    matrixctl import results
    run -1 matrixctl compare 1 2 --format json
    json '.summary.same == 30 and (row("time_f") | .verdict == "unsure" and .high > 1.2)'
    json '[.cases[-4:][] | [.verdict, .gate, .ratio]] ==
        [["slower", "fail", null], ["faster", "pass", null], ["slower", "fail", null], ["unsure", "incomplete", null]]'
}

@test "catch2: XML and the console give the same cases, and a failed assertion spoils only its own section" {
    start_daemon
    local file
    for file in 2.13.xml 3.16.txt 3.16.xml; do
        outcomes "$RESULTS/catch2-$file"
        json 'all(.["sums/a <b> & \"c\"/inner/löng", "sums/other/löng"]; . > 1000 and . < 2500)'
        json 'all(.["generated/sum#2", "one section fails/good/b"]; . > 100 and . < 300)'
        json '.["throws/boom"] | test("^error: .*no input")'
        json 'all(.["wrong/timed", "asserts inside/checked", "one section fails/bad/b"]; test("^error: .*sum\\(.\\) == "))'
    done
    json '[.["sums/short", "may fail/b", "skips inside/never"]] == [151.667, 116.08, "skipped: no GPU"] and length == 14'
    outcomes "$RESULTS/catch2-3.16-wrapped.xml"
    local expected=$output
    sed 's/^benchmark name/\x1b[0;37m&\x1b[0m/; s/ *$/ \r/' "$RESULTS/catch2-3.16-wrapped.txt" >saved.txt
    outcomes saved.txt
    json ". == $expected and length == 3"
    outcomes "$RESULTS/catch2-2.13-no-analysis.txt"
    json '. == {"generated/sum": 124.585, "generated/sum#2": 221.155}'
}

@test "nanobench and pytest-codspeed: times are of one unit or call, under the names that their users know" {
    start_daemon
    outcomes "$RESULTS/nanobench-4.6.json"
    json '. == {"sums/short": 137.476, "sums/long, per item": 1.07011, "sums/grows[complexityN=10]": 17.0334,
        "sums/grows[complexityN=20]": 28.6331}'
    same "$(jq -c . "$RESULTS/nanobench-4.6.json" | matrixctl import -)" 1
    same "$(jq --indent 4 . "$RESULTS/nanobench-4.6.json" | matrixctl import -)" 1
    run -0 matrixctl results --case sums/short --format json
    json 'map(.metric) == ["time_noise", "time_ns"]'
    outcomes "$RESULTS/nanobench-4.6.csv"
    json '[.[]] == [137.476, 1.07011, 17.0334, 28.6331]'
    outcomes "$RESULTS/nanobench-3.1.json"
    json '. == {"sums/short": 126.581, "sums/long, per item": 1.21804}'
    cat <(echo '| a table |') "$RESULTS"/nanobench-4.6{,-unescaped}.json >output.txt
    outcomes output.txt
    json 'length == 6 and .["say \"hi\" \\ é"] == 1.28797'

    outcomes "$RESULTS/pytest-codspeed-5.1.json"
    json '.["sub/tests/test_speed.py::test_sum[10]"] == 953.075 and length == 5'
    mkdir -p top/.git top/sub/.codspeed
    cp "$RESULTS/pytest-codspeed-5.1.json" top/sub/.codspeed/results_1700000000000.json
    run -0 matrixctl results --job "$(matrixctl import top)" --case '*marked' --metric time_ns --format json
    json 'map([.case, .time]) == [["tests/test_speed.py::TestK::test_marked", "2023-11-14T22:13:20Z"]]'
    mkdir -p plain/.codspeed
    jq --arg top "$PWD/plain/" '.benchmarks[].uri |= $top + .' "$RESULTS/pytest-codspeed-5.1.json" >plain/.codspeed/r.json
    outcomes plain
    json 'has("sub/tests/test_speed.py::test_sum[10]")'
}

@test "formats: each is also a harness's output" {
    cp "$RESULTS"/{catch2-3.16-wrapped.xml,nanobench-4.6.csv,pytest-codspeed-5.1.json} .
    asv_file one py3 aaaaaaaa 1 v 1 '.results["m.time_f"][0][1] = 1'
    mv results/one/*-* asv.json
    printf '%s\n' 'name: h' 'files: [catch2-3.16-wrapped.xml, nanobench-4.6.csv, pytest-codspeed-5.1.json, asv.json]' \
        'measure: {rounds: 1}' 'axes: {tool: [catch2, nanobench, pytest, asv]}' 'workload:' \
        '  harness: cat "$tool"* >"$MATRIX_OUTPUT"' >job.yaml
    submit 0
    json '[.cases[] | select(.metrics.time_ns.value > 0) | .axes.tool] | group_by(.) | map(length) == [2, 3, 4, 5]'
}

@test "formats: a file that cannot be read is refused with the cause, and the hint's example can be" {
    start_daemon
    head -n 20 "$RESULTS/catch2-3.16.xml" >cut.xml
    head -n 40 "$RESULTS/catch2-3.16.txt" >cut.txt
    sed 's/^/1: /' "$RESULTS/catch2-3.16.txt" >ctest.txt
    head -n 60 "$RESULTS/nanobench-4.6.json" >cut.json
    sed 's/value="151.667"/value="151,667"/' "$RESULTS/catch2-3.16.xml" >comma.xml
    sed 's/1\.37/1,37/' "$RESULTS/nanobench-4.6.csv" >comma.csv
    tr ';' , <"$RESULTS/nanobench-4.6.csv" >comma.txt
    echo '<testsuites/>' >junit.xml
    echo '{"metadata": {"catch2-version": "3.16.0"}}' >catch2.json
    jq 'del(.benchmarks)' "$RESULTS/pytest-codspeed-5.1.json" >simulated.json
    asv_file vast e a 1 v 1 '.results = {f: [null, [range(9) | [range(10) | tostring]]]}'
    asv_file short e a 1 v 1 '.results["m.time_f"][0] = [1]'
    asv_file newer e a 1 v 1 '.version = 3'
    truncate -s 2G large.json
    echo 'name,time' >other.csv
    run -2 matrixctl import {cut,ctest,comma,junit,catch2,simulated,large}.* "$RESULTS/catch2-2.13-shifted.txt" results other.csv
    local cause
    for cause in "cut.xml:21: truncated XML" "cut.txt: truncated log" "cut.json:62:1: truncated JSON" \
        'should be a number, found "151,667"' "comma.csv:2: expected a row" "a JUnit report" "leaves benchmarks out" \
        "--codspeed-mode walltime" "limit of 1 GiB" "shifted.txt:159: this row" "limit of 250,000 cases" \
        "1 value for 2 combinations" '"version" should be 1 or 2' "simplest format to convert to" \
        "a table of nanobench's" "remove what CI or ctest put" "0 cases from 0 files"; do
        contains "$output" "$cause"
    done
    grep '^  {' <<<"$output" >converted.jsonl
    outcomes converted.jsonl
    json '. == {"sort[n=100]": 1250}'

    cp -r "$RESULTS/asv-0.6" broken
    cp broken/box/69245b23{-*,.json}
    truncate -s 100 broken/benchmarks.json
    run -2 matrixctl import broken/box
    same "$(grep -c 'benchmarks.json:3:.*truncated JSON' <<<"$output")" 1
    contains "$output" "0 cases from 0 files"
}
