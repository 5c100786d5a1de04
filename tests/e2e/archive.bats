#!/usr/bin/env bats
# The archive of GPU tests, rehearsed on the fakes. No test here uses a GPU.
# shellcheck disable=SC2016,SC2154 # jq expands these, and `run` sets $stderr
# bats file_tags=thorough

load helpers

FAKES=$BUILD_DIR/tests/fakes
BARE=$BATS_FILE_TMPDIR/root
UNPACKED="/with space/matrixd-gpu"

# A root with a shell, coreutils, tar, gzip and the C library: no compiler, Python, git, jq, grep, sed or awk.
make_bare_root() {
    local name programs=()
    for name in basename bash cat cp dirname env gzip mkdir mktemp mv nproc readlink realpath rm seq sh sort stat tail tar \
        tee timeout truncate uname; do
        programs+=("$(type -P "$name")")
    done
    mkdir -p "$BARE"/{usr/bin,dev,proc,tmp,work,fakes,"with space"}
    ln -s usr/bin "$BARE/bin"
    cp -L "${programs[@]}" "$BARE/usr/bin"
    ldd "${programs[@]}" "$(toolkit)"/{lib64,extras/CUPTI/lib64}/libcupti.so 2>/dev/null | grep -oP '(^\s|=> )\K/\S+' | sort -u |
        xargs cp -L --parents -t "$BARE"
    cp "$FAKES"/*.so.{1,13} "$FAKES"/toolkit/*.so.13 "$BARE/fakes"
}

setup_file() {
    [ -z "${SANITIZED:-}" ] && [ -e "$FAKES/libnvidia-ml.so.1" ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    python3 -m zipfile -c scripted-1-py3-none-any.whl "$ROOT"/tests/fakes/python/{cupy,fake_runtime}.py
    "$ROOT/tests/gpu/pack" packed.tar.gz ./*.whl
    make_bare_root
    tar -xzf packed.tar.gz -C "$BARE/with space"
}

setup() {
    sandbox
    [ -z "${SANITIZED:-}" ] || skip "the archive is not made of sanitized programs"
    [ -e "$FAKES/libnvidia-ml.so.1" ] || skip "the archive and the fakes need the CUDA toolkit"
    unshare -rnm true || skip "needs user namespaces"
    mkdir -p host/0
    ON_FAKES=(LD_LIBRARY_PATH=/fakes CUDA_FAKE_DIR=/work/host MATRIX_LOCK_DIR=/work)
}

# Usage: in_bare_root [NAME=VALUE...] COMMAND...
# The test's folder is /work there, and the current one.
in_bare_root() {
    unshare -rnm sh -ec 'mount --rbind /dev "$0/dev"; mount --rbind /proc "$0/proc"; mount --bind . "$0/work"
        exec chroot "$0" env -i -C /work PATH=/usr/bin "$@"' "$BARE" "$@" 3>&-
}

# Usage: rehearse OPTION...
# The minutes are many, so that a slow machine cuts no step short.
rehearse() {
    in_bare_root "${ON_FAKES[@]}" "$UNPACKED/first-contact" --minutes 80 --out results.tar.gz "$@"
}

# Usage: unpack_results
# Leaves the summary in $output, and what was printed in $printed.
unpack_results() {
    printed=$output
    rm -rf results
    tar -xzf results.tar.gz
    output=$(jq '.outcomes = (.steps | map({(.step): .outcome}) | add)' results/summary.json)
}

# Usage: judge MODULE EXPRESSION
judge() {
    output=$(jq -n -L "$ROOT/tests/gpu" "include \"$1\"; $2")
}

@test "archive: every step that needs only a driver is rehearsed in a bare root, and no criterion is called met" {
    (($(stat -c %s "$BATS_FILE_TMPDIR/packed.tar.gz") <= 30 << 20))
    run -0 rehearse
    unpack_results
    json '[.steps[] | select(.outcome == "rehearsed").step] == ["facts", "traces", "trace-cublas", "counts", "known",
        "streams", "switch", "identical", "planted", "flush", "power", "demo"]'
    json '.host.scripted and (.criteria | length == 5 and all(.standing == "not judged"))'
    json '[.steps[].rows[].result] | unique == ["not run", "noted", "rehearsed"]'
    contains "$printed" "A rehearsal on scripted libraries. No GPU is used"
    contains "$printed" "not run      demo-cupy: this host lacks Python 3.8 or later, cupy, numpy"
    contains "$printed" "not run      cub: this host lacks nvcc, c++"
    contains "${printed#*== demo}" "Gate: fail (1 case failed parity"

    [ "$(grep -c '^kernel .*spin_kernel' results/steps/traces/program.trace)" = 5 ]
    output=$(jq -s . results/steps/facts/nvml-card.jsonl)
    json 'any(.function == "nvmlDeviceGetEnforcedPowerLimit" and .status == 0 and .words == [700000])'
    output=$(<results/steps/identical/identical/report.json)
    json '(.cases | length) >= 100 and (.cases | map(.benchmark) | unique) == ["copy", "product", "tiny"]'
    # The scripted kernels' lengths follow from their arguments.
    output=$(<results/steps/planted/planted/report.json)
    json '[.cases[] | select(.variant == "three").metrics.kernel_ns | (.value - 1000) / (.baseline - 1000) * 100 | round]
        == [range(30) | 103]'
    # The fakes took the place of these, which a real host needs.
    for library in libcupti libcudart; do
        in_bare_root bash -c '"$0/probe" library "$0/$1".so.*' "$UNPACKED/cuda" $library
    done
}

@test "archive: with no GPU it fails before any step, and names the cause" {
    run -4 in_bare_root "$UNPACKED/first-contact" --out results.tar.gz
    contains "$output" "no usable GPU: the NVIDIA driver does not load: libcuda.so.1: cannot open"
    mkdir stub && cp "$(toolkit)/lib64/stubs/libcuda.so" stub/libcuda.so.1
    run -4 in_bare_root LD_LIBRARY_PATH=/work/stub "$UNPACKED/first-contact" --out results.tar.gz
    contains "$output" "is the toolkit's stub"
    rmdir host/0
    run -4 rehearse
    contains "$output" "the NVIDIA driver does not start: CUDA_ERROR_NO_DEVICE"
    [ ! -e results.tar.gz ]
}

@test "archive: so does tests/run gpu" {
    rmdir host/0
    LD_LIBRARY_PATH=$FAKES CUDA_FAKE_DIR=$PWD/host run -4 "$ROOT/tests/run" gpu
    contains "$output" "no usable GPU: the NVIDIA driver does not start: CUDA_ERROR_NO_DEVICE"
    ! "$BUILD_DIR/tests/gpu/probe" library libcuda.so.1 || skip "this host has a driver"
    BUILD_DIR=$PWD/unbuilt run -4 "$ROOT/tests/run" gpu
    contains "$output" "no usable GPU: the NVIDIA driver does not load"
    [ ! -e unbuilt ]
}

@test "archive: a failure keeps its evidence and stops nothing, and --resume runs what has not passed" {
    ON_FAKES+=(CUDA_FAKE_CUPTI=drop)
    run -1 rehearse --only traces,switch
    unpack_results
    json '.outcomes | .traces == "failed" and .switch == "rehearsed" and .counts == "not run"'
    contains "$printed" "FAILED       traces: A C program's trace: 0 kernels"
    grep -q '^lost CUPTI dropped 5 records' results/steps/traces/program.trace
    run -2 rehearse
    contains "$output" "results.tar.gz exists: add --resume"

    cp -r "$BARE$UNPACKED" short
    sed -i '/^\(traces\|switch\) /!d' short/tests/gpu/plan
    unset 'ON_FAKES[-1]'
    UNPACKED=/work/short run -0 rehearse --resume
    unpack_results
    lacks "$printed" "== switch"
    json '.outcomes == {traces: "rehearsed", switch: "rehearsed"}'
    grep -q '^lost CUPTI dropped 5 records' results/earlier/traces.1/program.trace
}

@test "archive: a step that hangs is stopped at its limit, and steps for which there is no time are named" {
    cp -r "$BARE$UNPACKED" short
    sed -i 's/^counts  *[0-9]*  *[0-9]*/counts 1 1/; s/^trace-cublas  *[0-9]*/trace-cublas 9999/' short/tests/gpu/plan
    exec {lease}>matrixd-GPU-00000000-0000-0000-0000-000000000000.lock
    flock "$lease"
    UNPACKED=/work/short run -1 rehearse --minutes 8 --only counts,switch
    unpack_results
    json '.outcomes.switch == "rehearsed" and any(.steps[].rows[]; .result == "failed" and .check == "The step ends in time")'
    UNPACKED=/work/short run -3 rehearse --resume --only trace-cublas
    contains "$output" "out of time  trace-cublas: it was not started"
}

@test "archive: an interrupted run saves the log of the job that it was in, and the results stay under 16 MiB" {
    exec {lease}>matrixd-GPU-00000000-0000-0000-0000-000000000000.lock
    flock "$lease"
    mkdir scratch
    TMPDIR=$PWD/scratch LD_LIBRARY_PATH=$BARE/fakes CUDA_FAKE_DIR=$PWD/host MATRIX_LOCK_DIR=$PWD \
        "$BARE$UNPACKED/first-contact" --minutes 80 --only flush --out results.tar.gz >log 2>&1 3>&- {lease}>&- &
    eventually sh -c 'grep -q waiting scratch/*/results/steps/flush/flush-false/progress.log'
    head -c 20M /dev/urandom >"$(echo scratch/*/results/steps/flush)/large.trace"
    kill $!
    ends_with 3 $!
    contains "$(<log)" "interrupted; --resume goes on"
    (($(stat -c %s results.tar.gz) < 16 << 20))
    output=''
    unpack_results
    json '.outcomes.flush == "out of time"'
    contains "$(<results/cut.txt)" "steps/flush/large.trace was cut"
    contains "$(ls results/steps/flush/last-job)" journal
    prints_nothing ls scratch
}

@test "archive: jobs import its wheels and the packages on PYTHONPATH, and get the host's LD_LIBRARY_PATH" {
    mkdir packages && cp "$ROOT/tests/fakes/python/torch.py" packages
    PYTHONPATH=$PWD/packages LD_LIBRARY_PATH=$BARE/fakes CUDA_FAKE_DIR=$PWD/host MATRIX_LOCK_DIR=$PWD \
        run -0 "$BARE$UNPACKED/first-contact" --minutes 80 --only trace-cupy,trace-torch,cupy,torch --out results.tar.gz
    unpack_results
    json '.outcomes | [.["trace-cupy", "trace-torch", "cupy", "torch"]] == [range(4) | "rehearsed"]'
    output=$(<results/steps/cupy/cupy/report.json)
    json ".variants[0].environment.variables.LD_LIBRARY_PATH == \"$BARE/fakes\""
}

@test "archive: the criteria are judged at their edges" {
    local make='def report(cases): {state: "done", cases: [cases]};
        def compared($call; $gpu): {case: "c", benchmark: "b", variant: "v", rounds: 6, verdict: $call, metrics: {device_ns: {verdict: $gpu}}};
        def times($count; case): range($count) | case;
        def spin($ns; $found): {case: "spin[ns=\($ns)]", metrics: {device_ns: {value: $found}}};'
    judge judge "$make"'[report(times(100; compared("same"; "unsure"))), report(times(99; compared("same"; "same"))),
        report(times(100; compared("same"; "same")), compared("faster"; "same")),
        report(times(100; compared("same"; "same")), compared("same"; "slower")),
        report(times(100; compared("unsure"; "unsure") | .rounds = 5)) | identical(100).ok]'
    json '. == [true, false, false, false, false]'
    judge judge "$make"'[(9, 8) as $found
        | report(times($found; compared("same"; "slower")), times(10 - $found; compared("slower"; "unsure"))) | planted("v", "absent").ok]'
    json '. == [true, false, false, false]'
    judge judge "$make"'[((12500, 12501, 10499) as $ns | report(spin(0; 1500), spin(10000; $ns)) | known_kernel(10000).ok),
        ((2040000, 2040001) as $ns | report(spin(0; 1500), spin(2000000; $ns)) | known_kernel(2000000).ok),
        (try (report(spin(0; null), spin(2000; 2000)) | known_kernel(2000)) catch "an error")]'
    json '. == [true, false, false, true, false, "an error"]'

    judge summary '[(["passed", "not run"], ["passed", "failed"], ["out of time", "passed"], ["noted", "passed"]) as [$core, $extra]
        | [{a: [{result: $core}]}, {b: [{result: $extra}]}] | summary("a 1 1 core counts\nb 1 1 extra counts"; {scripted: false})
        | [.criteria[0].standing, exit_status(["a", "b"])]]'
    json '. == [["met", 0], ["NOT MET", 1], ["not judged", 3], ["not judged", 3]]'
}

@test "archive: bad input is refused with the cause" {
    for refusal in '--only count:there is no step "count"' '--minutes 0:--minutes needs a number above 0' \
        '--resume:there is nothing to resume' '--out /absent/x:cannot write in the folder' '--fast:unknown option --fast'; do
        read -ra options <<<"${refusal%%:*}"
        run -2 rehearse "${options[@]}"
        contains "$output" "${refusal#*:}"
    done
    echo text >results.tar.gz
    run -2 rehearse --resume
    contains "$output" "does not hold results of first-contact"
    mkdir results && echo '{"scripted": false, "model": "H100"}' >results/host.json && tar -czf results.tar.gz results
    run -2 rehearse --resume
    contains "$output" "has results from H100, and this host has scripted libraries"

    run -2 "$ROOT/tests/gpu/pack" packed.tar.gz absent.whl
    contains "$output" "absent.whl is not a wheel"
    run -2 "$ROOT/tests/gpu/pack" --max-mib 1 packed.tar.gz
    contains "$output" "and the limit is 1"
    [ ! -e packed.tar.gz ]
}
