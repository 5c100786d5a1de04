#!/usr/bin/env bats
# The jobs for Awkward's public operations, on released packages.

load helpers
load awkward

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
