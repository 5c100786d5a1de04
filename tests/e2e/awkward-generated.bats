#!/usr/bin/env bats
# Generated inputs for Awkward's kernels, on stand-in kernels in which the tests plant faults.

load helpers
load awkward

# Usage: stand_ins SIDE [SED_SCRIPT [ARGUMENT OF make.py]...]
# Gives that side an interpreter whose kernels are the stand-ins, after the script has edited them.
stand_ins() {
    cp -r "$BATS_TEST_DIRNAME/stand_ins" "$1-sources"
    sed -i "${2:-}" "$1-sources"/{kernels.c,definitions.py}
    python3 "$BATS_TEST_DIRNAME/stand_ins/make.py" "$1-sources" "$1-kernels" "${@:3}"
    interpreter_with "$1" <<END
import ctypes, awkward_cpp.cpu_kernels
awkward_cpp.__path__.append("$PWD/$1-kernels")
awkward_cpp.cpu_kernels.lib = ctypes.CDLL("$PWD/$1-kernels/kernels.so")
END
    SIDES+=("$1_python=$PWD/$1/bin/python" "$1_contracts=$PWD/$1-kernels")
}

# Usage: compare STATUS JOB [VARIABLE=VALUE | OPTION]...
compare() {
    awkward "$1" "$JOBS/$2.yaml" "${SIDES[@]}" "--seed=${SEED:-1}" "${@:3}"
}

@test "awkward: a wrong answer, an overrun and a missed error are each shown on their smallest input" {
    stand_ins base
    stand_ins candidate 's/int64_t total = 0/int8_t total = 0/
        s/outerindex\[at\] >= innerlength/outerindex[at] > innerlength/
        s/fromindex\[at\] >= 0/fromindex[at] >= -1/'
    compare 1 kernels kernel=reduce_sum,IndexedArray_simplify,IndexedArray_numnull --axis=input=empty,invalid,257
    json '[.cases[] | select(.parity != "passed").case | ltrimstr("awkward_")]
        == ["IndexedArray_numnull[input=257]", "IndexedArray_simplify[input=invalid]", "reduce_sum[input=257]"]'
    json 'row("awkward_IndexedArray_numnull[input=257]").notes
        == ["smallest failing input: on fromindex=[-1], lenindex=1, candidate writes numnull=[0], not [1]"]'
    json 'row("awkward_IndexedArray_simplify[input=invalid]").notes[0]
        | contains("outerindex=[2, 0], outerlength=2") and endswith("candidate goes past the end of innerindex")'
    json 'row("awkward_reduce_sum[input=257]").notes[0] | endswith("candidate writes toptr=[-128], not [128]")'
}

@test "awkward: a fix passes and is seen, and a wrong definition fails no candidate that is as the baseline" {
    wrong_definition='s/entry < 0 for entry/entry <= 0 for entry/'
    stand_ins base "$wrong_definition; s/total += fromptr/total = fromptr/"
    stand_ins candidate "$wrong_definition"
    compare 0 kernels kernel=reduce_sum,IndexedArray_numnull,ListArray_validity --axis=input=small
    json '[.cases[] | [.baseline_parity, .parity]] == [["failed", "failed"], ["passed", "passed"], ["failed", "passed"]]'
    json '.cases[1].notes == ["only the variants are compared where the specification has no definition"]'
    json '.cases[2].notes[0] | contains("fromptr=[0, 1], offsets=[0, 2], outlength=1, baseline writes toptr=[0], not [1]")'

    compare 0 migrations kernel=reduce_sum shape=32:8 timed=no
    json '[.cases[] | [.baseline_parity, .parity]] == [["failed", "passed"]]'
}

@test "awkward: a kernel with no rule and no fixture keeps the job from passing" {
    stand_ins base
    stand_ins candidate '/^Record awkward_IndexedArray_numnull/,/^}/s/lenindex/count/g'
    compare 3 kernels kernel=IndexedArray_numnull,reduce_sum --case='*numnull' --case='*input=one*'
    json 'row("awkward_reduce_sum[input=one]").parity == "passed"'
    json 'row("awkward_IndexedArray_numnull") | .parity == "skipped" and (.detail | contains("takes int64 count"))'
}

# bats test_tags=thorough
@test "awkward: a large input's strings are as long as its shape says" {
    stand_ins base
    stand_ins candidate 's/int64_t letters = 0/int8_t letters = 0/'
    compare 1 migrations kernel='*utf8*' shape=300:8,2:3000 timed=no
    json '[.cases[].parity] == ["passed", "failed"]'
}

# bats test_tags=thorough
@test "awkward: of 50 one-line faults, generated inputs catch 48" {
    stand_ins base '' 50 "${SEED:-1}"
    stand_ins candidate '' 50 "${SEED:-1}" --planted
    compare 1 kernels
    jq -r '.cases | group_by(.benchmark)[] | select(all(.parity == "passed"))[0].benchmark + ":"' <<<"$output" |
        grep -Ff - candidate-kernels/mutants.txt | sed 's/^/# not caught: /' >&3
    json 'all(.cases[]; .baseline_parity == "passed")'
    json 'all(.cases[] | select(.benchmark | contains("mutant") | not); .parity == "passed")'
    json '[.cases[] | select(.parity == "failed").benchmark] | unique | length >= 48'
}
