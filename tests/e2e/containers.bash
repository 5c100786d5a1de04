# shellcheck shell=bash
# For the tests that run the real Apptainer.

load ../e2e/fakes

# Puts apptainer on the PATH, without the other programs of its environment.
need_apptainer() {
    local programs
    command -v micromamba >/dev/null || skip "apptainer comes from conda-forge, which needs micromamba"
    [ "$(uname -m)" = x86_64 ] || skip "the images for apptainer are for x86-64"
    unshare --user --map-root-user --mount true || skip "apptainer needs user namespaces"
    programs=$(conda_with_apptainer)
    PATH=$PATH:$programs
}

# Sets IMAGE to Debian 11.
need_debian_image() {
    need_apptainer
    [ "$(id -u)" = 0 ] || skip "the image for apptainer is made by debootstrap, which needs root"
    "$ROOT/deploy/setup" image
    # shellcheck disable=SC2034 # for the tests
    IMAGE=$(debian_image)
}

# Usage: nothing_runs_in FOLDER
# No process has the folder in its arguments, as keepers and their launchers do, or is in it.
nothing_runs_in() {
    ! pgrep -f -- "keep $1" && ! find /proc/[0-9]*/cwd -maxdepth 0 -lname "$1/cache/*" 2>/dev/null | grep .
}
