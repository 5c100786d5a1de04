#!/usr/bin/env bats
# Reports that the daemon writes in many parts.

load helpers

# Usage: import_cases STEP
# Imports 1,500 cases, in an order that STEP decides. Case N takes N ns, and case 7 STEP times as long.
import_cases() {
    jq -n --argjson step "$1" '{context: {}, benchmarks: [range(1500) | . * $step % 1500 + 1
        | {name: "f/\(.)", real_time: (if . == 7 then 7 * $step else . end), time_unit: "ns"}]}' >"$1.json"
    matrixctl import "$1.json" >/dev/null 2>&1
}

# bats test_tags=sanitize
@test "streaming: a long report and a long comparison are whole, and a client may leave half way" {
    start_daemon
    import_cases 1
    import_cases 7
    run -0 matrixctl report 1 --samples --format json
    json '[.cases[].metrics.time_ns.value] == [range(1; 1501)] and .summary.cases == 1500'
    run -1 matrixctl compare 1 2 --unsure pass --format json
    json '[.cases[] | select(.ratio != 1) | [.case, .gate]] == [["f/7", "fail"]] and .summary.cases == 1500'
    python3 - <<'END'
import json, os, socket
def ask(*requests):
    client = socket.socket(socket.AF_UNIX)
    client.connect(os.environ["MATRIX_SOCKET"])
    client.sendall(b"".join(json.dumps(request).encode() + b"\n" for request in requests))
    return client.makefile("rb")
compare = {"op": "compare", "baseline": 1, "job": 2}
with ask(compare) as leaving:
    leaving.read(10)
replies = ask(compare, {"op": "hello"})
line = replies.readline()
assert len(line) > 256 * 1024 and json.loads(line)["ok"]
assert json.loads(replies.readline())["protocol"]
END
}

# bats test_tags=sanitize
@test "streaming: a report that fails half way is an error" {
    start_daemon
    import_cases 1
    sqlite3 "$STATE/matrix.db" 'DROP TABLE rounds'
    run -3 matrixctl report 1 --samples --format json
    contains "$output" "no such table: rounds"
}
