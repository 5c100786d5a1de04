#!/usr/bin/env bats
# What a build is given, and what makes it stale.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

# Usage: cached true|false
cached() {
    submit 0
    json ".variants[0].environment.build.cached == $1"
}

@test "a build is stale once a file, a folder or a link that it read outside has changed" {
    mkdir first v1 v2 parts
    echo '#define N 1' >v1/dep.h
    echo '#define N 2' >v2/dep.h
    ln -s v1 current
    echo '#include <dep.h>' >p.c
    printf '%s\n' "name: stale" "files: [p.c]" 'check: "true"' \
        "build: cc -E -I$PWD/first -I$PWD/current p.c; ls $PWD/parts; date +%N >$PWD/build.log" >job.yaml
    cached false
    touch v1/dep.h unrelated
    rm build.log
    cached true
    local change
    for change in "echo >>v1/dep.h" "ln -sfn v2 current" "touch first/dep.h" "touch parts/new"; do
        echo "after: $change"
        eval "$change"
        cached false
    done
    contains "$(matrixctl logs stale)" "the cached build of default is not used: $PWD/"
    cached true
}

@test "variants are built on the same file, even if it changes between their builds" {
    echo first >input
    printf '%s\n' "name: alike" "variants: {a: {}, b: {}}" "${QUICK[@]}" "workload: {command: cat made}" \
        "build: touch $PWD/\$MATRIX_VARIANT; until [ -e $PWD/a -a ! -e $PWD/b -o -e $PWD/go ]; do sleep 0.02; done; cp $PWD/input made" >job.yaml
    start_daemon
    matrixctl submit job.yaml
    eventually test -e b
    echo second >input
    touch go
    run -0 --separate-stderr matrixctl wait 1 --format json
    json '.cases[0].parity == "passed"'
}

@test "a build with targets is stale once a run has changed it" {
    echo '{"context": {}, "benchmarks": [{"name": "t", "real_time": 1, "time_unit": "us"}]}' >result
    printf '%s\n' "name: targets" "${QUICK[@]}" "workload:" "  harness:" "    list: echo one" "    build: cp $PWD/result ." \
        "    run: cp result \$MATRIX_OUTPUT; [ ! -e $PWD/harm ] || echo >result" >job.yaml
    cached false
    touch harm
    cached true
    cached false
}

@test "ccache hits across commits, and a hit still notices a header outside" {
    command -v ccache || skip "needs ccache"
    echo 'int dep;' >dep.h
    commit project include/own.h "#include \"$PWD/dep.h\""
    commit project p.c '#include <own.h>'
    printf '%s\n' "name: ccache" "source: project" 'check: "true"' \
        'build: ls; cd "$MATRIX_BUILD" && ccache cc -g -I"$MATRIX_SOURCE/include" -c "$MATRIX_SOURCE/p.c"' >job.yaml
    export CCACHE_DIR=$PWD/ccache
    cached false
    commit project other 1
    cached false
    [ "$(ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { hits += $2 } END { print hits }')" = 1 ]
    cached true
    echo 'int more;' >>dep.h
    cached false
}

@test "a build that runs a static program or asks a server is not reused, since what it read is not known" {
    printf '%s\n' '#include <stdio.h>' "int main(void) { return !fopen(\"$PWD/input\", \"r\"); }" >tool.c
    cc -static tool.c -o tool || skip "needs a static libc"
    touch input
    printf '%s\n' "name: static" 'check: "true"' "build: $PWD/tool" >job.yaml
    cached false
    cached false
    contains "$(matrixctl logs 2)" "what $PWD/tool read could not be seen"
    # A stand-in, for the client of a server that would do the reading.
    printf '#!/bin/sh\n' >sccache
    chmod +x sccache
    printf '%s\n' "name: served" 'check: "true"' "build: $PWD/sccache" >job.yaml
    cached false
    cached false
}

@test "git says in a checkout what it says in the user's" {
    commit project value 1
    git -C project tag --annotate --message release v1.0
    git -C project checkout --quiet -b side
    commit project other 1
    git -C project checkout --quiet main
    commit project value 2
    git -C project tag light
    git -C project merge --quiet --no-edit side
    echo 'git describe --dirty; git describe --tags; git rev-list --count HEAD; git log -1 --format=%H -- value
        git status --porcelain; git diff HEAD --stat' >ask
    printf '%s\n' "name: git" "variants: {only: {path: project}}" "check: sh -e $PWD/ask >$PWD/answer" >job.yaml
    local change
    for change in true "echo new >untracked" "git add untracked; echo 3 >value"; do
        (cd project && eval "$change")
        submit 0
        same "$(cat answer)" "$(cd project && sh -e ../ask)"
    done
    contains "$(cat answer)" "v1.0-3-g"
}

# bats test_tags=sanitize
@test "files in Git LFS arrive with their content, from a tree or a URL, and a pointer is never read as data" {
    command -v git-lfs || skip "needs git-lfs"
    export GIT_CONFIG_GLOBAL=$PWD/gitconfig
    git lfs install --skip-repo
    commit project data/.gitattributes '*.dat filter=lfs -text'
    commit project "data/an input.dat" old
    local old
    old=$(git -C project lfs ls-files --long | cut -c1-64)
    commit project "data/an input.dat" new
    echo edited >"project/data/an input.dat"
    printf '%s\n' "name: lfs" "${QUICK[@]}" "workload: {command: cat data/*.dat}" "check: git describe --always --dirty >>$PWD/states" \
        "variants: {old: {source: 'file://$PWD/project', ref: HEAD~}, new: {path: project}}" >job.yaml
    submit 1
    json '.cases[0].detail | test("old .old.*new .edited")'
    lacks "$(head -1 states)" dirty
    find project/.git "$XDG_CACHE_HOME" -name "$old" -delete
    submit 3
    json '.error.message | test("\"old\" is refused: it reads data/an input.dat, which is a Git LFS pointer")'
}

# bats test_tags=sanitize
@test "ab's jobs get the caller's variables, CPUs and limits, with a daemon and without" {
    commit project run 'tool a'
    echo 'tool b' >project/run
    mkdir tools && printf '#!/bin/sh\necho "$1,$ALGORITHM,$OMP_NUM_THREADS,$ONLY_DAEMON,$SOME_TOKEN,$(nproc),$(ulimit -s)."\n' >tools/tool && chmod +x tools/tool
    local start cpu
    cpu=$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    for start in true start_daemon; do
        ONLY_DAEMON=1 OMP_NUM_THREADS=9 $start
        run -1 --separate-stderr env -C project -u OMP_NUM_THREADS PATH="$PWD/tools:$PATH" ALGORITHM=fast SOME_TOKEN=abcdefgh12345678 \
            taskset -c "$cpu" prlimit --stack=4194304: matrixctl ab --rounds 1 --format json -- sh run
        json '.cases[0].detail | contains("b,fast,,,,1,4096.")'
    done
}

@test "a native library in a read-only folder finds its neighbours" {
    mkdir fixed
    cc -shared -fPIC -x c - -o fixed/libnear.so <<<'int near(void) { return 1; }'
    cc -shared -fPIC -I"$ROOT/schema" -x c - -o fixed/bench.so -Lfixed -lnear -Wl,-rpath,'$ORIGIN' <<'END'
#include <matrix/workload.h>
int near(void);
MX_BENCH(call) { while (mx_next(mx)) near(); }
END
    printf '%s\n' "name: fixed" "workload: {native: $PWD/fixed/bench.so}" "${QUICK[@]}" >job.yaml
    local guest=()
    # Root may write anywhere, unless it gives that up.
    [ "$(id -u)" != 0 ] || guest=(setpriv --bounding-set -dac_override)
    chmod a-w fixed
    "${guest[@]}" matrixd --state-dir "$STATE" -- matrixctl submit job.yaml --wait --format json >report.json || true
    chmod u+w fixed
    json_in report.json '.gate == "pass" and .cases[0].rounds == 1'
}

@test "an archive of a checkout's files does not depend on when they were checked out" {
    commit project data/text same
    commit project program one
    run -3 env -C project matrixctl ab --rounds 1 -- cat data/text
    sleep 1
    echo two >project/program
    run -3 --separate-stderr env -C project matrixctl ab --rounds 1 --format json -- sh -c 'test -e program && gzip -c data/text && tar -cf data.tar data'
    json '.cases[0].parity == "passed"'
}
