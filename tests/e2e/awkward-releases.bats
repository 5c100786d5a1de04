#!/usr/bin/env bats
# The release report, first use, and the analysis in chunks.
# shellcheck disable=SC2016 # the specs' variables

load helpers
load awkward

# Usage: report_on_interpreters PROFILE
# Writes jobs/report.yaml, in which a release's name is that of a folder here with an interpreter.
report_on_interpreters() {
    cp -r "$JOBS" jobs
    sed "s|AWKWARD_VERSION: \"|AWKWARD_PYTHON: \"$PWD/|; s|\(\${MATRIX_VARIANT}\)\"|\1/bin/python\"|" \
        "$JOBS/release-$1.yaml" >jobs/report.yaml
}

@test "awkward: the release report has each release's time and memory" {
    interpreter_with old </dev/null
    interpreter_with greedy <<'END'
import awkward as ak, numpy as np
honest = ak.sum
ak.sum = lambda *args, **options: (np.ones(1 << 20), honest(*args, **options))[1]
END
    report_on_interpreters quick
    WHOLE_JOBS=1 submit 3 jobs/report.yaml --set base=old --set candidate=greedy --set operation=sum --set shape=32:8 --rounds 1
    json '[.cases[] | [.variant, .parity]] == [["greedy", "passed"]]'
    json '.cases[0].metrics | all(.heap_peak_bytes, .peak_rss_bytes; .value - .baseline > 6e6)'
    run -3 matrixctl report 1
    grep -E '^case +metric +old +greedy +verdict$' <<<"$output"
    grep -E '^ +peak memory +[0-9.]+ MiB +[0-9.]+ MiB ' <<<"$output"
}

@test "awkward: the release report takes one baseline, and no release twice" {
    run -2 matrixctl validate "$JOBS/release-quick.yaml" --set base=2.13.0,2.14.0
    contains "$output" 'unknown variant "2.13.0,2.14.0"'
    run -2 matrixctl validate "$JOBS/release-full.yaml" --set candidate=2.13.0
    contains "$output" '"2.13.0" is given twice'
}

# bats test_tags=thorough
@test "awkward: the full profile adds the other inputs, and a ref is installed by the user's command" {
    interpreter_with old </dev/null
    commit repository planted.py 'import awkward as ak
honest = ak.sum
ak.sum = lambda array, **options: honest(array, **options) + ("complex" in str(array.type))'
    cat >install <<END
site=\$(echo "\$VIRTUAL_ENV"/lib/python*/site-packages)
printf '%s\n' "$PACKAGES" "import planted" >"\$site/planted.pth"
cp -r planted.py "$PACKAGES/awkward" "$PACKAGES/awkward_cpp" "\$site"
END
    printf '#!/bin/sh\nexec "%s" "$@" --without-pip\n' "$AWKWARD" >python && chmod +x python
    report_on_interpreters full
    sed -i '/max_ratio/d' jobs/report.yaml
    options=(--set base=old --set candidate= --set refs=main --set "repository=$PWD/repository" --set packages=
        --set "interpreter=$PWD/python" --set operation=sum --set 'shape=32:8,8:2' --rounds 1)
    submit 1 jobs/report.yaml "${options[@]}" --set "install=$(cat install)"
    json '[.variants[] | [.name, .ref]] == [["old", null], ["main", "main"]]'
    json '[.cases[] | select(.parity == "failed").axes] == [{layout: "listoffset", dtype: "complex128", shape: "32:8"}]'
    json '[.cases[].axes] | (map(.layout) | unique | length) == 13 and (map(select(.shape == "8:2")) | length) == 1'
    submit 3 jobs/report.yaml "${options[@]}"
    contains "$output" "pass --set install=COMMAND"
}

# bats test_tags=thorough
@test "awkward: first use is skipped without Numba, and the analysis refuses a bad count" {
    awkward 3 "$JOBS/first-use.yaml" operation=numba_loop call=first
    json '.cases[0] | .parity == "skipped" and (.detail | contains("needs numba"))'
    awkward 3 "$JOBS/analysis.yaml" chunks=few
    contains "$output" 'is not a whole number of at least 1'
}

# bats test_tags=thorough
@test "awkward: every operation's first use gives what plain Python does" {
    cp -r "$JOBS" jobs
    sed -i '/max_ratio/d; /^  baseline:/,+1d' jobs/first-use.yaml
    AWKWARD=$(python_with awkward==2.13.0 numba==0.68.1) awkward 0 jobs/first-use.yaml --rounds=1
    json '[.cases[].parity] == [range(32) | "passed"]'
}

# bats test_tags=thorough
@test "awkward: a variant that compiles again for new buffers fails, and a new type compiles on both" {
    AWKWARD=$(python_with awkward==2.13.0 numba==0.68.1)
    PACKAGES=$("$AWKWARD" -c 'import site; print(site.getsitepackages()[0])')
    interpreter_with by_address <<'END'
import numba
honest = numba.njit

def njit(function, **options):
    if function.__name__ != "add_up":
        return honest(function, **options)
    built = {}
    def call(lists, sums):
        address = lists.layout.content.data.ctypes.data
        return built.setdefault(address, honest(function))(lists, sums)
    return call

numba.njit = lambda function=None, **options: njit(function, **options) if callable(function) else honest(function, **options)
END
    cp -r "$JOBS" jobs
    sed -i 's/first_call_ns: 1.5, //' jobs/first-use.yaml
    awkward 1 jobs/first-use.yaml "candidate_python=$PWD/by_address/bin/python" operation=numba_loop --rounds=1
    json '[.cases[].metrics.first_call_builds | [.baseline, .value]] == [[1, 1], [0, 1], [0, 1], [1, 1]]'
    json '[.cases[] | .gate == "fail"] == [false, true, true, false]'
}

@test "awkward: the analysis's histograms are checked against a plain loop, in each chunk" {
    interpreter_with stale <<'END'
import awkward as ak
honest, seen = ak.from_numpy, []
def from_numpy(weights):
    seen.append(weights)
    return honest(weights * (1 if len(weights) == len(seen[0]) else 2))
ak.from_numpy = from_numpy
END
    cp -r "$JOBS" jobs
    sed -i '/max_ratio/d; /^  baseline:/,+1d' jobs/analysis.yaml
    awkward 1 jobs/analysis.yaml "candidate_python=$PWD/stale/bin/python" chunks=2 events=500 --rounds=1
    json '[.cases[].parity] == ["passed", "failed"] and (.cases[1].detail | contains("expected"))'
}

# bats test_tags=thorough
@test "awkward: memory that each chunk leaves behind shows in the later chunks, and fails the gate" {
    interpreter_with hoarding <<'END'
import awkward as ak, numpy as np
honest, kept = ak.combinations, {}
def combinations(array, n):
    if len(array) not in kept:
        kept[len(array)] = np.ones(5 << 17)
    return honest(array, n)
ak.combinations = combinations
END
    cp -r "$JOBS" jobs
    sed -i 's/max_ratio: .*/max_ratio: {held_bytes: 1.2}/' jobs/analysis.yaml
    awkward 1 jobs/analysis.yaml "candidate_python=$PWD/hoarding/bin/python" chunks=3 events=500 --rounds=1
    json '[.cases[].metrics.held_bytes | (.value - .baseline) / 5242880 | round] == [1, 2, 3]'
    json 'all(.cases[]; .parity == "passed") and .cases[2].gate == "fail"'
}

# Awkward's own table, lookup and error draining run here, over a scripted CuPy. No CUDA code does.
# bats test_tags=thorough
@test "awkward: the CUDA lookup keeps RawKernels and cuda.compute apart, from 2.9.0 to 2.15.1" {
    for release in 2.9.0:129:3 2.9.1:114:16 2.13.0:25:109 2.15.1:22:110; do
        IFS=: read -r version raw compute <<<"$release"
        python=$(python_with "awkward==$version")
        PYTHONPATH=$JOBS run -0 --separate-stderr "$python" -B "$BATS_TEST_DIRNAME/awkward_cuda_lookup.py"
        json ". == {raw: $raw, compute: $compute}"
    done
}
