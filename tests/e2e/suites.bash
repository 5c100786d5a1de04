# shellcheck shell=bash

# Usage: put FOLDER PATH=CONTENT...
put() {
    local pair
    for pair in "${@:2}"; do
        mkdir -p "$(dirname "$1/${pair%%=*}")"
        printf '%b\n' "${pair#*=}" >"$1/${pair%%=*}"
    done
}
