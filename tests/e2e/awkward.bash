# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests use these variables
# What the tests of jobs/awkward share.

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
