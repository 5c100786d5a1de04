# shellcheck shell=bash
# What this host has, and the environment of the steps.
#
# The archive's libraries are found through the run paths of its own programs. Nothing is added to
# LD_LIBRARY_PATH, so the host's driver and Python load just what they would without it.

# Usage: host_ask_python INTERPRETER ARGUMENT...
host_ask_python() {
    timeout 30 "$1" "$ROOT/tests/gpu/python/installed.py" "${@:2}"
}

# Usage: host_find_python NAME
# Prints the interpreter's path, or nothing.
host_find_python() {
    timeout 30 "$1" -c 'import sys; print(sys.executable if sys.version_info >= (3, 8) else "")' 2>/dev/null || true
}

host_check_archive() {
    local tool problem
    [[ $ROOT != *[\'\"\$\`\\:]* ]] || quit 2 "unpack the archive where the path has no quote, \$, \\ or colon: $ROOT"
    [ -w "$TOOLS" ] || quit 2 "unpack the archive where it can be written to: each round copies its library in $TOOLS"
    for tool in timeout tar gzip; do
        command -v $tool >/dev/null || quit 2 "this host lacks $tool"
    done
    for tool in matrixd jq; do
        problem=$("$ROOT/bin/$tool" --version 2>&1) ||
            quit 2 "the archive's programs do not run here, so pack it on a system like this one, or older: $problem"
    done
}

host_open_gpu() {
    local status=0
    timeout --kill-after 5 60 "$TOOLS/probe" driver >"$SCRATCH/driver.json" 2>"$SCRATCH/driver.log" || status=$?
    ((status < 124)) || quit 4 "no usable GPU: the NVIDIA driver hung or crashed as it started (status $status)"
    ((status == 0)) || quit 4 "no usable GPU: $(<"$SCRATCH/driver.log")"
    UUID=$(jq -r .uuid "$SCRATCH/driver.json")
    SCRIPTED=$(jq .scripted "$SCRATCH/driver.json")
    export UUID SCRIPTED CUDA_VISIBLE_DEVICES=$UUID
    timeout --kill-after 5 30 "$TOOLS/probe" card "$UUID" >"$SCRATCH/card.jsonl" || true
    jq -s --slurpfile driver "$SCRATCH/driver.json" --slurpfile pack "$ROOT/pack.json" '
        def answer($name): first((.[] | select(.function == "nvml" + $name and .status == 0)), null);
        $driver[0] + {model: answer("DeviceGetName").text, driver: answer("SystemGetDriverVersion").text,
                      cuda_driver: answer("SystemGetCudaDriverVersion_v2").words[0], pack: $pack[0], time: (now | todate)}
    ' "$SCRATCH/card.jsonl" >"$SCRATCH/host.json"
}

host_open_python() {
    [ ! -d "$ROOT/wheels" ] || export PYTHONPATH=$ROOT/wheels${PYTHONPATH:+:$PYTHONPATH}
    PYTHON=$(host_find_python "${GPU_PYTHON:-python3}")
    [ -n "$PYTHON" ] || [ -z "${GPU_PYTHON:-}" ] || quit 2 "GPU_PYTHON is not Python 3.8 or later: $GPU_PYTHON"
    local named=${AWKWARD_PYTHON:-}
    AWKWARD_PYTHON=$(host_find_python "${named:-$PYTHON}")
    [ -n "$AWKWARD_PYTHON" ] || [ -z "$named" ] || quit 2 "AWKWARD_PYTHON is not Python 3.8 or later: $named"
    export PYTHON AWKWARD_PYTHON
}

# Usage: host_wheel_library NAME
host_wheel_library() {
    [ -z "$PYTHON" ] || host_ask_python "$PYTHON" library "$1" || true
}

# A CUPTI on the loader's path comes before the archive's. In Python its own comes first, since PyTorch does not
# import beside another.
host_open_libraries() {
    local packed=("$TOOLS"/libcupti.so.*) toolkit=${CUDA_HOME:-/usr/local/cuda} major
    major=$(jq .cuda_major "$ROOT/pack.json")
    NATIVE_CUPTI=${MATRIX_CUPTI:-$("$TOOLS/probe" library "libcupti.so.$major" 2>/dev/null || echo "${packed[0]}")}
    PYTHON_CUPTI=${MATRIX_CUPTI:-$(host_wheel_library libcupti)}
    PYTHON_CUPTI=${PYTHON_CUPTI:-$NATIVE_CUPTI}
    CUBLAS_LIBRARY=$(timeout 30 "$TOOLS/probe" library libcublas.so.{13,12} "$toolkit"/lib64/libcublas.so.{13,12} 2>/dev/null ||
        host_wheel_library libcublas)
    export NATIVE_CUPTI PYTHON_CUPTI CUBLAS_LIBRARY
    command -v nvcc >/dev/null || [ ! -x "$toolkit/bin/nvcc" ] || PATH=$PATH:$toolkit/bin
}

# Ends the program, with the cause, unless there is a GPU.
host_open() {
    export SCRATCH TOOLS=$ROOT/cuda PATH=$ROOT/bin:$PATH MATRIX_TEST_DATA=${MATRIX_TEST_DATA:-$ROOT/data}
    export XDG_CACHE_HOME=$SCRATCH/cache CUDA_CACHE_PATH=$SCRATCH/cache/cuda
    host_check_archive
    host_open_gpu
    host_open_python
    host_open_libraries
    echo "environment: [PYTHONPATH, MATRIX_CUPTI]" >"$SCRATCH/config.yaml"
}

# Usage: host_lacks_module INTERPRETER MODULE...
host_lacks_module() {
    if [ -z "$1" ]; then
        printf '%s\n' "Python 3.8 or later" "${@:2}"
    else
        host_ask_python "$1" lacking "${@:2}" || echo "a Python that can look for ${*:2}"
    fi
}

# Usage: host_lacks NEEDS
# Says which of a step's needs are not met, or prints nothing.
host_lacks() {
    local need modules=() missing
    missing=$(
        for need in $1; do
            case $need in
            kernels) jq -r 'select(.cuda_driver and .cuda_driver < 1000 * .pack.cuda_major)
                | "a driver for the kernels of CUDA \(.pack.cuda_major)"' "$SCRATCH/host.json" ;;
            hardware) ! $SCRIPTED || echo "a real driver" ;;
            cublas) [ -n "$CUBLAS_LIBRARY" ] || echo cuBLAS ;;
            contracts) [ -d "$MATRIX_TEST_DATA/awkward/v2.13.0" ] || echo "Awkward's contracts in MATRIX_TEST_DATA" ;;
            awkward) host_lacks_module "$AWKWARD_PYTHON" awkward==2.13.0 cupy cuda.compute numba ;;
            python:*) modules+=("${need#*:}") ;;
            *) command -v "$need" >/dev/null || echo "$need" ;;
            esac
        done
        ((${#modules[@]} == 0)) || host_lacks_module "$PYTHON" "${modules[@]}"
    )
    [ -z "$missing" ] || echo "this host lacks ${missing//$'\n'/, }"
}
