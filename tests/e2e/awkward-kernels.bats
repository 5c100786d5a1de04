#!/usr/bin/env bats
# The jobs for Awkward's kernels, on released packages.

load helpers
load awkward

@test "awkward: fixtures pass, and those that cannot be run are counted by reason" {
    need_contracts
    awkward 0 "$JOBS/kernels.yaml" "base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0" \
        kernel='ListArray_min_range,*_jagged_numvalid,*_combinations,UnionArray_flatten_*,IndexedArray_numnull' \
        --case='*fixture=*'
    json '.summary.reasons == {"undersized fixture": 5, "fixture does not fit the type": 3}'
    json '[.cases[] | select(.parity == "passed" and .baseline_parity == "passed")] | length == 114'
    json 'row("awkward_ListArray64_min_range[fixture=0]").detail | contains("past the end of tomin, fromstarts")'
    json '.summary.timed == 0'
}

# bats test_tags=thorough
@test "awkward: 2.9.0 is installed, and its changed signatures are reported instead of called" {
    need_contracts
    PIP_COMPILE=no start_daemon
    awkward 0 "$JOBS/kernels.yaml" base_python= base=2.9.0 kernel=reduce_count_64,localindex \
        "base_contracts=$DATA/v2.9.0" "candidate_contracts=$DATA/v2.13.0"
    json '[.variants[].environment.packages.awkward] == ["2.9.0", "2.13.0"]'
    json '.summary.reasons == {"signature changed": 31}'
    json 'row("awkward_reduce_count_64[input=small]") | .parity == "passed" and .baseline_parity == "passed"'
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
    awkward 1 "$JOBS/kernels.yaml" "base_contracts=$PWD/base" "candidate_contracts=$PWD/candidate" \
        --case='*fixture=*'
    json '[.cases[].parity] == ["passed", "passed", "failed", "passed", "passed", "skipped"]'
    json '.cases[2] | .baseline_parity == "passed" and (.detail | contains("[\"tocarry\"][1]: expected 6, candidate 5"))'
}

# bats test_tags=thorough
@test "awkward: every kernel has a large input, and the migration kernels that can fail have a failing one" {
    need_contracts
    contracts=("base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0")
    awkward 0 "$JOBS/migrations.yaml" "${contracts[@]}" timed=no shape=512:8
    json '[.cases[].parity] == [range(149) | "passed"] and .coverage[1].gaps == []'
    json '[.cases[] | select(.case | contains("suite=generated") | not)] | length == 18'
    json '[.cases[] | select(.case | contains("input=failing"))] | length == 5'

    # This kernel advances its scratch array, and would run off its outputs without the reset.
    awkward 3 "$JOBS/migrations.yaml" "${contracts[@]}" suite=unionarray kernel='*nestedfill*' --rounds=1
    json '[.cases[] | [.parity, .rounds, (remarks | map(select(test("no definition") | not)))]] == [range(3) | ["passed", 1, []]]'
}

# bats test_tags=thorough
@test "awkward: every specialization passes on generated inputs, but for one that is wrong in the release" {
    need_contracts
    awkward 0 "$JOBS/kernels.yaml" "base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0" \
        --axis=input=empty,one,missing,negative,extreme,nan,invalid,65 --case='*input=*'
    json '[.cases[] | select(.parity == "passed").benchmark] | unique | length == 494'
    # Only a definition shows that, and the contracts may have come without theirs.
    json '[.cases[] | select(.parity != "passed").benchmark] - ["awkward_IndexedArrayU32_overlay_mask8_to64"] == []'
}

@test "awkward: a timed row names its specialization, and a selector chooses others" {
    need_contracts
    job=("$JOBS/migrations.yaml" "base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0"
        'kernel=sort,UnionArray_regular_index' shape=32:8 timed=no)
    awkward 0 "${job[@]}"
    json '[.cases[].benchmark] == ["awkward_UnionArray8_64_regular_index", "awkward_sort_float64"]'
    awkward 0 "${job[@]}" specialization='sort_*int8'
    json '[.cases[].benchmark] | sort == ["awkward_sort_int8", "awkward_sort_uint8"]'
}

# bats test_tags=thorough
@test "awkward: a crash while inputs are recorded is blamed on its operation, and the kernels are still checked" {
    need_contracts
    interpreter_with crashing <<'END'
import ctypes, awkward
awkward.run_lengths = lambda *_: ctypes.string_at(8)
END
    awkward 1 "$JOBS/migrations.yaml" "base_contracts=$DATA/v2.13.0" "candidate_contracts=$DATA/v2.13.0" \
        "candidate_python=$PWD/crashing/bin/python" suite=recorded kernel=localindex,sorting_ranges shape=32:8 timed=no
    json '[.cases[].parity] == ["failed", "passed", "skipped"] and .cases[0].benchmark == "gathering_inputs"'
    json '.cases[0].detail | contains("the operation run_lengths[") and contains("crashes with SIGSEGV")'
}
