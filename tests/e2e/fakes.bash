# shellcheck shell=bash
# Runs the real programs on the scripted driver, NVML and CUPTI in tests/fakes. No test here uses a GPU.

load ../e2e/helpers
load ../gpu/known

# shellcheck disable=SC2034 # for known.bash
need_fakes() {
    local fakes=$BUILD_DIR/tests/fakes
    [ -e "$fakes/libnvidia-ml.so.1" ] || skip "the fakes need the CUDA toolkit's headers"
    KERNELS=$fakes/libcuda.so.1 FAKE_MODULES=$ROOT/tests/fakes/python CUDA_INCLUDE=$(toolkit)/include
    export LD_LIBRARY_PATH=$fakes CUDA_FAKE_DIR=$PWD/host MATRIX_LOCK_DIR=$PWD
    unset CUDA_VISIBLE_DEVICES
    mkdir -p host/0
}

setup() {
    sandbox
    need_fakes
}

# Usage: uuid INDEX
uuid() {
    printf 'GPU-%08x-0000-0000-0000-000000000000' "$1"
}

# Usage: waits_because JOB PART
waits_because() {
    contains "$(matrixctl status "$1" --format json | "${QUICK_JQ:-jq}" -r '"\(.state): \(.why)"')" "waiting: $2"
}

# Usage: gpu_job [SPEC_LINE...] <SOURCE
# As native_job, for a workload that calls the fake driver.
gpu_job() {
    { printf '#include "%s"\n' fakes/gpu.h gpu/spin.h && cat; } | native_job "device: gpu" "$@"
    sed -i "s|-lm\$|-I$ROOT/tests -I$CUDA_INCLUDE -I$CUDA_INCLUDE/../extras/CUPTI/include $KERNELS|" job.yaml
}
