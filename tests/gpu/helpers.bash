# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # known.bash uses these variables, and `run` sets $output
# What the tests on a real GPU share. They use the first GPU that is visible, and install nothing.
# GPU_PYTHON (python3) is an interpreter with CuPy, PyTorch or both.

load ../e2e/helpers
load known

GPU_RESULTS=${GPU_RESULTS:-$BATS_SUITE_TMPDIR}

need_gpu() {
    GPU=$(matrixd --state-dir "$BATS_TEST_TMPDIR/probe" -- matrixctl devices --format jsonl 2>/dev/null |
        jq -c 'select(.uuid)' | head -1)
    [ -n "$GPU" ] || skip "needs a GPU"
    UUID=$(jq -r .uuid <<<"$GPU")
}

need_nvcc() {
    need_gpu
    toolkit >/dev/null || skip "needs nvcc"
    PATH=$(toolkit)/bin:$PATH CUDA_INCLUDE=$(toolkit)/include KERNELS=$BATS_SUITE_TMPDIR/libspin.so
    # One shared runtime serves both the kernels and the C code that launches them.
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$CUDA_INCLUDE/../lib64
    [ -e "$KERNELS" ] ||
        nvcc -arch="sm_$(jq -r .arch <<<"$GPU")" -cudart shared -shared -Xcompiler -fPIC "$ROOT/tests/gpu/spin.cu" -o "$KERNELS"
    RUNTIME=("-L$(toolkit)/lib64" -lcudart)
}

# Usage: need_python MODULE
need_python() {
    need_gpu
    PYTHON=$("${GPU_PYTHON:-python3}" -c "import $1, sys; print(sys.executable)" 2>/dev/null) || skip "needs $1 in GPU_PYTHON"
}

# Usage: tabulate CHECK WANTED FOUND
tabulate() {
    printf '| %s | %s | %s |\n' "$@" >>"$GPU_RESULTS/rows"
}

# Usage: found EXPRESSION
found() {
    jq -r "$1" <<<"$output"
}

# Usage: keep NAME
keep() {
    printf '%s\n' "$output" >"$GPU_RESULTS/$1.json"
}

# Usage: inject NAME COMMAND...
# Runs a command with the tracer injected, and keeps the records in $TRACE.
inject() {
    TRACE=$GPU_RESULTS/$1.trace
    mkdir "$1.d"
    CUDA_VISIBLE_DEVICES=$UUID MATRIX_TRACE_DIR=$PWD/$1.d CUDA_INJECTION64_PATH=$BUILD_DIR/libmatrix-gpu.so "${@:2}"
    cat "$1.d"/* >"$TRACE"
}
