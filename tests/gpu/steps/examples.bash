# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands these
# The jobs that ship with matrixd.

step_demo() {
    local options=()
    ! $SCRIPTED || options=(--rounds 1 --axis "rows=1000,20000")
    submit demo "$ROOT/jobs/demo/gpu.yaml" "${options[@]}"
    cp demo/report.txt shown.txt
    local valid='finished.cases | map(select(.axes.input == "valid"))'
    check "The valid inputs agree with the CPU" "both, on both sides" \
        "$valid"' | map(.baseline_parity, .parity) | {ok: (. == [range(4) | "passed"]), found: tally}'
    check_timed "The gain, on the large input" faster "$valid"'[1] | {ok: (by_call == "faster"), found: ratios}'
    check_timed "The regression, on the small one" slower "$valid"'[0] | {ok: (by_call == "slower"), found: ratios}'
    check "Its cause is named" "+1 cudaStreamSynchronize" \
        "$valid"'[0].changes | {ok: any(. == "+1 cudaStreamSynchronize"), found: join(", ")}'
    check "The bug" "a write after the bad index, which fails the gate" '.gate as $gate | row("compose[input=out_of_range,rows=1000]")
        | {ok: ($gate == "fail" and .baseline_parity == "passed" and .parity == "failed" and (.detail | test("never written"))),
           found: .detail}'
}

step_demo_cupy() {
    MATRIX_CUPTI=$PYTHON_CUPTI submit cupy "$ROOT/jobs/demo/cupy.yaml" --set "python=$PYTHON" --rounds "$(on_gpu 6 1)"
    cp cupy/report.txt shown.txt
    check "CuPy agrees with NumPy, and fusing saves kernels and temporaries" "one kernel, and fewer allocations" 'finished.cases
        | {ok: (length == 2 and all(.parity == "passed" and value("kernel_launches") == 1
                                    and value("pool_allocs") < .metrics.pool_allocs.baseline)),
           found: (map("\(.parity): \(.changes | join(", "))") | unique | join("; "))}'
}

step_cub() {
    submit cub "$ROOT/jobs/demo/cub.yaml" --rounds 1
    check "Kernels that are built here agree with the CPU" "36 passed" \
        '[finished.cases[] | .parity, .baseline_parity] | {ok: (. == [range(36) | "passed"]), found: tally}'
    check "CUB's wait and copy are named" "in every case" 'finished.cases
        | {ok: (length > 0 and all(.[].changes; any(. == "+1 cudaStreamSynchronize") and any(. == "+8 B device to host"))),
           found: (.[0].changes | join(", "))}'
}

# Usage: awkward_submit NAME FILE [OPTION...]
awkward_submit() {
    local cupti
    cupti=$("$AWKWARD_PYTHON" "$ROOT/tests/gpu/python/installed.py" library libcupti)
    # The jobs clear PYTHONPATH to keep two Awkwards apart. Here there is one, and it may have come as a wheel.
    printf '#!%s\nPYTHONPATH=%q exec %q "$@"\n' "$BASH" "${PYTHONPATH:-}" "$AWKWARD_PYTHON" >"$WORK/python"
    chmod +x "$WORK/python"
    MATRIX_CUPTI=${cupti:-$NATIVE_CUPTI} submit "$1" "$2" --set device=gpu \
        --set "base_python=$WORK/python" --set "candidate_python=$WORK/python" "${@:3}"
}

# Usage: awkward_job NAME SPEC [OPTION...]
awkward_job() {
    local contracts=$MATRIX_TEST_DATA/awkward/v2.13.0 options=()
    [ "$2" = field-selection ] || options=(--set "base_contracts=$contracts" --set "candidate_contracts=$contracts")
    awkward_submit "$1" "$ROOT/jobs/awkward/$2.yaml" "${options[@]}" "${@:3}"
}

# Usage: awkward_alone NAME SPEC [OPTION...]
# Every process of these jobs compiles for many seconds, so they get one variant, one round and no trace.
awkward_alone() {
    [ -d "$WORK/jobs" ] || cp -r "$ROOT/jobs/awkward" "$WORK/jobs"
    sed -i '/^  baseline:/,+1d; s/^measure:$/&\n  trace: false/' "$WORK/jobs/$2.yaml"
    awkward_submit "$1" "$WORK/jobs/$2.yaml" --rounds 1 "${@:3}"
}

# Usage: check_parity CHECK CASES
check_parity() {
    check "$1" "$2 passed" "[finished.cases[].parity] | {ok: (. == [range($2) | \"passed\"]), found: tally}"
}

step_awkward() {
    awkward_job fields field-selection --set candidate_backend=raw --rounds 1
    check_parity "Field selection gives the CPU's values" 24
    check "Its bounds errors are drained" "12 on completion" \
        '[finished.cases[] | select(any(.notes[]; contains("on completion")))] | {ok: (length == 12), found: length}'
}

step_awkward_kernels() {
    awkward_job raw migrations --set candidate_backend=raw --set suite=indexed --rounds 1
    check_parity "RawKernels agree with the CPU" 6
    check "They are traced" "a launch or more in each" '[finished.cases[] | value("kernel_launches")] | {ok: (length > 0 and all(. >= 1)), found: .}'
    check "Their errors come on completion" "in the 3 failing cases" '[finished.cases[] | select(any(.notes[]; contains("on completion"))).case]
        | {ok: (length == 3 and all(contains("failing"))), found: length}'
    local compute=(--set base_backend=compute --set "kernel=localindex,reduce_count_64")
    awkward_job fixtures kernels "${compute[@]}"
    check_parity "cuda.compute agrees with the CPU on small inputs" 51
    awkward_job large migrations "${compute[@]}" --set timed=no
    check_parity "And on large ones" 6
    awkward_job backends backends --set suite=recorded --set shape=32:8 --set kernel=IndexedArray_simplify,localindex
    check "A backend that lacks a kernel is missing" "one of each, and nothing timed" 'finished.summary
        | {ok: (.reasons == {"no cuda.compute kernel": 1, "no RawKernel": 1} and .timed == 0), found: .reasons}'
}

step_awkward_first_use() {
    awkward_alone first-use first-use --case 'sum[call=first]' --case 'sum[call=new_buffers]' \
        --case 'argmax[call=new_buffers]' --case 'numba_loop[call=new_type]'
    check_parity "First and later calls give what plain Python does" 4
    check "A first call compiles" "a build or more, and ten times a warm call" 'row("sum[call=first]")
        | {ok: (value("first_call_builds") >= 1 and value("first_call_ns") > 10 * value("completed_ns")), found: first_use}'
    check "So does a Numba kernel for another type" "a build or more" \
        'row("numba_loop[call=new_type]") | {ok: (value("first_call_builds") >= 1), found: first_use}'
    note "Second calls with new buffers" '[finished.cases[] | select(.axes.call == "new_buffers") | first_use] | join("; ")'
}

step_awkward_analysis() {
    awkward_alone analysis analysis --set chunks=2
    check_parity "The histograms are those of a loop over the events" 2
    check "The first chunk compiles most" "more builds than the second" 'finished.cases
        | {ok: (map(value("first_call_builds")) | .[0] > .[1]), found: (map(first_use) | join("; "))}'
    note "Memory held after each chunk" 'finished.cases | map(value("held_bytes"))'
}

# Usage: bench_tree FOLDER LAUNCHES
bench_tree() {
    local script
    script=$(<"$ROOT/tests/gpu/python/cuda_bench.py")
    mkdir -p "$1/benchmarks"
    echo "${script/LAUNCHES = 1/LAUNCHES = $2}" >"$1/benchmarks/add.py"
}

step_nvbench() {
    bench_tree "$WORK/base" 1
    bench_tree "$WORK/test" 2
    # Each side's environment borrows the interpreter's packages, so nothing is downloaded.
    printf '#!/bin/sh\nexec "%s" "$@" --without-pip\n' "$PYTHON" >"$WORK/interpreter"
    chmod +x "$WORK/interpreter"
    "$PYTHON" -c 'import sys; print("import site;", "; ".join(f"site.addsitedir({p!r})" for p in sys.path if p))' >"$WORK/borrowed.pth"
    mkdir nvbench
    MATRIX_CUPTI=$PYTHON_CUPTI CCCL_BENCH_ARTIFACT_ROOT=$PWD/nvbench CCCL_BENCH_ARTIFACT_TAG=artifacts \
        with_daemon "$ROOT/jobs/nvbench/compare" "$WORK/base" "$WORK/test" --python-filter add --rounds 6 \
        --set "interpreter=$WORK/interpreter" --nvbench-args '--timeout 0.5' \
        --install "cp '$WORK/borrowed.pth' \"\$VIRTUAL_ENV\"/lib/python*/site-packages" >nvbench/compare.log 2>&1 || true
    EVIDENCE=nvbench/report.json
    with_daemon matrixctl report nvbench --format json >$EVIDENCE || true
    check_timed "cuda-bench with twice the launches" slower 'finished.cases | {ok: (map(by_call) == ["slower"]), found: (.[0].ratio | shown)}'
    EVIDENCE=nvbench/artifacts/base/py.add.json
    check "Its own results are among the artifacts" "one benchmark" '.benchmarks | {ok: (length == 1), found: length}'
}

step_suites() {
    local kind
    cp -r "$ROOT/tests/gpu/python/suite" "$WORK"
    for kind in asv pytest; do
        MATRIX_CUPTI=$PYTHON_CUPTI job $kind "python: '$PYTHON'" "workload: {$kind: suite}" "variants: {base: {}, changed: {}}" \
            "measure: {rounds: 6, profile: false}"
        check "A suite for $kind" "the same result, from 1 launch and 2" 'finished.cases[0]
            | [.parity, .metrics.kernel_launches.baseline, value("kernel_launches")] | {ok: (. == ["passed", 1, 2]), found: .}'
        check_timed "Its GPU time" slower 'finished.cases[0] | {ok: (by_gpu_time == "slower"), found: ratios}'
    done
}
