#!/usr/bin/env bats
# What the jobs in jobs/awkward share, on released packages.

load helpers
load awkward

@test "awkward: every spec is valid with its defaults" {
    for spec in "$JOBS"/*.yaml; do
        run -0 --separate-stderr matrixctl validate "$spec" --format json
        [[ $spec == */release*.yaml ]] || json '.measure.stream == "default"'
    done
}

@test "awkward: a side that cannot import its CUDA kernels fails to build, with the cause" {
    interpreter_with partial <<'END'
import sys
from unittest.mock import MagicMock
for name in ("cupy", "cuda", "cuda.compute"):
    sys.modules[name] = MagicMock(__version__="14.3.0")
END
    cp -r "$JOBS" jobs
    sed -i 's/^device: .*/device: cpu/' jobs/*.yaml
    awkward 3 jobs/field-selection.yaml device=gpu {base,candidate}"_python=$PWD/partial/bin/python"
    json '.error | .step == "build" and (.log | contains("No module named \u0027numba\u0027") and contains("numba and numba-cuda"))'
    awkward 3 jobs/field-selection.yaml device=gpu
    json '.error | .step == "build" and (.log | contains("No module named \u0027cupy\u0027"))'
}

# bats test_tags=thorough
@test "awkward: two refs are installed by the user's command, and the candidate's bugs are found" {
    write_contracts repository
    commit repository kernels.c '/* as released */'
    commit repository kernels.c '#include <stdint.h>
typedef struct { const char *message, *file; int64_t id, attempt; } Record;
/* Reads one element too many, to no effect. */
Record awkward_localindex_64(volatile int64_t *to, int64_t length) {
    for (int64_t i = 0; i < length; i++) to[i] = i;
    (void)to[length];
    return (Record){ 0 };
}
/* Fails before it writes anything. */
Record awkward_IndexedArray64_simplify64_to64(int64_t *to, int64_t *outer, int64_t n, int64_t *inner, int64_t m) {
    for (int64_t i = 0; i < n; i++) if (outer[i] >= m) return (Record){ "index out of range", 0, i, outer[i] };
    for (int64_t i = 0; i < n; i++) to[i] = outer[i] < 0 ? -1 : inner[outer[i]];
    return (Record){ 0 };
}'
    cat >install <<END
site=\$(echo "\$VIRTUAL_ENV"/lib/python*/site-packages)
echo "$PACKAGES" >"\$site/dependencies.pth"
cp -r "$PACKAGES/awkward" "$PACKAGES/awkward_cpp" "\$site"
cc -shared -fPIC kernels.c -o "\$site/awkward_cpp/lib/libawkward-cpu-kernels.so" -Wl,--no-as-needed \
    -L"$PACKAGES/awkward_cpp/lib" -Wl,-rpath,"$PACKAGES/awkward_cpp/lib" -lawkward-cpu-kernels
END
    # pip is not needed here, and is most of the time that making an environment takes.
    printf '#!/bin/sh\nexec "%s" "$@" --without-pip\n' "$AWKWARD" >python && chmod +x python
    refs=("$JOBS/pull-request.yaml" --set job=kernels --set device=cpu --set "repository=$PWD/repository"
        --set base=main~1 --set packages= --set "interpreter=$PWD/python" --case '*fixture=*')

    submit 1 "${refs[@]}" --set "install=$(cat install)"
    json '[.cases[].parity] == ["passed", "failed", "passed", "passed", "failed", "skipped"]'
    json '.cases[1].detail | contains("[\"toindex\"][0]: baseline 4, candidate 123")'
    json '.cases[4].detail | contains("goes past the end of")'
    run -0 matrixctl debug 1 'awkward_localindex_64[fixture=0]' --variant baseline

    submit 3 "${refs[@]}" --set "install=$(head -2 install)"
    contains "$output" "is not this side's own"
    submit 3 "${refs[@]}"
    contains "$output" "pass --set install=COMMAND"
}

@test "awkward: a selector that matches nothing offers near matches" {
    awkward 3 "$JOBS/operations.yaml" layout=list,bitmask
    contains "$output" 'matches nothing: did you mean bit_mask'
    write_contracts contracts
    awkward 3 "$JOBS/kernels.yaml" "base_contracts=$PWD/contracts" "candidate_contracts=$PWD/contracts" \
        kernel=local_index
    contains "$output" 'did you mean awkward_localindex?'
}

# Awkward's own dispatch and error draining run here, over NumPy in place of CuPy. No CUDA code does.
# bats test_tags=thorough
@test "awkward: a CUDA backend drains deferred errors, and is missing where it lacks a kernel" {
    interpreter_with scripted <<'END'
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

class ndarray(np.ndarray):
    __module__ = "cupy"
    data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))
    get = lambda self: np.array(self)

def simplify(grid, block, arguments):
    to, outer, length, inner, inner_length, invocation, error = arguments
    for i in range(length):
        if outer[i] >= inner_length:
            error[...] = invocation * 256
        else:
            to[i] = -1 if outer[i] < 0 else inner[outer[i]]

def on_device(function):
    return lambda *args, **options: np.asarray(function(*args, **options)).view(ndarray)

cupy = sys.modules["cupy"] = MagicMock(ndarray=ndarray, asnumpy=np.array, __version__="13.0.0")
for name in ("array", "asarray", "ascontiguousarray", "arange", "empty"):
    setattr(cupy, name, on_device(getattr(np, name)))
cupy.cuda.runtime.CUDARuntimeError = cupy.cuda.driver.CUDADriverError = MemoryError
cupy.RawModule().get_function = lambda name: simplify
for name in ("cuda", "cuda.compute", "numba"):
    sys.modules[name] = MagicMock()

from awkward._nplikes.numpy import Numpy
Numpy.is_own_array_type = classmethod(lambda _, kind: issubclass(kind, np.ndarray) and kind is not ndarray)
END
    write_contracts contracts
    cp -r "$JOBS" jobs
    sed -i 's/^device: .*/device: cpu/' jobs/*.yaml
    scripted=(device=gpu {base,candidate}"_python=$PWD/scripted/bin/python" {base,candidate}"_contracts=$PWD/contracts")

    awkward 3 jobs/kernels.yaml "${scripted[@]}" --case='*fixture=*' family='*Array'
    json '.summary.reasons == {"no cuda.compute kernel": 2, "no RawKernel": 2}'
    awkward 0 jobs/kernels.yaml "${scripted[@]}" --case='*fixture=*' family='*Array' {base,candidate}_backend=shipped
    json '[.cases[].parity] == [range(4) | "passed"]'
    json '[.cases[] | remarks | length] == [0, 2, 0, 0] and (.cases[1].notes[0] | contains("on completion"))'
    awkward 0 jobs/kernels.yaml "${scripted[@]}" --case='*input=*' family=IndexedArray candidate_backend=raw
    json 'all(.cases[]; .parity == "passed") and any(.cases[]; .axes.input == "invalid")'
    awkward 3 jobs/migrations.yaml "${scripted[@]}" suite=indexed shape=32:8 candidate_backend=raw --rounds=1
    json '[.cases[] | [.parity, .rounds]] == [range(2) | ["passed", 1]]'

    scripted=("${scripted[@]:0:3}" shape=32:8 operation=field_option_indexed)
    awkward 3 jobs/field-selection.yaml "${scripted[@]}" candidate_backend=raw --rounds=1
    json '[.cases[] | [.parity, .rounds, (remarks | length)]] == [["passed", 1, 0], ["passed", 1, 2]]'
    awkward 3 jobs/field-selection.yaml "${scripted[@]}"
    json '.summary.reasons == {"no cuda.compute kernel": 2}'

    # What neither backend can run, here to_list, is no failure, although the CPU's reference has an answer.
    sed -i 's/^vars:/&\n  candidate_backend: raw/' jobs/backends.yaml
    awkward 0 jobs/backends.yaml "${scripted[@]:0:4}" job=operations timed=no layout=listoffset \
        dtype=float64 operation=firsts,str.upper,from_cupy,to_list,Array.__copy__
    json '[.cases[] | select(.variant == "compute") | [.benchmark, .parity]] == [["firsts", "passed"],
        ["str.upper", "skipped"], ["to_list", "missing"], ["from_cupy", "passed"], ["Array.__copy__", "passed"]]'
    json '.summary.reasons == {"does not run on CUDA": 1, "runs only on the CPU": 1}'
}
