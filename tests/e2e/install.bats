#!/usr/bin/env bats
# Installing: meson install and the .deb, from a clone that is deleted before anything is run.
# shellcheck disable=SC2016 # the inner shells expand these
# shellcheck disable=SC2034 # the helpers read DAEMON

load helpers

# One build serves both: the package first, then the same objects under another prefix.
setup_file() {
    [ -z "${SANITIZED:-}" ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    "$ROOT/deploy/setup" install-test
    # With the MESON_OPTIONS of .ci/run, ccache has the objects already. Left to choose, meson would start sccache's
    # server where there is one, and bats would wait for it.
    export PREFIX="$PWD/my prefix" DEB='' CC=${CC:-ccache cc} CCACHE_DEPEND=1
    git init --quiet upstream
    git -C "$ROOT" ls-files -z --cached --others --exclude-standard |
        tar -C "$ROOT" --null --files-from - --ignore-failed-read -c | tar -C upstream -x --no-same-owner
    git -C upstream add --all
    GIT_CONFIG_GLOBAL=/dev/null git -C upstream -c user.name=test -c user.email=test@example.invalid commit --quiet -m All
    git clone --quiet "file://$PWD/upstream" clone
    if command -v dpkg-deb; then
        MESON_OPTIONS=${MESON_OPTIONS:--Doptimization=0 -Ddebug=false} clone/deploy/package
        DEB=$PWD/matrixd.deb
        mv clone/build-package/matrixd_*.deb "$DEB"
    else
        meson setup clone/build-package clone -Dtests=disabled -Doptimization=0
    fi
    meson configure clone/build-package --prefix "$PREFIX" --sysconfdir etc
    meson install -C clone/build-package
    cp "$PREFIX/etc/matrixd/config.yaml" first-config.yaml
    echo "max_builds: 3" >>"$PREFIX/etc/matrixd/config.yaml"
    meson install -C clone/build-package
    rm -rf clone upstream
    unset CC CCACHE_DEPEND
}

setup() {
    BUILD_DIR=${PREFIX:-}/bin sandbox
    [ -z "${SANITIZED:-}" ] || skip "installs a build of its own, which is not sanitized"
}

# Prints matrixctl's commands and subcommands, one a line.
commands() {
    matrixctl --help | awk '/^  [a-z]/ { print $1 }'
    matrixctl schedule no-such-subcommand 2>&1 | sed 's/.*choose from //' | tr -d , | xargs printf 'schedule %s\n'
}

# Usage: options_of PROGRAM [WORD...]
options_of() {
    "$@" --help | grep -oE '^  (-., )?--[a-z-]+' | grep -oE -e '--.*' | sort
}

# Usage: manual PAGE
manual() {
    LC_ALL=C MANWIDTH=1000 MANPATH=$PREFIX/share/man man --warnings=w "$1" 2>warnings
    prints_nothing cat warnings
}

# Usage: bash_offers WORD... CURRENT
bash_offers() {
    bash -c '. "$PREFIX/share/bash-completion/completions/$1"
        compopt() { echo "$2"; }
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "$(complete -p "$1" | cut -d " " -f 3)"
        printf "%s\n" "${COMPREPLY[@]}"' _ "$@" | sed '/^$/d' | sort
}

# Usage: zsh_completes LINE
# Types the line and a tab into an interactive zsh, and prints what the line has become.
zsh_completes() {
    cat >.zshrc <<'END'
fpath=("$PREFIX/share/zsh/site-functions" $fpath)
autoload compinit && compinit -u
save() { print -r -- "$BUFFER" >line; exit }
zle -N save && bindkey '^T' save
zle-line-init() { print ready }
zle -N zle-line-init
END
    rm -f line
    ZDOTDIR=$PWD TERM=dumb timeout 60 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -di; zpty -r shell seen "*ready*"
        zpty -wn shell "$1"; zpty -r shell >/dev/null' _ "$1"$'\t\024'
    sed 's/ *$//' line
}

# Usage: fish_offers LINE
fish_offers() {
    HOME=$PWD fish --no-config -c 'set -p fish_complete_path $PREFIX/share/fish/vendor_completions.d; complete -C $argv[1]' "$1" | cut -f 1
}

@test "installed from a clone of a URL, it runs the demo with the source gone, and writes nothing to the prefix" {
    [ "$(command -v matrixd)" = "$PREFIX/bin/matrixd" ]
    touch before
    run -1 --separate-stderr matrixd -- "$PREFIX/share/matrixd/jobs/demo/run" --rounds 1 --format json
    json '[.cases[].parity] == ["passed", "passed", "failed"] and .cases[0].ratio > 0'
    prints_nothing find "$PREFIX" -newer before
}

@test "the installed programs find their libraries and the Python worker, and the installed jobs are whole" {
    [[ $PREFIX == *" "* ]]
    start_daemon
    python_job "${QUICK[0]/1/1, trace: true}" "${QUICK[1]}" <<<'def bench_one(case): case.measure(lambda: 1)'
    submit 0
    json '.cases[0].parity == "passed"'
    native_job "${QUICK[0]/1/1, trace: true}" "${QUICK[1]}" <<'END'
#include <stdlib.h>
MX_BENCH(allocate)
{
    while (mx_next(mx)) {
        void *volatile block = malloc(100);
        free(block);
    }
}
END
    submit 0
    json '.cases[0].metrics.heap_allocs.value == 1'
    diff -r -x __pycache__ -x '.*_cache' "$ROOT/jobs" "$PREFIX/share/matrixd/jobs"
    local spec
    for spec in "$PREFIX"/share/matrixd/jobs/*/*.yaml; do
        matrixctl validate "$spec" >/dev/null
    done
}

@test "pkg-config gives the flags that build a workload outside a job" {
    local flags
    export PKG_CONFIG_PATH=$PREFIX/share/pkgconfig
    [ "matrixd $(pkg-config --modversion matrix-workload)" = "$(matrixd --version)" ]
    # shellcheck disable=SC2162 # it escapes the space in the prefix
    read -a flags < <(pkg-config --cflags matrix-workload)
    cp -r "$PREFIX/share/matrixd/jobs/demo" .
    cc "${flags[@]}" -Idemo -shared -fPIC demo/bench.c demo/before/compose.c -o compose.so
    printf '%s\n' "name: prebuilt" "workload: {native: $PWD/compose.so}" "axes: {input: [dense], rows: [100]}" "${QUICK[0]}" >job.yaml
    submit 0
    json '.cases[0].metrics.completed_ns.value > 0'
}

@test "the example config loads as it is and with every setting on, and lacks none; an edited config is kept" {
    local example=$PREFIX/share/matrixd/config.yaml setting key keys
    matrixd --config "$example" -- matrixctl status
    # These three name things that this host may not have. The package's test uses the group.
    sed -E "/^#group:/d; /^#cpus:/s/[0-9]+-[0-9]+/$(taskset -cp $$ | sed 's/.* //; s/[-,].*//')/g
        s|/scratch|$PWD|; s/^#([a-z]|  )/\1/" "$example" >all.yaml
    grep '^executors:' all.yaml
    matrixd --config all.yaml -- matrixctl status
    manual matrixd-config >page
    for setting in 'zzzzzzzzzzzz: 1' 'executors: {a: {slurm: {zzzzzzzzzzzz: 1}}}'; do
        echo "$setting" >unknown.yaml
        run -2 matrixd --config unknown.yaml -- true
        keys=${output##*choose from }
        for key in ${keys//,/}; do
            grep -E "^# *$key:" "$example"
            grep -E "^ +$key:" page
        done
    done
    [ "$(grep '^[a-z]' "$BATS_FILE_TMPDIR/first-config.yaml")" = "group: matrixd" ]
    grep -x "max_builds: 3" "$PREFIX/etc/matrixd/config.yaml"
}

@test "systemd accepts both units, and neither hides the GPU or checkouts, or filters system calls" {
    local system=$PREFIX/lib/systemd/system/matrixd.service user=$PREFIX/share/systemd/user/matrixd.service
    export MANPATH=$PREFIX/share/man
    run -0 systemd-analyze verify "$system"
    [[ $output != *matrixd* ]]
    run -0 systemd-analyze --user verify "$user"
    [[ $output != *matrixd* ]]
    run -1 grep -E '^(Private|Device|SystemCall|Restrict|Memory|Lock|Proc|Dynamic|Protect(Home|Clock|Proc|Kernel|Hostname|System=strict))' "$system" "$user"
}

@test "the user's unit starts a daemon that says it is ready, and that matrixctl then finds" {
    local unit=$PREFIX/share/systemd/user/matrixd.service listener
    grep -x Type=notify "$unit"
    unset MATRIX_SOCKET
    timeout 60 socat -u "UNIX-RECVFROM:$SOCKET_DIR/notify" CREATE:said 3>&- &
    listener=$!
    eventually test -S "$SOCKET_DIR/notify"
    NOTIFY_SOCKET=$SOCKET_DIR/notify sh -c "exec $(sed -n "s|%t|$XDG_RUNTIME_DIR|; s/^ExecStart=//p" "$unit")" \
        2>"$BATS_TEST_TMPDIR/daemon.log" 3>&- &
    DAEMON=$!
    wait $listener
    grep -x READY=1 said
    test -S "$XDG_RUNTIME_DIR/matrixd.sock"
    matrixctl status
}

@test "the manuals have every command and option, and format without warnings" {
    local command program option section
    manual matrixctl >page
    commands >names
    grep -x "schedule next" names
    while read -r command; do
        # Its own section, and the options that all commands share.
        section=$(sed -n "/^OPTIONS/,/^COMMANDS/p; /^   $command\$/,/^   [a-z]\|^[A-Z]/p" page)
        contains "$section" "matrixctl $command "
        # shellcheck disable=SC2086 # a subcommand is two words
        for option in $(options_of matrixctl $command); do
            grep -qE "^ +(-., )?$option\b" <<<"$section" || { echo "missing: $command $option" && false; }
        done
    done <names
    for program in matrixd matrix-ci; do
        manual $program >page
        same "$(sed -n '/^OPTIONS/,/^ENV/p' page | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -e '--.*' | sort)" "$(options_of $program)"
    done
}

# bats test_tags=thorough
@test "bash completes every command and option, and formats, jobs and files" {
    local command
    same "$(bash_offers matrixctl '')" "$(commands | grep -v ' ' | sort)"
    same "$(bash_offers matrixctl schedule '')" "$(commands | sed -n 's/^schedule //p' | sort)"
    while read -r command; do
        # shellcheck disable=SC2086 # a subcommand is two words
        same "$(bash_offers matrixctl $command -)" "$(options_of matrixctl $command)"
    done < <(commands)
    same "$(bash_offers matrixd --)" "$(options_of matrixd)"
    [ "$(bash_offers matrixctl --format json --socket = status sub)" = submit ]
    [ "$(bash_offers matrixctl report --format = js | xargs)" = "json jsonl" ]
    [ "$(bash_offers matrixctl schedule add '')" = default ]
    [ "$(bash_offers matrixctl submit --artifacts '')" = dirnames ]
    prints_nothing bash_offers matrixctl submit --rounds ''
    prints_nothing bash_offers matrixctl cancel ''
    printf 'name: one\ncheck: "true"\n' >job.yaml
    submit 0
    [ "$(bash_offers matrixctl cancel '')" = 1 ]
    local socket=$MATRIX_SOCKET
    [ "$(MATRIX_SOCKET=$PWD/nothing bash_offers matrixctl --socket "$socket" results --job '')" = 1 ]
}

@test "zsh and fish complete too" {
    touch "my spec.yaml"
    [ "$(zsh_completes 'matrixctl sub')" = "matrixctl submit" ]
    [ "$(zsh_completes 'matrixctl schedule next --cou')" = "matrixctl schedule next --count" ]
    [ "$(zsh_completes 'matrixctl report --format=mark')" = "matrixctl report --format=markdown" ]
    [ "$(zsh_completes 'matrixctl submit my')" = 'matrixctl submit my\ spec.yaml' ]
    [ "$(zsh_completes 'matrixd --sta')" = "matrixd --state-dir" ]
    [ "$(fish_offers 'matrixctl sub')" = submit ]
    [ "$(fish_offers 'matrixctl schedule next --cou')" = --count ]
    [ "$(fish_offers 'matrixctl report --format=mark')" = --format=markdown ]
    [ "$(fish_offers 'matrixctl submit my')" = "my spec.yaml" ]
    [ "$(fish_offers 'matrixd --sta')" = --state-dir ]
}

@test "the package installs, serves its group, runs the demo, keeps an edited config and leaves results when purged" {
    [ -n "$DEB" ] || skip "needs dpkg"
    [ "$(id -u)" = 0 ] || skip "needs root, to install in a private copy of the system"
    "$ROOT/tests/e2e/install-jail" true || skip "needs mount namespaces and overlayfs"
    run -0 "$ROOT/tests/e2e/install-jail" bash -eux "$ROOT/tests/e2e/install-package.bash" "$DEB"
    [ "${lines[-1]}" = "+ : finished" ]
}
