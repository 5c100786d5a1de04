#!/usr/bin/env bats
# Mismatches that a worker finds by itself, where the baseline has one too.

load helpers

@test "an object that only == can compare is a known wrong answer if it is the baseline's" {
    python_job "${QUICK[@]}" <<'END'
class Right:
    def __eq__(self, other): return type(self) is type(other)
    def __repr__(self): return type(self).__name__
class Wrong(Right): pass
class Worse(Right): pass

def bench_same(case): case.measure(Wrong, expected=Right(), timed=False)
def bench_other(case): case.measure(Worse if CANDIDATE else Wrong, expected=Right(), timed=False)
END
    submit 1
    json 'row("same") | .gate == "pass" and .detail == "result: expected Right, candidate Wrong"'
    json 'row("other") | .gate == "fail" and .detail == "result: expected Right, candidate Worse"'
}
