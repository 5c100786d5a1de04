# shellcheck shell=bash
# What the tests that stand in for a CI runner share.

setup_file() {
    TOOLS=$(python_with check-jsonschema)
    export TOOLS
}

# These tests may themselves be a CI job, whose forge they must not reach.
forget_forges() {
    unset "${!GITHUB_@}" "${!GITLAB_@}" "${!CI_@}"
    export no_proxy=127.0.0.1
}

# Usage: check_out REF
# As runners do: one commit, detached, with no branches.
check_out() {
    rm -rf checkout
    git init --quiet checkout
    git -C checkout remote add origin "file://$PWD/upstream"
    git -C checkout fetch --quiet --depth=1 origin "$1"
    git -C checkout checkout --quiet --detach FETCH_HEAD
}
