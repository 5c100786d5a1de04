#!/usr/bin/env bats
# import, compare and export.
# shellcheck disable=SC2154,SC2016 # `run` sets $stderr, and jq has its own variables

load helpers

need_data() {
    DATA=${MATRIX_TEST_DATA:-}/results
    [ -d "$DATA" ] || skip "needs other tools' result files in MATRIX_TEST_DATA"
    start_daemon
}

# Usage: timings FILE NAME=SECONDS...
timings() {
    jq -n '{results: [$ARGS.positional[] | split("=") | {command: .[0], mean: (.[1] | tonumber), stddev: 1e-6}]}' \
        --args "${@:2}" >"$1"
}

# Usage: matrix PATH TIME
matrix() {
    printf '[{"problem": {"group": "g", "name": "%s"}, "spmv": {"csr": {"completed": true, "time": %s, "repetitions": 3, "max_relative_norm2": NaN}}}]' \
        "$(basename "$1" .json)" "$2"
}

@test "import: a file is stored once however it was saved, and a bad one not at all" {
    start_daemon
    timings a.json 'x|y=0.001' z=0.002
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' a.json; } >saved.json
    head -c 120 a.json >cut.json
    run -2 --separate-stderr matrixctl import cut.json a.json saved.json --revision v1 --device box
    [ "$output" = 1 ]
    contains "$stderr" "cut.json:"
    contains "$stderr" "truncated JSON"
    run -0 matrixctl results --metric time_ns --format json
    json 'map([.case, .value, .revision, .device]) == [["x|y", 1e6, "v1", "box"], ["z", 2e6, "v1", "box"]]'
    run -0 matrixctl report 1 --format markdown
    contains "$output" 'x\|y'
}

@test "import: our own rows come back as they were, in series of their own" {
    printf '%s\n' 'name: own' 'workload: {command: "true"}' 'variants: {a: {}, b: {}}' "${QUICK[@]}" >job.yaml
    submit 0
    submit 0 job.yaml --name other
    matrixctl results --format jsonl >before.jsonl
    run -0 --separate-stderr matrixctl import before.jsonl --format json
    json 'all(.new | not)'
    matrixctl results --format jsonl | cmp - before.jsonl
    stop_daemon
    STATE=$PWD/other start_daemon
    matrixctl import before.jsonl
    local rows='group_by(.job) | map(map(del(.series, .job))) | sort'
    same "$(matrixctl results --format jsonl | jq -sS "$rows")" "$(jq -sS "$rows" before.jsonl)"
}

@test "import: dumps that overlap store each row once, and one that differs is kept" {
    commit project value 1
    printf '%s\n' 'name: n' 'source: project' 'workload: {command: "true"}' 'axes: {n: [1, 2]}' "${QUICK[@]}" >job.yaml
    submit 0
    matrixctl results --format jsonl >all.jsonl
    matrixctl results --format jsonl --case '*n=1]' >some.jsonl
    [ "$(matrixctl import all.jsonl some.jsonl)" = 1 ]
    stop_daemon
    STATE=$PWD/other start_daemon
    matrixctl import some.jsonl all.jsonl
    same "$(matrixctl results --format jsonl | wc -l)" "$(wc -l <all.jsonl)"
    jq -c '.value += 1' some.jsonl | matrixctl import -
    same "$(matrixctl results --format jsonl | wc -l)" "$(cat all.jsonl some.jsonl | wc -l)"
}

# bats test_tags=sanitize
@test "import: dumps that split a case's metrics store each value once, and jobs of one second keep theirs" {
    jq -nc '{name: "n", variant: "v", device: "d", time: "2026-01-01T00:00:00Z", case: "f"} + ({job: (1, 2)} |
        . + ({metric: "time_ns", value: (100 * .job)}, {metric: "sync_calls", value: 0}, {metric: "bytes", value: .job}))' >all.jsonl
    start_daemon
    sed -n '1p;4p' all.jsonl | matrixctl import -
    sed -n '3p;6p' all.jsonl | matrixctl import -
    sed -n '1,2p' all.jsonl | matrixctl import -
    [ "$(matrixctl results --format jsonl | wc -l)" = 5 ]
    stop_daemon
    STATE=$PWD/other start_daemon
    sed -n '1p' all.jsonl | matrixctl import -
    cat all.jsonl all.jsonl | matrixctl import -
    run -0 matrixctl results --format json
    json 'map(.value) | sort == [0, 0, 1, 2, 100, 200]'
}

# bats test_tags=sanitize
@test "import: nvbench's binary samples are read from beside the file, and from nowhere else" {
    start_daemon
    mkdir -p run/out.json-bin
    python3 -c 'import struct, sys; sys.stdout.buffer.write(struct.pack("<2f", 0.5, 0.25))' | tee secret.bin >run/out.json-bin/0.bin
    jq -n 'def state($file): {device: 0, summaries: [
            {tag: "nv/cold/time/gpu/mean", data: [{name: "value", value: "0.375"}]},
            {tag: "nv/json/bin:nv/cold/sample_times", data: [{name: "filename", value: $file}, {name: "size", value: "2"}]}]};
        {devices: [{id: 0, name: "card"}], benchmarks: [{name: "near", states: [state("out.json-bin/0.bin")]},
            {name: "far", states: [state("../secret.bin")]}]}' >run/out.json
    run -0 matrixctl report "$(matrixctl import run/out.json)" --samples --format json
    json 'row("near").samples.value[0].time_ns == [5e8, 2.5e8]'
    json 'row("far") | .samples == null and (.detail | contains("no samples")) and .metrics.time_ns.value == 3.75e8'
}

# bats test_tags=sanitize
@test "import: every sample file of the other tools is read, but for the two that are broken" {
    need_data
    run -2 --separate-stderr matrixctl import "$DATA"
    [ "$(grep -c '^error' <<<"$stderr")" = 2 ]
    contains "$stderr" "v1.9-truncated.json:86:5: truncated JSON"
    contains "$stderr" "docs-invalid-missing-colon.json:8:18: invalid JSON"
    run -0 matrixctl results --name ginkgo --metric time_ns --limit 0 --format json
    json 'all(.value > 1e3 and .value < 1e12) and (map(.device) | unique | length) == 6'
}

# bats test_tags=sanitize
@test "compare: one commit run twice by nvbench is not called changed" {
    need_data
    matrixctl import "$DATA"/nvbench/test_{ref,cmp}.json
    run -0 matrixctl compare 1 2 --format json
    json '.paired == false and ([.cases[] | select(.verdict)] | length) == 88'
    json '.summary | .slower == 0 and .faster == 0 and .skipped == 38'
    run -2 matrixctl compare 1 2 --variant device0 --variant device1
    contains "$output" "device: Quadro GV100 → Quadro GP100"
    run -3 matrixctl compare 1 2 --variant device0 --variant device1 --across device --format json
    json '.summary.cases == 63 and any(.notes[]; contains("Quadro GP100"))'
}

# bats test_tags=sanitize
@test "compare: the overlap gets verdicts, the rest is listed, and a rate is better higher" {
    start_daemon
    timings a.json slow=0.001 fast=0.002 even=0.001 gone=0.001
    timings b.json slow=0.002 fast=0.001 even=0.001 new=0.001
    echo '{"f": {"throughput": {"value": 10}}}' >c.json
    echo '{"f": {"throughput": {"value": 20}}}' >d.json
    matrixctl import {a,b,c,d}.json
    run -1 matrixctl compare 1 2 --format json
    json '[.cases[] | [.case, .verdict // .parity]] ==
        [["slow", "slower"], ["fast", "faster"], ["even", "unsure"], ["gone", "missing"], ["new", "missing"]]'
    run -0 matrixctl compare 1 2 --max-regression 150% --lost pass
    contains "$output" "not paired"
    run -0 matrixctl compare 3 4 --format json
    json 'row("f") | .verdict == "faster" and (.ratio * 100 | round) == 200'
}

# bats test_tags=sanitize
@test "compare: stored jobs with other workload files are refused, showing which" {
    python_job "${QUICK[@]}" <<<'def bench_f(case): case.measure(lambda: 1)'
    submit 0
    echo '# reworded' >>job.yaml
    submit 0
    sed -i 's/lambda: 1/lambda: 2/' bench.py
    submit 0
    run -0 matrixctl compare 1 2 --max-regression 1000 --format json
    json '.differences == []'
    run -2 matrixctl compare 1 3
    contains "$output" "bench.py: "
    contains "$output" "--across workload"
    run -0 matrixctl compare 1 3 --across workload --variant baseline --max-regression 1000 --format json
    json 'row("f").metrics.completed_ns | .baseline > 0 and .value > 0'
}

# bats test_tags=sanitize
@test "ginkgo: a checkout is imported by folder and commit, and comes back with the same values" {
    start_daemon
    commit checkout data/list.json '[]'
    commit checkout data/K40m/cuda/SuiteSparse/g/old.json '[{"filename": "old.mtx", "spmv": {"coo": {"completed": true, "time": 12345}}}]'
    commit checkout data/A100/cuda/SuiteSparse/g/a.json "$(matrix a 0.12345678901234567)"
    git -C checkout commit --quiet --amend -m 'Benchmark spmv on cuda with A100 of ginkgo-project/ginkgo@14e3c079'
    : >checkout/data/A100/cuda/SuiteSparse/g/empty.json
    run -0 --separate-stderr matrixctl import checkout
    contains "$stderr" "empty.json: the file is empty"
    run -0 matrixctl results --metric time_ns --format json
    json 'map([.device, .variant, .revision, (.value | round)]) | sort ==
        [["A100", "cuda", "14e3c079", 123456789], ["K40m", "cuda", null, 12345]]'

    matrix b 1 >checkout/data/A100/cuda/SuiteSparse/g/b.json
    echo '[{' >checkout/data/A100/cuda/SuiteSparse/g/bad.json
    run -2 --separate-stderr matrixctl import checkout --format json
    json 'map(.new) | sort == [false, false, true]'

    matrixctl export --layout ginkgo out
    for file in A100/cuda/SuiteSparse/g/{a,b}.json K40m/cuda/SuiteSparse/g/old.json; do
        same "$(tr -d ' \n' <"out/data/$file")" "$(tr -d ' \n' <"checkout/data/$file")"
        json_in out/data/list.json "any(.file == \"$file\")"
    done
    json_in out/metadata.json '.runs | any(.revision == "14e3c079" and .files == ["A100/cuda/SuiteSparse/g/a.json"])'
    run -0 --separate-stderr matrixctl import out --format json
    json 'length == 3 and all(.new | not)'
}

# bats test_tags=sanitize
@test "export: a harness's medians go into Ginkgo's layout, and any job into Bencher's format" {
    # The runs take 1, 2 and 3 ms.
    matrix m TIME >template
    printf '%s\n' 'name: h' 'files: [template]' 'measure: {rounds: 3}' 'workload:' \
        '  harness: echo >>count; sed "s/TIME/$(wc -l <count)e-3/" template >"$MATRIX_OUTPUT"' >job.yaml
    submit 0
    matrixctl export --layout ginkgo out --hardware box --executor omp
    output=$(sed 's/NaN/null/' out/data/box/omp/SuiteSparse/g/m.json)
    json '.[0].spmv.csr.time == 0.002'
    run -0 matrixctl export --layout bencher
    json '. == {"spmv[matrix=g/m,format=csr]": {latency: {value: 2e6}}}'

    printf '%s\n' 'name: plain' 'workload: {command: "true"}' 'axes: {n: [1, 2]}' "${QUICK[@]}" >job.yaml
    submit 0
    matrixctl export --layout ginkgo out --job plain --hardware box
    json_in out/data/box/reference/plain/command.json 'map(.problem.n) == ["1", "2"] and all(.results.default.time > 0)'
    json_in out/data/list.json 'length == 2'
}

# bats test_tags=sanitize
@test "export: a file that is there shrinks cleanly, and keeps the records that the job has none for" {
    start_daemon
    matrix m 0.123456789 >csr.json
    matrix m 0.25 | sed s/csr/coo/ >coo.json
    matrix m 0.5 >again.json
    matrixctl import csr.json coo.json --device box
    matrixctl export --layout ginkgo out
    matrixctl export --layout ginkgo out --job "$(matrixctl import again.json --device box)"
    output=$(sed 's/NaN/null/' out/data/box/reference/SuiteSparse/g/m.json)
    json 'map(.spmv | map_values(.time)) == [{csr: 0.5, coo: 0.25}]'
}

@test "export: a sweep stands for its members" {
    printf '%s\n' 'name: s' 'sweep: {n: [1, 2]}' 'workload: {command: "true"}' "${QUICK[@]}" >job.yaml
    submit 0
    matrixctl export --layout ginkgo by-id --job 1
    matrixctl export --layout ginkgo by-name --name s
    [ "$(jq length by-{id,name}/data/list.json | xargs)" = "2 2" ]
    local selector
    for selector in --job=s --name=s ''; do
        run -2 matrixctl export --layout bencher ${selector:+"$selector"}
        contains "$output" "job 1 is a sweep: name one of the sweep's members"
    done
    run -0 matrixctl export --layout bencher --job 2
    json 'length == 1'
}

# bats test_tags=sanitize
@test "compare: two metrics are not compared, a lost time is no pass, and a repeated name is refused" {
    start_daemon
    echo '{"k": {"fps": {"value": 100}}}' >a.json
    echo '{"k": {"cycles": {"value": 5000}, "fps": {"value": 50}}}' >b.json
    timings c.json k=1 ok=1
    timings d.json k=0 ok=1
    matrixctl import {a,b,c,d}.json
    run -2 matrixctl compare 1 2
    contains "$output" "one job is about fps and the other about cycles"
    run -3 matrixctl compare 1 2 --metric fps
    contains "$output" "Nothing says which way"
    run -1 matrixctl compare 1 2 --metric fps --better higher
    run -3 matrixctl compare 3 4 --unsure pass
    contains "$output" "1 case ran, but gave no value to compare"
    echo '{"k": {"latency": {"value": 1}}, "k": {"latency": {"value": 100}}}' >twice.json
    run -2 matrixctl import twice.json
    contains "$output" "twice.json:1:36: this name comes twice"
}

# bats test_tags=sanitize
@test "import: nvbench's states on the host join those of its one device" {
    start_daemon
    jq -n 'def state($device): {device: $device, summaries: [{tag: "nv/cold/time/gpu/mean", data: [{name: "value", value: "1"}]}]};
        {devices: [{id: 0, name: "card"}], benchmarks: [{name: "gpu", states: [state(0)]}, {name: "cpu", states: [state(null)]}]}' >out.json
    run -0 matrixctl report "$(matrixctl import out.json)" --format json
    json '[.cases[] | [.case, .variant]] == [["gpu", "default"], ["cpu", "default"]]'
}
