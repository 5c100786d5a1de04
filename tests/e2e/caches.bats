#!/usr/bin/env bats
# Each variant runs its own code, whatever it compiles as it goes, and gets its frameworks' settings.
# shellcheck disable=SC2016 # the jobs expand these

load helpers
load frameworks

# Usage: compiling_job FOLDER
# Each variant compiles a library of its own at import, into the folder that this expression of Python gives.
compiling_job() {
    python_job "measure: {rounds: 2}" "gate: {unsure: pass, max_regression: 100}" <<END
import ctypes, subprocess
folder = $1
os.makedirs(folder, exist_ok=True)
source = f"int which(void) {{ return {int(CANDIDATE)}; }}"
subprocess.run(f"cc -shared -fPIC -x c - -o {os.getpid()} && mv {os.getpid()} which.so", shell=True, cwd=folder,
               input=source.encode(), check=True)
library = ctypes.CDLL(folder + "/which.so")

def bench_which(case):
    case.measure(lambda: library.which() * 0)
END
}

# bats test_tags=thorough
@test "real PyTorch: two revisions of an extension are each timed as themselves" {
    [ -z "${SANITIZED:-}" ] || skip "it compiles for long, and runs without the sanitizers"
    need_torch
    # A plain library, since one with PyTorch's headers takes a minute to compile.
    commit library steps.cpp 'extern "C" int steps() { return 1; }'
    commit library steps.cpp 'extern "C" int steps() { return 4; }'
    python_job "source: library" "measure: {rounds: 2}" "gate: {unsure: pass, max_regression: 100}" <<END
import ctypes, time
from torch.utils.cpp_extension import load
path = load("steps", [os.environ["MATRIX_SOURCE"] + "/steps.cpp"], is_python_module=False)
steps = ctypes.CDLL(path).steps()
print(os.environ["MATRIX_VARIANT"], steps, file=open("$PWD/loaded", "a"), flush=True)

def bench_steps(case):
    case.measure(lambda: time.sleep(steps * 0.002) or 1)
END
    sed -i 's/^variants:.*/variants: {baseline: {ref: HEAD~1}, candidate: {ref: HEAD}}/' job.yaml
    TORCH_EXTENSIONS_DIR=$PWD/site-wide submit 0
    [ "$(sort loaded | uniq -c | xargs)" = "3 baseline 1 3 candidate 4" ]
    [ ! -e site-wide ]
}

@test "every JIT cache is the variant's own, and the daemon's settings for frameworks arrive and are recorded" {
    python_job "${QUICK[@]}" "env: {NUMBA_CACHE_DIR: /chosen}" <<END
import json
json.dump(dict(os.environ), open("$PWD/" + os.environ["MATRIX_VARIANT"] + ".json", "w"))

def bench_nothing(case):
    case.measure(lambda: 1)
END
    local name settings=(TORCH_CUDA_ARCH_LIST TORCHDYNAMO_VERBOSE PYTORCH_CUDA_ALLOC_CONF TRITON_PTXAS_PATH XLA_FLAGS
        JAX_PLATFORMS NCCL_DEBUG CUBLAS_WORKSPACE_CONFIG CUDNN_LOGLEVEL_DBG CCCL_DEBUG)
    export "${settings[@]/%/=site}" TRITON_CACHE_DIR=/shared
    submit 0
    for name in "${settings[@]}"; do
        json ".variants[0].environment.variables.$name == \"site\""
        [ "$(jq -r ".$name" candidate.json)" = site ]
    done
    json '.differences == [] and .variants[0].environment.variables.TRITON_CACHE_DIR == null'
    output=$(jq --slurp . baseline.json candidate.json)
    json '[.[] | .TORCH_EXTENSIONS_DIR, .TORCHINDUCTOR_CACHE_DIR, .TRITON_CACHE_DIR, .CUPY_CACHE_DIR,
        .JAX_COMPILATION_CACHE_DIR, .WARP_CACHE_PATH | strings] | unique | length == 12'
    json 'all(.[]; .NUMBA_CACHE_DIR == "/chosen" and .TRITON_CACHE_AUTOTUNING == "1" and .XLA_PYTHON_CLIENT_PREALLOCATE == "false")'
}

@test "variants that write one library over each other are refused, and those with a folder each are not" {
    compiling_job "'$PWD/shared'"
    submit 3
    json '.state == "failed" and (.error.message | test("may not have been timed with the code that was verified.*which.so.*share that file"))'
    compiling_job 'os.environ["MATRIX_CACHE"]'
    submit 0
}

@test "a library in shared memory is watched like any other" {
    [[ $(findmnt -no OPTIONS /dev/shm) != *noexec* ]] || skip "/dev/shm cannot hold programs"
    local folder
    folder=$(mktemp -d -p /dev/shm)
    compiling_job "'$folder'"
    matrixd --state-dir other -- matrixctl submit job.yaml --wait --format json >report.json || true
    rm -r "$folder"
    json_in report.json '.state == "failed" and (.error.message | test("which.so.*share that file"))'
}

@test "a native library that is replaced after verifying is refused" {
    native_job "${QUICK[@]}" <<'END'
#include <stdlib.h>
MX_BENCH(replaced)
{
    while (mx_next(mx))
        continue;
    if (CANDIDATE && system("cd $MATRIX_BUILD && cp bench.so new && mv new bench.so") != 0)
        abort();
}
END
    submit 3
    json '.error.message | test("bench.so was written again during the job")'
}

@test "a timing worker that loads the other variant's library is refused" {
    mkdir baseline candidate
    for variant in baseline candidate; do
        cc -shared -fPIC -x c - -o $variant/which.so <<<'int which(void) { return 0; }'
    done
    python_job "${QUICK[@]}" <<END
import ctypes

def bench_which(case):
    case.measure(ctypes.CDLL("$PWD/" + (case.variant if case.verifying else "baseline") + "/which.so").which)
END
    submit 3
    json '.error.message | test("\"candidate\" was verified with .*/candidate/which.so, but was timed with .*/baseline/which.so")'
}

# bats test_tags=thorough
@test "real JAX: a call lasts until the arrays that it returns are ready" {
    need_jax
    python_job "${QUICK[@]}" <<'END'
import jax, time

def slowly(value):
    time.sleep(0.05)
    return value

@jax.jit
def step(x):
    x = x @ x
    return {"out": jax.pure_callback(slowly, x, x)}

def bench_step(case):
    x = jax.numpy.ones((300, 300))
    case.measure(lambda: step(x), reset=lambda: None)
END
    submit 0
    json '.cases[0].metrics.completed_ns.value >= 50e6'
}

@test "the report says when the budget went on starting processes" {
    python_job "measure: {budget: 100ms}" "gate: {unsure: pass, max_regression: 100}" <<'END'
import time
time.sleep(0.4)

def bench_nothing(case):
    case.measure(lambda: 1)
END
    submit 0
    json '.timing | .startup_ns >= 2e9 and .startup_ns + .setup_ns + .workload_ns < .total_ns * 1.1'
    json '.notes | any(test("^Of the rounds. .*, [0-9]+% went on starting processes"))'
}
