# shellcheck shell=bash

# Usage: descendants PID [SPARED]
# Prints their ids, without SPARED and those below it.
descendants() {
    local child
    for child in $(pgrep -P "$1"); do
        [ "$child" = "${2:-}" ] || { echo "$child" && descendants "$child" "${2:-}"; }
    done
}
