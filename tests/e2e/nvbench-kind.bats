#!/usr/bin/env bats
# The nvbench kind, on a script that follows nvbench's command line and result file: tests/fakes/python/fake_nvbench.py.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

# Usage: nvbench_job ARGUMENTS [SPEC_LINE...] <BODY
# BODY is Python that calls run(). NEW is true in the candidate. Every state that runs has a line in ./states-VARIANT.
nvbench_job() {
    { printf 'import os, time\nfrom fake_nvbench import *\nNEW = os.environ["MATRIX_VARIANT"] == "candidate"\n' && cat; } >bench.py
    cp "$ROOT/tests/fakes/python/fake_nvbench.py" .
    printf '#!/bin/sh\nFAKE_NVBENCH_LOG=%s/states-$MATRIX_VARIANT exec python3 -S %s/bench.py "$@"\n' "$PWD" "$PWD" >program
    chmod +x program
    printf '%s\n' "name: nvbench" "variants: {baseline: {}, candidate: {}}" "workload:" "  nvbench: |" "    $PWD/program $1" "${@:2}" >job.yaml
}

# bats test_tags=sanitize
@test "nvbench kind: cases keep their names and figures, and share processes where start-up is dear" {
    nvbench_job "" "measure: {rounds: 6}" <<'END'
time.sleep(0.1)
def copy(values, settings):
    if values["N"] == 4 and values["T"] == "I8":
        raise SkipError("too small")
    return 1e-6 * values["N"] * (2 if NEW and values["T"] == "pair<a, b>" else 1)
run(benchmark("copy", copy, axis("T", "type", ["I8", "pair<a, b>"]), axis("N", "int64", [2, 10], "pow2")),
    benchmark("0day", lambda values, _: values["F"], axis("F", "float64", [0.0001])),
    benchmark("twin", lambda *_: 1e-6), benchmark("twin", lambda *_: 3e-6 if NEW else 1e-6),
    benchmark("many", lambda *_: 1e-6, min_samples=200))
END
    submit 1
    json '[.cases[] | [.case, .parity, (.ratio // 0 | round)]] == [["copy[T=I8,N=4]", "skipped", 0], ["copy[T=I8,N=1024]", "unchecked", 1],
        ["copy[T=pair<a, b>,N=4]", "unchecked", 2], ["copy[T=pair<a, b>,N=1024]", "unchecked", 2], ["0day[F=0.0001]", "unchecked", 1],
        ["twin", "unchecked", 1], ["twin#2", "unchecked", 3], ["many", "unchecked", 1]]'
    json 'row("twin").metrics["nv/cold/bw/item_rate"].value == 1e6 and row("twin#2").verdict == "slower"'
    # One process lists, and at least 7 run slices: far fewer than one for each case and round.
    [ "$(cut -d ' ' -f 1 states-candidate | sort -u | wc -l)" -le 30 ]
    prints_nothing awk '$2 == "many" && $NF != "once" && $NF != "0.4+0.4"' states-candidate
    prints_nothing awk '$2 == "twin" && $NF + 0 > 0.1' states-candidate

    run -0 --separate-stderr matrixctl debug 1 'copy[T=I8,N=1024]'
    same "$(tail -n 2 states-candidate | cut -d ' ' -f 2-)" $'many once\ncopy I8 1024 0.5+0.5'
    run -0 --separate-stderr matrixctl debug 1 'copy[T=I8,N=1024]' -- env
    same "$(tail -n 1 states-candidate | cut -d ' ' -f 2-)" 'copy I8 1024 once'
}

@test "nvbench kind: the user's -b and -a select, and older releases' batches are shortened too" {
    local suite='run(benchmark("one", lambda values, _: 1e-6 * values["N"], axis("N", "int64", [1, 2]), criterion=os.environ["RULE"]),
        benchmark("two", lambda _, settings: 1e-6 * settings["skip_time"]), benchmark("never", lambda *_: os.abort()))'
    local variants='variants: {baseline: {env: {FAKE_NVBENCH_RELEASE: 2022, RULE: stdrel}}, candidate: {env: {FAKE_NVBENCH_RELEASE: 2025, RULE: entropy}}}'
    nvbench_job "-d 0 -b one -a 'N=[3,5]' --benchmark 1 --skip-time 7" "${QUICK[@]}" <<<"$suite"
    sed -i "2c $variants" job.yaml
    submit 0
    json '[.cases[] | [.case, (.metrics.time_ns.value | round)]] == [["one[N=3]", 3000], ["one[N=5]", 5000], ["two", 7000]] and .notes == null'
    same "$(awk '{ print $NF }' states-* | sort -u | xargs)" "0.1+0.1 once"
    rm states-*
    submit 0 job.yaml --case 'one?N=5?'
    same "$(grep -v once states-baseline | cut -d ' ' -f 2,3 | sort -u)" "one 5"

    # A wrapper's own -b cannot be taken away.
    sed -i 's/bench.py/& -b one/' program
    sed -i 's/program .*/program/' job.yaml
    submit 0
    json '[.cases[] | [.case, .ratio]] == [["one[N=1]", 1], ["one[N=2]", 1]] and (.notes[0] | contains("selects its cases by itself"))'
}

@test "nvbench kind: a state that crashes, spoils the context or is missing costs only itself" {
    nvbench_job "" "${QUICK[@]}" <<'END'
time.sleep(0.1)
def work(values, settings):
    if NEW and values["N"] == 2:
        raise IllegalAccessError("an illegal memory access")
    if values["N"] == 4 and (NEW or os.path.exists(os.path.dirname(__file__) + "/both")):
        os.abort()
    # All of a short run goes on waiting for the clocks.
    return 1e-6 if values["N"] != 5 or settings["timeout"] > 0.5 else None
run(benchmark("work", work, axis("N", "int64", [1, 2, 3, 4, 5] + [6] * (not NEW))))
END
    submit 1
    json '[.cases[] | [.parity, .ratio]] == [["unchecked", 1], ["error", null], ["unchecked", 1], ["error", null], ["unchecked", 1], ["missing", null]]'
    json '(row("work[N=2]").detail | contains("illegal memory")) and (row("work[N=4]").detail | contains("SIGABRT"))'

    sed -i 's/program $/program -a "N=[3,4]"/' job.yaml
    submit 1
    json '[.cases[] | [.case, .parity]] == [["work[N=3]", "unchecked"], ["work[N=4]", "error"]]'
    touch both
    submit 3
    json '.cases | length == 1 and .[0].case == "nvbench" and (.[0].detail | contains("SIGABRT"))'
}
