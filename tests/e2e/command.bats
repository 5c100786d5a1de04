#!/usr/bin/env bats
# Command workloads, checks, and matrixctl ab.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

command_job() {
    printf '%s\n' "name: command" "variants: {baseline: {env: {N: 0}}, candidate: {env: {N: 1}}}" "$@" >job.yaml
}

# bats test_tags=sanitize
@test "a command's output and exit status are its parity" {
    command_job "${QUICK[@]}" 'vars: {output: true}' 'parity: {output: "${output}"}' \
        'axes: {mode: [same, prints, exits, crashes, absent]}' 'workload:' '  command: |' \
        '    echo first' \
        '    case $mode$N in prints*) echo $N;; exits*) exit $N;; crashes1) kill -SEGV $$;; absent*) no-such-program;; esac'
    submit 1
    json '[.cases[].parity] == ["passed", "failed", "failed", "error", "error"]'
    json 'row("command[mode=prints]").detail == "output, line 2: baseline \"0\", candidate \"1\"; if the output may differ, set parity.output: false"'
    json 'row("command[mode=exits]").detail == "exit status: baseline 0, candidate 1"'
    submit 1 job.yaml --set output=false --axis mode=prints --axis mode=exits
    json '[.cases[].parity] == ["passed", "failed"]'
}

@test "a command that prints without end costs its case, and not the host's memory" {
    command_job "${QUICK[@]}" 'axes: {mode: [floods, slow]}' 'workload:' \
        '  command: case $mode$N in floods1) yes;; slow*) [ -e "$MATRIX_BUILD/slept" ] || sleep 0.3; touch "$MATRIX_BUILD/slept";; esac'
    submit 1
    json '[.cases[].parity] == ["error", "unchecked"] and (.cases[0].detail | contains("printed more than 1 GiB"))'
}

@test "a candidate that fails its check fails the gate and is not timed" {
    command_job "${QUICK[@]}" 'check: echo "testing $MATRIX_VARIANT"; exit $N' 'workload: {command: "true"}'
    submit 1
    json '[.variants[].check.status] == ["passed", "failed"] and .variants[1].check.log == "testing candidate"'
    json '.cases | all(.verdict == null)'
    command_job 'check: exit $((1 - N))'
    submit 0
    json '.cases == [] and .gate == "pass"'
}

@test "one variant is timed for history, with nulls where a comparison would be" {
    printf 'name: alone\nworkload: {command: "true"}\n' >job.yaml
    submit 0
    json '.cases[0] | .parity == "unchecked" and .baseline_parity == null and .verdict == null and .ratio == null and .rounds == 6'
    json '.cases[0].metrics.completed_ns | .baseline == null and .value > 0'
}

@test "variables reach commands as text, and only allowed ones are inherited or stored" {
    printf '%s\n' 'name: vars' 'vars: {branch: x, unused: y}' 'env: {API_TOKEN: "${unused}", SIZE: 3.10}' \
        'build: env >"$MATRIX_BUILD/env"; echo "$branch"' \
        'check: cat "$MATRIX_BUILD/env"; echo "got $branch $unused ${LEAK:-clean} ${EXTRA:-}"' >job.yaml
    echo 'environment: [EXTRA]' >config.yaml
    LEAK=daemon EXTRA=extra PIP_INDEX_URL=https://user:hunter2@example.invalid start_daemon --config config.yaml
    LEAK=client submit 0 job.yaml --set 'branch=$(touch pwned) ${unused}'
    json '.variants[0].environment.variables | .API_TOKEN == "(withheld)" and .SIZE == "3.10"'
    lacks "$output$(sqlite3 "$STATE/matrix.db" .dump)$(cat "$STATE"/jobs/1/j*)" hunter2
    run -0 matrixctl logs 1
    contains "$output" 'got $(touch pwned) ${unused} y clean extra'
    lacks "$output" 'unused=y'
    prints_nothing find . -name pwned
}

@test "ab compares the working tree with HEAD, with no daemon and none left behind" {
    commit project work.sh 'echo result'
    cd project
    echo 'sleep 0.05; echo result' >work.sh
    run -1 --separate-stderr matrixctl ab --rounds 24 --format json -- sh work.sh
    json '.cases[0] | .parity == "passed" and .verdict == "slower"'
    json ".variants | map(.dirty) == [false, true] and all(.revision == \"$(git rev-parse HEAD)\")"
    [ "$(git status --porcelain)" = " M work.sh" ]
    run -4 matrixctl status
    run -0 --separate-stderr matrixd -- matrixctl results --format json
    json 'map(select(.metric == "completed_ns")) | length == 2'
}

# bats test_tags=sanitize
@test "ab takes a Python file, two refs and a build, and prints a spec that submit accepts" {
    commit project bench/helper.py "VALUE = 1"
    commit project bench/helper.py "VALUE = 2"
    cd project
    printf 'import built, helper\ndef bench_it(case): case.measure(lambda: helper.VALUE + built.VALUE + case.axes["n"])\n' >bench/b.py
    local arguments=(HEAD~1 HEAD --build 'echo "VALUE = 10" >built.py' --axis n=100 bench/b.py)
    start_daemon
    run -1 matrixctl ab "${arguments[@]}"
    contains "$output" "result: baseline 111, candidate 112"
    matrixctl ab --print-spec "${arguments[@]}" >../job.yaml
    submit 1 ../job.yaml
    json '.job == 2 and row("it[n=100]").detail == "result: baseline 111, candidate 112"'
}

@test "ab explains what is wrong with its arguments" {
    run -2 matrixctl ab -- true
    contains "$output" "git repository"
    commit project file x
    cd project
    run -2 matrixctl ab
    contains "$output" "say what to measure"
    run -2 matrixctl ab mian -- true
    contains "$output" 'did you mean "main"?'
}

@test "the files that a command writes are compared, but not its logs, caches and programs" {
    command_job "${QUICK[@]}" 'axes: {mode: [same, differs, lacks, silent, extra]}' 'workload:' '  command: |' \
        '    [ ! -e sub/out ] || [ "$(cat sub/out)" = $mode ]' \
        '    mkdir -p sub; date +%N >stamp; echo $N | tee log.txt >run.log; [ -e cache ] || echo 0 >cache' \
        '    { cat /bin/true; echo $N; } >program' \
        '    case $mode$N in silent*) exit;; lacks1) ;; extra1) echo $mode | tee more >sub/out;; *) echo $mode >sub/out;; esac' \
        '    case $mode in differs) echo "in $PWD: $N";; *) echo $PWD $MATRIX_BUILD;; esac >where'
    submit 1
    json '[.cases[].parity] == ["passed", "failed", "failed", "unchecked", "passed"]'
    json '.cases[0] | remarks == ["stamp changes from run to run, so it is not compared"]'
    json '.cases[1].detail | test("file where.*in \\.: 0.*in \\.: 1")'
    json '.cases[2].detail | startswith("file sub/out")'
    json '.cases[3].detail | test("prints nothing")'
}

@test "a file is compared around its time stamps, when it is appended to, and when it is an input or written once" {
    echo input >in
    command_job "${QUICK[@]}" 'files: [in]' 'axes: {mode: [dated, misdated, appends, misappends, once, alters]}' 'workload:' \
        '  command: |' '    echo done; value=0; case $mode in mis*) value=$N;; esac' \
        '    case $mode$N in *dated*) { date; date +%N; echo head; echo $value; } >out;; *appends*) echo $value >>rows;;' \
        '    once*) [ -e kept ] || echo $N >kept;; alters1) sort -o in in;; esac'
    submit 1
    json '[.cases[].parity] == ["passed", "failed", "passed", "failed", "unchecked", "failed"]'
    json '.cases[4].detail | startswith("kept is not as the reference wrote it")'
    json '.cases[5].detail | startswith("in is changed or removed")'
}

@test "a command's files stay in a tree that is used in place" {
    mkdir tree
    printf '%s\n' "name: own" "variants: {only: {path: tree, in_place: true}}" "${QUICK[@]}" 'workload: {command: echo 1 >out}' >job.yaml
    submit 0
    [ "$(cat tree/out)" = 1 ]
}

@test "output that is not compared goes to a pipe, and the end of stderr is kept" {
    command_job "${QUICK[@]}" 'parity: {output: false}' 'axes: {mode: [pipes, fails]}' 'workload:' '  command: |' \
        '    [ -p /dev/stdout ]; [ -p /dev/stderr ]; head -c 3000000 /dev/zero; seq 2000 >&2' \
        '    [ $mode = pipes ] || { echo "no such table" >&2; exit 4; }'
    submit 3
    json '.cases[0].parity == "passed" and (.cases[1].detail | test("2000.*no such table"; "p"))'
}
