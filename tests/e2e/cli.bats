#!/usr/bin/env bats
# matrixctl: bad input, output formats and history.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

# bats test_tags=sanitize
@test "bad input exits 2 with the file, line, field and a suggestion, and queues nothing" {
    start_daemon
    printf 'name: x\ncheck: "true"\nvarients: {a: {}}\n' >job.yaml
    run -2 matrixctl submit job.yaml
    [ "$output" = 'error: job.yaml:3: unknown key "varients": did you mean "variants"?' ]
    touch bench.py
    printf 'name: x\nvars: {base: 1}\nworkload: {python: bnech.py}\n' >job.yaml
    run -2 matrixctl submit job.yaml
    contains "$output" 'job.yaml:3: workload.python: there is no file'
    contains "$output" 'did you mean "bench.py"?'
    run -2 matrixctl submit job.yaml --set bsae=2
    contains "$output" 'did you mean "base"?'
    run -2 matrixctl submit job.yaml --wiat
    contains "$output" 'did you mean "--wait"?'
    run -2 matrixctl sumbit job.yaml
    contains "$output" 'did you mean "submit"?'
    run -2 matrixctl submit absent.yaml
    run -2 matrixctl results --since yesterday
    run -2 matrixctl report 99
    run -0 --separate-stderr matrixctl status --format json
    json '. == []'
}

# bats test_tags=sanitize
@test "validate needs no daemon, reads specs as people save them, and shows the expansion" {
    printf 'name: café\naxes: {v: [3.10, no]}\nworkload: {command: "true"}\n' >plain.yaml
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' plain.yaml; } >windows.yaml
    iconv -f UTF-8 -t UTF-16 plain.yaml >wide.yaml
    printf '{\n\t"name": "café",\n\t"axes": {"v": [3.10, "no"]},\n\t"workload": {"command": "true"}\n}\n' >spec.json
    local file
    for file in plain.yaml windows.yaml wide.yaml spec.json; do
        run -0 matrixctl validate "$file" --format json
        json '.name == "café" and .expansion == ["command[v=3.10]", "command[v=no]"] and .gate.max_regression == 1.1'
    done
    run -0 matrixctl validate - <plain.yaml
    contains "$output" "command[v=3.10]"
    iconv -f UTF-8 -t LATIN1 plain.yaml >latin.yaml
    run -2 matrixctl validate latin.yaml
    contains "$output" "latin.yaml:1: byte 0xe9 is not UTF-8"
}

@test "the spec's own variables are no differences, unless a variant inherits one" {
    printf '%s\n' 'name: variables' 'workload: {command: "true"}' "${QUICK[@]}" 'variants:' '  old: {env: {SIDE: a}, build: pwd}' \
        '  new: {env: {SIDE: b, EXTRA: 1, OMP_NUM_THREADS: 1}, build: "true"}' >job.yaml
    export OMP_NUM_THREADS=8
    submit 0
    json '.differences | sort_by(.key) | map(.key) == ["build_command", "variables.OMP_NUM_THREADS"]
        and .[1].values == {old: "8", new: "1"}'
    json '[.variants[].environment.variables.SIDE] == ["a", "b"]'
    run -0 matrixctl report 1
    contains "$output" 'variables.OMP_NUM_THREADS: 8 → 1'
    contains "$output" 'build_command: pwd → true'
    lacks "$output" SIDE
}

@test "every format shows the same cases, and hostile names stay text" {
    printf '%s\n' 'name: "=a|b \e[31m<i>"' "variants: {old: {}, new: {}}" 'axes: {v: ["x|y", "q\",r"]}' \
        'workload: {command: "true"}' "${QUICK[@]}" >job.yaml
    submit 0 job.yaml --artifacts saved
    run -0 matrixctl report 1
    contains "$output" 'command[v=x|y]'
    lacks "$output" $'\e'
    run -0 matrixctl report 1 --format markdown
    contains "$output" '| `command[v=x\|y]` |'
    lacks "$output" '<i>'
    run -0 matrixctl report 1 --format csv
    contains "${lines[2]}" "1,'=a|b \\x1b[31m<i>,\"command[v=q\"\",r]\",new,unchecked,unchecked,unsure,"
    run -0 matrixctl report 1 --format jsonl
    [ "${#lines[@]}" = 2 ]
    json '.job == 1 and .variant == "new"'
    [ "$(cd saved && echo *)" = "job.log report.csv report.html report.json report.md" ]
    json_in saved/report.json '.cases[0].samples.value | length == 1'
}

@test "results are traceable, filtered, newest first, and still there after a restart" {
    commit project file 1
    git -C project tag v1
    commit project file 2
    native_job "${QUICK[@]}" 'axes: {n: [1, 2]}' 'source: project' <<<'MX_BENCH(f) { while (mx_next(mx)); }'
    sed -i 's|bench.c -o|"$MATRIX_FILES/bench.c" -o|; s|baseline: {|baseline: {ref: v1, |' job.yaml
    submit 0
    json ".variants[0].environment | .files[\"bench.c\"] == \"$(sha256sum <bench.c | cut -c1-64)\" and .spec_sha256 == \"$(sha256sum <job.yaml | cut -c1-64)\""
    json ".variants[1].environment | .host == \"$(uname -n)\" and .kernel == \"$(uname -r)\" and .load >= 0 and .seed >= 0 and .cpu != null and .compiler != null"
    sha256sum "$STATE"/cache/builds/*/build/bench.so | grep "$(jq -r '.variants[1].environment.library_sha256' <<<"$output")"
    submit 0
    echo >>bench.c
    submit 0
    stop_daemon
    start_daemon
    run -0 matrixctl results --case 'f[n=2]' --variant 'cand*' --metric completed_ns --format json
    json 'map(.job) == [3, 2, 1] and (map(.series) | unique | length) == 1 and map(.edited) == [true, false, false]'
    json ".[0] | .name == \"native\" and .revision == \"$(git -C project rev-parse HEAD)\" and .unit == \"ns\" and .value > 0 and (.time | fromdate) > 0"
    rows() { matrixctl results --format jsonl --metric completed_ns "$@" | wc -l; }
    [ "$(rows)" = 12 ]
    [ "$(rows --job 2 --case f)" = 4 ]
    [ "$(rows --revision v1 --since 1h --device cpu)" = 6 ]
    [ "$(rows --revision "$(git -C project rev-parse --short HEAD)" --name 'nat*')" = 6 ]
    [ "$(rows --limit 5)" = 5 ]
    [ "$(rows --since 2999-01-01)" = 0 ]
    [ "$(matrixctl results --format csv | head -1)" = job,name,case,variant,revision,device,time,metric,value,unit,series,dirty,edited ]
}

@test "long listings are paged, and say when they are cut" {
    native_job 'measure: {rounds: 1}' 'gate: {unsure: pass}' "axes: {n: [$(seq -s, 300)]}" <<<'MX_BENCH(f) { while (mx_next(mx)); }'
    submit 0
    run -0 --separate-stderr matrixctl results --format json
    json 'length == 1000'
    # shellcheck disable=SC2154 # `run` sets it
    contains "$stderr" "--limit 0"
    run -0 matrixctl results --format json --limit 0
    json '(map(select(.metric == "completed_ns")) | length) == 600 and length > 1200 and (unique | length) == length'
    contains "$(matrixctl report 1)" "--all shows the other 100"
}

@test "with no driver, a GPU job is refused with the cause, and the CPU can still be held" {
    start_daemon
    run -0 --separate-stderr matrixctl devices --format json
    [[ $stderr == *"no NVIDIA driver is installed"* ]] || skip "this host has a driver"
    json 'map(.device) == ["cpu"]'
    run -2 matrixctl submit "$ROOT/jobs/demo/gpu.yaml"
    contains "$output" 'device: "gpu" asks for a GPU, and this host has none: no NVIDIA driver is installed'
    run -5 matrixctl hold -- sh -c 'exit 5'
    printf '%s\n' 'name: x' 'device: auto' 'workload: {python: x.py}' >job.yaml
    echo 'def bench_x(case): case.measure(lambda: case.device, expected="cpu", timed=False)' >x.py
    submit 0
}

# bats test_tags=sanitize
@test "a limit of 110% is refused, since it could mean two things" {
    printf '%s\n' 'name: x' 'check: "true"' 'gate: {max_regression: 110%}' >job.yaml
    run -2 matrixctl validate job.yaml
    contains "$output" "job.yaml:3: gate.max_regression"
}

# bats test_tags=sanitize
@test "JSON's pairs of escapes are one character, and globs have a limit" {
    printf '%s\n' '{"name": "\ud83d\ude00 \\ud83d\\ude00", "check": "true"}' >job.json
    run -0 matrixctl validate job.json --format json
    json '.name == "😀 \\ud83d\\ude00"'
    jq -n '{name: "x", check: "true", cases: [range(1001) | tostring]}' >job.json
    run -2 matrixctl validate job.json
    contains "$output" "more than the limit of 1000"
}
