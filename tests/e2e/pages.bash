# shellcheck shell=bash
# Opening pages in a real browser, and making history for them to show.

load history
load harness

# What a page must show as it is, wherever a name or a message goes.
# shellcheck disable=SC2016,SC2034 # it is not meant to expand, and the tests use it
MARKUP='</script></pre></title><img src=x onerror=alert(1)>"'\''&amp;<!--{{data}}'

teardown() {
    [ -z "${SERVER:-}" ] || kill "$SERVER"
    stop_daemon
    rm -rf "$SOCKET_DIR"
}

needs_browser() {
    [ -z "${SANITIZED:-}" ] || skip "browser tests are not repeated under the sanitizers"
    command -v chromium >/dev/null || command -v chromium-browser >/dev/null || skip "needs Chromium"
}

# Usage: page STATUS FILE ARGUMENT...
# Saves what matrixctl prints as HTML, and requires that exit status.
page() {
    local status=0
    [ -n "${DAEMON:-}" ] || start_daemon
    matrixctl --format html "${@:3}" >"$2" 2>page.log || status=$?
    [ "$status" = "$1" ] || { echo "exit status $status: $(cat page.log)" >&2 && return 1; }
}

# Usage: page_data FILE
# Leaves the data that a page holds in $output.
page_data() {
    run -0 sed -n 's|^<script id="data" type="application/json">\(.*\)</script>$|\1|p' "$1"
}

# Usage: browse PAGE [STEP...]
# Leaves what the steps of pages_browser.py found in $output. It fails on any request or error of the page's.
browse() {
    run -0 --separate-stderr python3 "$BATS_TEST_DIRNAME/pages_browser.py" "$@"
}

# Usage: serve DIR
# Starts a static host, whose address is then $SERVED.
serve() {
    python3 -u -m http.server --bind 127.0.0.1 --directory "$1" 0 >server.log 2>&1 3>&- &
    SERVER=$!
    eventually grep -q 'http://.*/' server.log
    # shellcheck disable=SC2034 # the tests use it
    SERVED=$(grep -o 'http://[0-9.:]*/' server.log)
}

# Usage: import_rows EXPRESSION
# Imports the results that a jq expression gives, as a job for each time, name and workload. `night(N)` is a
# revision and a time, and $markup is $MARKUP.
import_rows() {
    [ -n "${DAEMON:-}" ] || start_daemon
    rm -rf rows && mkdir rows
    jq -nc --arg markup "$MARKUP" 'def night($n): {revision: "r\($n)", time: (1767225600 + 86400 * $n | todate)};
        [{name: "lib", variant: "v", device: "one", metric: "time_ns"} + night(0) + ('"$1"')]
        | group_by(.time, .name, .workload)[]' | split --lines 1 --additional-suffix .json - rows/
    matrixctl import rows >/dev/null 2>import.log || { cat import.log >&2 && return 1; }
}

# A job with a case of each verdict, in six rounds and then twelve.
verdicts_job() {
    # shellcheck disable=SC2016 # the harness expands these
    harness_job 'measure: {rounds: {max: 12}}' "$@" <<'END'
entry steady $((1000 + (round * 7 + N) % 5))
entry halved $((1000 - N * 500 + round % 3))
entry doubled $((1000 + N * 1000 + round % 3))
[ "$N" = 1 ] || entry dropped 5
END
}
