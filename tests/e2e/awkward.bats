#!/usr/bin/env bats
# The jobs in jobs/awkward, on released packages.

load helpers

setup_file() {
    AWKWARD=$(python_with awkward==2.13.0)
    PACKAGES=$("$AWKWARD" -c 'import site; print(site.getsitepackages()[0])')
    export AWKWARD PACKAGES
}

JOBS=$ROOT/jobs/awkward

need_contracts() {
    DATA=${MATRIX_TEST_DATA:-}/awkward
    [ -d "$DATA/v2.13.0" ] || skip "needs Awkward's contracts in MATRIX_TEST_DATA"
}

# Usage: awkward STATUS SPEC [VARIABLE=VALUE | OPTION]...
# Both sides are the same interpreter, unless a variable says otherwise.
awkward() {
    local word options=()
    for word in "base_python=$AWKWARD" "candidate_python=$AWKWARD" "${@:3}"; do
        if [[ $word == -* ]]; then options+=("$word"); else options+=(--set "$word"); fi
    done
    submit "$1" "$2" "${options[@]}"
}

# Usage: write_contracts FOLDER
# Three of Awkward's kernels, with fixtures of our own.
write_contracts() {
    mkdir -p "$1"
    cat >"$1/kernel-specification.yml" <<'END'
kernels:
  - name: awkward_IndexedArray_simplify
    specializations:
      - name: awkward_IndexedArray64_simplify64_to64
        args:
          - {name: toindex, type: "List[int64_t]", dir: out}
          - {name: outerindex, type: "Const[List[int64_t]]", dir: in, role: default}
          - {name: outerlength, type: "int64_t", dir: in}
          - {name: innerindex, type: "Const[List[int64_t]]", dir: in}
          - {name: innerlength, type: "int64_t", dir: in}
    definition: |
      def f():
          # - name: not a kernel
          return {"args": []}

  - name: awkward_RegularArray_getitem_next_at
    specializations:
    - name: awkward_RegularArray_getitem_next_at_64
      args:
      - name: tocarry
        type: List[int64_t]
        dir: out
      - {name: at, type: int64_t, dir: in}
      - {name: length, type: int64_t, dir: in}
      - {name: size, type: int64_t, dir: in}
  - name: awkward_localindex
    specializations:
      - name: awkward_localindex_64
        args:
          - {name: toindex, type: "List[int64_t]", dir: out}
          - {name: length, type: "int64_t", dir: in}
END
    cat >"$1/kernel-test-data.json" <<'END'
{"unit-tests": [
  {"name": "awkward_IndexedArray_simplify", "tests": [
    {"error": false, "outputs": {"toindex": [7, -1, 9223372036854775807, 123]},
     "inputs": {"outerindex": [1, -1, 0], "outerlength": 3, "innerindex": [9223372036854775807, 7], "innerlength": 2}},
    {"error": true, "message": "index out of range", "outputs": {"toindex": [123, 123]},
     "inputs": {"outerindex": [0, 5], "outerlength": 2, "innerindex": [4], "innerlength": 1}}]},
  {"name": "awkward_RegularArray_getitem_next_at", "tests": [
    {"error": false, "inputs": {"at": -1, "length": 2, "size": 3}, "outputs": {"tocarry": [2, 5]}},
    {"error": true, "message": "index out of range", "inputs": {"at": 3, "length": 2, "size": 3}, "outputs": {}}]},
  {"name": "awkward_localindex", "tests": [
    {"error": false, "inputs": {"length": 3}, "outputs": {"toindex": [0, 1, 2]}},
    {"error": false, "inputs": {"length": 3}, "outputs": {"toindex": [0]}}]}]}
END
}

# Usage: interpreter_with FOLDER <SOURCE
# Makes an interpreter that has Awkward, and runs that source when it starts.
interpreter_with() {
    "$AWKWARD" -m venv --without-pip "$1"
    local site
    site=$(echo "$1"/lib/python*/site-packages)
    cat >"$site/planted.py"
    printf '%s\n' "$PACKAGES" "import planted" >"$site/planted.pth"
}

@test "awkward: every spec is valid with its defaults" {
    for spec in "$JOBS"/*.yaml; do
        run -0 --separate-stderr matrixctl validate "$spec" --format json
        [[ $spec == */releases.yaml ]] || json '.measure.stream == "default"'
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

@test "awkward: fixtures pass, and those that cannot be run are counted by reason" {
    need_contracts
    awkward 0 "$JOBS/kernels.yaml" "base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0" \
        kernel='ListArray_min_range,*_jagged_numvalid,*_combinations,UnionArray_flatten_*,IndexedArray_numnull,argsort'
    json '.summary.reasons == {"undersized fixture": 5, "kernel has no fixtures": 44, "fixture does not fit the type": 3}'
    json '[.cases[] | select(.parity == "passed" and .baseline_parity == "passed")] | length == 114'
    json 'row("awkward_ListArray64_min_range[fixture=0]").detail | contains("past the end of tomin, fromstarts")'
    json '.summary.timed == 0 and .coverage[1].gaps == ["awkward_argsort"]'
}

# bats test_tags=thorough
@test "awkward: 2.9.0 is installed, and its changed signatures are reported instead of called" {
    need_contracts
    PIP_COMPILE=no start_daemon
    awkward 0 "$JOBS/kernels.yaml" base_python= base=2.9.0 kernel=reduce_count_64,localindex \
        "base_contracts=$DATA/v2.9.0" "candidate_contracts=$DATA/v2.13.0"
    json '[.variants[].environment.packages.awkward] == ["2.9.0", "2.13.0"]'
    json '.summary.reasons == {"signature changed": 31}'
    json 'row("awkward_reduce_count_64[fixture=0]").detail | contains("takes parents, lenparents and lacks offsets")'
    json 'row("awkward_localindex_64[fixture=0]").parity == "passed"'

    awkward 3 "$JOBS/kernels.yaml" base_python= base=2.9.0 \
        "base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0"
    contains "$output" "are not those of the installed library"

    # ak.argcartesian really changed between these two.
    awkward 1 "$JOBS/operations.yaml" base_python= base=2.9.0 timed=no operation=argcartesian,sum \
        layout=list dtype=int64 shape=32:8
    json '[.cases[].parity] == ["passed", "failed"] and (.cases[1].detail | contains("32 * var * (int64, int64)"))'
}

@test "awkward: a candidate answers to its own expected values" {
    write_contracts base
    write_contracts candidate
    sed -i 's/\[2, 5\]/[2, 6]/' candidate/kernel-test-data.json
    awkward 1 "$JOBS/kernels.yaml" "base_contracts=$PWD/base" "candidate_contracts=$PWD/candidate"
    json '[.cases[].parity] == ["passed", "passed", "failed", "passed", "passed", "skipped"]'
    json '.cases[2] | .baseline_parity == "passed" and (.detail | contains("[\"tocarry\"][1]: expected 6, candidate 5"))'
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
        --set base=main~1 --set "interpreter=$PWD/python")

    submit 1 "${refs[@]}" --set "install=$(cat install)"
    json '[.cases[].parity] == ["passed", "failed", "passed", "passed", "failed", "skipped"]'
    json '.cases[1].detail | contains("[\"toindex\"][0]: baseline 4, candidate 123")'
    json '.cases[4].detail | contains("goes past the end of")'

    submit 3 "${refs[@]}" --set "install=$(head -2 install)"
    contains "$output" "is not this side's own"
    submit 3 "${refs[@]}"
    contains "$output" "pass --set install=COMMAND"
}

# bats test_tags=thorough
@test "awkward: the thirteen migration kernels run on valid and failing inputs, and recordings reach 100" {
    need_contracts
    contracts=("base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0")
    awkward 0 "$JOBS/migrations.yaml" "${contracts[@]}" timed=no shape=512:8
    json '[.cases[] | select(.case | contains("suite=recorded") | not) | .parity] == [range(18) | "passed"]'
    json '[.cases[] | select(.case | contains("input=failing"))] | length == 5'
    json '[.cases[] | select((.case | contains("suite=recorded")) and .parity == "passed")] | length >= 120'
    json 'any(.coverage[0].gaps[]; . == "awkward_sorting_ranges")'

    # This kernel advances its scratch array, and would run off its outputs without the reset.
    awkward 3 "$JOBS/migrations.yaml" "${contracts[@]}" suite=unionarray kernel='*nestedfill*' --rounds=1
    json '[.cases[] | [.parity, .rounds, remarks]] == [range(3) | ["passed", 1, []]]'
}

@test "awkward: operations run on every layout and dtype, and invalid combinations are skipped" {
    awkward 0 "$JOBS/operations.yaml" timed=no shape=32:8 operation='sum,sort,slice_bounds,*sort_unstable,to_buffers'
    json '.summary | .cases == 6 * 13 * 5 and .failed == 0 and .error == 0'
    json '.summary.reasons | keys == ["invalid combination"]'
    json 'row("sum[layout=bit_mask,dtype=bool,shape=32:8]").parity == "passed"'
    json 'row("slice_bounds[layout=list,dtype=int64,shape=32:8]").parity == "passed"'
    json 'row("sort[layout=list,dtype=complex128,shape=32:8]").parity == "skipped"'
    json '[.coverage[].gaps[]] | index("ak.sum") == null and index("awkward_reduce_sum") == null'
    json '[.coverage[].gaps[]] | index("ak.to_parquet") != null and index("awkward_reduce_prod") != null'
}

@test "awkward: an operation that starts to raise, or is wrong in one element of many, fails, and rounding passes" {
    interpreter_with broken <<'END'
import awkward as ak
import numpy as np

def imag(array):
    raise TypeError("planted")

def ravel(array, right=ak.ravel):
    values = ak.to_numpy(right(array)).copy()
    values[9000] += 1
    return ak.Array(values)

def flatten(array, right=ak.flatten, **options):
    return right(array, **options) * np.float32(1 + 2**-22)

ak.imag, ak.ravel, ak.flatten = imag, ravel, flatten
del ak.real
END
    awkward 1 "$JOBS/operations.yaml" "candidate_python=$PWD/broken/bin/python" timed=no \
        operation=ravel,real,imag,flatten layout=list dtype=float32 shape=4096:8
    json '[.cases[].parity] == ["passed", "failed", "missing", "failed"]'
    json '(.cases[1].detail | contains("[9000]: ")) and (.cases[3].detail | contains("TypeError: planted"))'
}

# bats test_tags=thorough
@test "awkward: field selection is a table of twelve rows, with valid and bounds side by side" {
    awkward 3 "$JOBS/field-selection.yaml" --rounds=1
    json '[.cases[] | [.parity, .rounds]] == [range(24) | ["passed", 1]]'
    run -3 --separate-stderr matrixctl report 1 --format markdown
    contains "$output" "| valid: verdict | bounds: baseline |"
    [ "$(grep -c '^| .field_' <<<"$output")" = 12 ]
    contains "$(grep '^| .field_' <<<"$output" | sed -n 5p)" 'field_indexed_option[shape=4096:8]'

    awkward 0 "$JOBS/operations.yaml" suite='*array' timed=no shape=32:8
    json '[.cases[].parity] == [range(18) | "passed"]'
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

    awkward 3 jobs/kernels.yaml "${scripted[@]}" family='*Array'
    json '.summary.reasons == {"no cuda.compute kernel": 2, "no RawKernel": 2}'
    awkward 0 jobs/kernels.yaml "${scripted[@]}" family='*Array' {base,candidate}_backend=shipped
    json '[.cases[].parity] == [range(4) | "passed"]'
    json '[.cases[] | remarks | length] == [0, 2, 0, 0] and (.cases[1].notes[0] | contains("on completion"))'
    awkward 3 jobs/migrations.yaml "${scripted[@]}" suite=indexed shape=32:8 candidate_backend=raw --rounds=1
    json '[.cases[] | [.parity, .rounds]] == [range(2) | ["passed", 1]]'

    scripted=("${scripted[@]:0:3}" shape=32:8 operation=field_option_indexed)
    awkward 3 jobs/field-selection.yaml "${scripted[@]}" candidate_backend=raw --rounds=1
    json '[.cases[] | [.parity, .rounds, (remarks | length)]] == [["passed", 1, 0], ["passed", 1, 2]]'
    awkward 3 jobs/field-selection.yaml "${scripted[@]}"
    json '.summary.reasons == {"no cuda.compute kernel": 2}'
}
