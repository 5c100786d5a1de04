# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034 # jq expands these, and the checks read $EVIDENCE
# Times and verdicts, on the benchmarks of native/timed.c.

# Usage: timed_job NAME SPEC_LINE...
timed_job() {
    job "$1" "workload: {native: '$TOOLS/timed.so'}" "${@:2}"
}

# Usage: rounds MOST PERCENT
# The members of `measure` for a comparison that may take that part of the step's time.
rounds() {
    echo "rounds: $(on_gpu "{max: $1}" 1), budget: $(budget "$2")"
}

step_known() {
    local ns
    timed_job known "cases: [spin, 'empty[ns=0]']" "axes: {ns: [0, 2000, 10000, 100000, 200000, 2000000]}" \
        "measure: {rounds: $(on_gpu 3 1)}"
    note "The empty call" 'row("empty[ns=0]") | times'
    note "A spin of 0" 'row("spin[ns=0]") | times'
    for ns in 2000 10000 100000 200000 2000000; do
        check_timed "A spin of $((ns / 1000)) µs" "device_ns within 2% or 1 µs" "known_kernel($ns)"
    done
    # The launch and the wait are in event_ns and completed_ns too, so those can only be too short.
    check_timed "The other metrics on the longest" "kernel_ns within 2%, two that cover it, and host_ns under a tenth" '
        row("spin[ns=2000000]") | {ok: ((value("kernel_ns") | is_near(2000000)) and value("host_ns") < 200000
                                        and all(value("event_ns", "completed_ns"); . >= 1960000)), found: times}'
    check_timed "matrixd's own check" passed '.variants[0].environment.self_check // error("the report has no self_check")
        | {ok: .passed, found: .}'
}

# Libraries launch on the stream that they are given or on the legacy one, and neither should be favoured.
step_streams() {
    local stream
    for stream in own default; do
        timed_job $stream "cases: spin" "axes: {ns: [10000]}" "variants: {given: {}, legacy: {}}" \
            "measure: {stream: $stream, $(rounds 12 25)}"
        check "stream: $stream, launches on the given and the legacy stream" "1 and 1" \
            'finished.cases[0].metrics.kernel_launches | [.baseline, .value] | {ok: (. == [1, 1]), found: .}'
        check_timed "stream: $stream, their GPU time" "within 2%" 'finished.cases[0]
            | {ok: ((value("device_ns") / .metrics.device_ns.baseline - 1 | fabs) <= 0.02), found: ratios}'
    done
    check_timed "stream: default, their whole calls" "not changed" 'finished.cases[0] | {ok: (by_call | is_change | not), found: ratios}'
    timed_job others "cases: [per_thread, non_blocking]" "axes: {ns: [200000]}" "measure: {rounds: 1}"
    for stream in per_thread non_blocking; do
        check_timed "200 µs on a $stream stream" "every time covers it, or event_ns is null" "row(\"${stream}[ns=200000]\")"'
            | {ok: all(value("device_ns", "completed_ns"), .metrics.event_ns.value // empty; . >= 196000), found: times}'
    done
}

# A block drops its first call after a switch, and trusts the rest.
step_switch() {
    EVIDENCE=turns.jsonl
    "$TOOLS/calls" switch >$EVIDENCE
    check_timed "Calls 1 to 6 after another process's turn, in ns" "the second within 10% of the sixth" \
        'transpose | map(sort | .[length / 2 | floor]) | {ok: (.[1] < 1.1 * .[5]), found: .}'
}

step_identical() {
    timed_job identical "cases: [tiny, copy, product]" "axes: {size: [$(seq -s , 1 34)]}" "variants: {first: {}, second: {}}" \
        "measure: {$(rounds 24 50)}"
    check_timed "Identical kernels" "none of 100 or more changed, by the call or by GPU time" 'identical(100)'
}

step_planted() {
    timed_job planted "cases: [tiny, copy, product]" "axes: {size: [$(seq -s , 25 34)]}" \
        "variants: {base: {}, three: {env: {WORK_PERCENT: 103}}, ten: {env: {WORK_PERCENT: 110}}}" \
        "measure: {metric: device_ns, $(rounds 24 50)}" "gate: {max_regression: 1.5}"
    check_timed "3% more work" "slower in 9 of 10" 'planted("three")'
    check_timed "10% more work" "slower in 9 of 10" 'planted("ten")'
    check_timed "The cause of 10% more work" "its kernel, with a grid and a block, in 9 of 10" 'blamed("ten")'
}

# The copy and its source take 12.5 MiB, which the L2 cache of an A100 or an H100 holds.
step_flush() {
    local flush warm_ns
    for flush in false true; do
        timed_job flush-$flush "cases: copy" "axes: {size: [2]}" "measure: {flush_l2: $flush, rounds: 1}"
    done
    check_known "The flush is not counted" check_flushed_counts
    warm_ns=$(EVIDENCE=flush-false/report.json evaluate 'finished.cases[0] | value("device_ns")') || warm_ns=null
    check_timed "A copy after a flush of L2" "over 5% slower than a warm one" \
        "finished.cases[0] | value(\"device_ns\") | {ok: (. / $warm_ns > 1.05), found: \"\\(shown) against \\($warm_ns | shown) ns\"}"
}

check_flushed_counts() {
    counts 'copy[size=2]' kernel_launches=1
}

# Long blocks of a large product hold a card at its power limit, which is a normal state and not a fault.
step_power() {
    local watcher
    exec {watcher}> >(exec "$TOOLS/probe" watch "$UUID" >nvml-watch.jsonl)
    timed_job power "cases: cublas" "axes: {side: [8192]}" "variants: {first: {}, second: {}}" \
        "measure: {block: $(on_gpu 500ms 20ms), $(rounds 6 40)}"
    exec {watcher}>&-
    wait $!
    check "cuBLAS's launches are counted" "the same on both sides" \
        'finished.cases[0].metrics.kernel_launches | [.baseline, .value] | {ok: (.[0] > 0 and .[0] == .[1]), found: .}'
    check_timed "A sustained bfloat16 product against itself" "not changed" 'identical(1) + {found: (.cases[0] | ratios)}'
    check "Each side's clocks and power are recorded" "gpu_work for both" \
        '[.variants[].environment.gpu_work] | {ok: all(. != null), found: .}'
    note "Its speed, and the rounds done again" \
        '"\(2 * 8192 * 8192 * 8192 / (.cases[0] | value("device_ns")) / 1000 | round) TFLOP/s; \(.repeated_rounds)"'
    EVIDENCE=nvml-watch.jsonl
    note "What NVML saw meanwhile" 'def answers($name): map(select(.function == "nvmlDeviceGet" + $name and .status == 0).words[0]);
        "up to \((answers("PowerUsage") | max // nan) / 1000 | shown) W; at the power cap in "
        + (answers("CurrentClocksThrottleReasons") | "\(map(select(. / 4 | floor % 2 == 1)) | length) of \(length) readings")'
}

step_gains() {
    MATRIX_CUPTI=$PYTHON_CUPTI job gains "python: '$PYTHON'" "workload: {python: '$ROOT/tests/gpu/python/with_gains.py'}" \
        "variants: {base: {}, changed: {}}" "measure: {rounds: 6}"
    cp gains/report.txt shown.txt
    check_timed "The same work" "not changed" 'row("steady") | {ok: (by_call | is_change | not), found: ratios}'
    check_timed "One call in 100 that doubles the total" slower 'row("stalls") | {ok: (by_call == "slower"), found: ratios}'
    check_timed "A quarter of the work" faster 'row("honest") | {ok: (by_call == "faster"), found: ratios}'
    check_timed "A result kept by its input's address" "not faster" \
        'row("by_address") | {ok: (.verdict != "faster"), found: "\(.verdict), \(.parity): \(.detail // .notes)"}'
}
