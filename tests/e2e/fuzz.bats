#!/usr/bin/env bats
# A short, seeded run of each fuzzer. FUZZ_SCALE multiplies the counts, and FUZZ_SEED changes the inputs.
# bats file_tags=sanitize

load helpers

# Usage: fuzz TARGET ITERATIONS [SAMPLE...]
fuzz() {
    "$BUILD_DIR/tests/fuzz" "$1" $(($2 * ${FUZZ_SCALE:-1})) "${FUZZ_SEED:-1}" "${@:3}" || { cat fuzz-input && false; }
}

@test "fuzz: specs" {
    fuzz spec 5000 "$ROOT"/jobs/*/*.yaml
}

@test "fuzz: cron expressions, and the addresses of remotes" {
    fuzz cron 3000
    fuzz remote 1000
}

@test "fuzz: journals" {
    fuzz journal 200
}

@test "fuzz: result files" {
    local samples=()
    [ -z "${MATRIX_TEST_DATA:-}" ] || mapfile -t samples < <(find "$MATRIX_TEST_DATA/results" -name '*.json' -size -30k | sort)
    fuzz formats 4000 "${samples[@]}"
    fuzz nvbench-list 1000
    fuzz formats 1500 "$ROOT"/tests/results/*-*.*.* "$ROOT"/tests/results/asv-*/box/*
}

@test "fuzz: archives" {
    fuzz archive 12 "$ROOT"/tests/e2e/archives/*.jsonl
}

@test "fuzz: replies" {
    fuzz reply 5000
}

@test "fuzz: requests" {
    start_daemon
    matrixctl pause
    echo '{name: n, check: c}' | matrixctl submit -
    fuzz protocol 3000
    [ "$(sqlite3 "$STATE/matrix.db" 'PRAGMA integrity_check')" = ok ]
}
