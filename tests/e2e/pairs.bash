# shellcheck shell=bash
# shellcheck disable=SC2154 # submit sets $output
# Jobs whose cases are pairs of results. Load this after helpers.

# Usage: compare_pairs [SPEC_LINE...] <SOURCE
# The source defines PAIRS: for each case, the baseline's result and the candidate's. At least one must fail.
compare_pairs() {
    { cat && cat <<'END'; } | python_job "$@"

def cases():
    for name, pair in PAIRS.items():
        yield name, {}, lambda case, pair=pair: case.measure(lambda: pair[CANDIDATE], timed=False)
END
    submit 1
}

# Usage: parity_is PARITY CASE...
parity_is() {
    local name
    for name in "${@:2}"; do
        json "row(\"$name\").parity == \"$1\""
    done
}

# Usage: fails_with CASE START_OF_DETAIL
fails_with() {
    parity_is failed "$1"
    contains "^$(jq -r --arg name "$1" '.cases[] | select(.case == $name).detail' <<<"$output")" "^$2"
}

# Usage: sort_pairs [SPEC_LINE...] <SOURCE
# The source defines PASSED, FAILED and UNCHECKED, each like PAIRS, and each case must have that parity.
sort_pairs() {
    compare_pairs "$@" < <(cat && cat <<'END'
GROUPS = {"passed": PASSED, "failed": FAILED, "unchecked": UNCHECKED}
PAIRS = {f"{parity}.{name}": pair for parity, pairs in GROUPS.items() for name, pair in pairs.items()}
END
    )
    local wrong
    wrong=$(jq -r '.cases[] | select((.case | split(".")[0]) != .parity) | "\(.case) is \(.parity): \(.detail)"' <<<"$output")
    [ -z "$wrong" ] || { echo "$wrong" >&2 && return 1; }
}
