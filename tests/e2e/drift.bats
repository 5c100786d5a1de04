#!/usr/bin/env bats
# How many calls the check of a changing result makes.

load helpers

@test "drift: a tolerance of 0 for one type is no tolerance, so a late mismatch is found" {
    python_job "${QUICK[@]}" "parity: {rtol: {float32: 0}}" <<'END'
import itertools
def bench_late(case):
    calls = itertools.count()
    case.measure(lambda: min(next(calls), 4 if CANDIDATE else 9))
END
    submit 1
    json '.cases[0] | .parity == "failed" and (.detail | contains("on each variant"))'
}
