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

@test "awkward: every public function is compared or names the package it lacks, and planted faults are found" {
    AWKWARD=$(python_with_tables)
    PACKAGES=$("$AWKWARD" -c 'import site; print(site.getsitepackages()[0])')
    export PACKAGES
    interpreter_with broken <<'END'
import awkward as ak

def planted(owner, name, wrong):
    right = getattr(owner, name)
    setattr(owner, name, lambda *args, **options: wrong(right, *args, **options))

def swapped(records):
    return ak.zip({"a": records.b, "b": records.a}, depth_limit=1)

planted(ak, "where", lambda right, mask, x, y: right(mask, y, x))
planted(ak.str, "is_digit", lambda right, strings: ak.str.is_decimal(strings))
planted(ak.str, "reverse", lambda right, strings: right(ak.str.slice(strings, 0, 40)))
planted(ak, "to_feather", lambda right, array, path: right(swapped(array), path))
planted(ak, "from_feather", lambda right, path: swapped(right(path)))
planted(ak, "without_named_axis", lambda right, array: array)
planted(ak.Record, "__deepcopy__", lambda right, record, memo: ak.Record(record.layout, behavior=record.behavior))
planted(ak.ArrayBuilder, "real", lambda right, builder, number: right(builder, abs(number)))
ak.novelty = lambda array: array
END
    awkward 1 "$JOBS/operations.yaml" "candidate_python=$PWD/broken/bin/python" timed=no \
        layout=listoffset dtype=float64 shape=16:48
    # The two faults of Feather cancel out in a round trip.
    json '[.cases[] | select(.parity | IN("passed", "skipped") | not) | .benchmark] == ["where", "where_jagged",
        "str.is_digit", "str.reverse", "to_feather", "without_named_axis", "Record.__deepcopy__", "ArrayBuilder.real"]'
    json '.summary.reasons == {"needs safetensors": 2, "needs torch": 2, "needs jax": 2, "needs tensorflow": 4,
        "needs ROOT": 2, "needs a GPU": 4, "needs numba": 3, "needs cppyy": 2}'
    json '[.coverage[3, 4].gaps[]] | .[0] == "ak.novelty" and length == 22
        and all(.[1:][]; test("safetensors|torch|jax|tensorflow|raggedtensor|rdataframe|cupy|cudf|numba|cpp"))'
    json '.coverage[3] | .total == 187 and .new_gaps == ["ak.novelty"]'
    json '.differences == []'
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
