#!/usr/bin/env bats
# A build is kept when files that it did not use are edited, and only then.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

# Each job would ask the compilers for their versions.
export CC=true CXX=true CUDACXX=true

# Usage: job BUILD [CHECK [SPEC_LINE...]]
# Each build adds a line to `builds`. The check's output goes to `seen`.
job() {
    printf '%s\n' "name: reuse" "variants: {only: {path: project}}" "build: |" "  echo >>$PWD/builds" "  $1" \
        "check: |" "  { ${2:-true}; } >$PWD/seen" "${@:3}" >job.yaml
    : >builds
}

# The same, with the project under `files`, which is watched like a checkout and costs no git.
plain_job() {
    job "cd project; $1" "${@:2}"
    sed -i 's/^variants:.*/files: [project]/' job.yaml
}

# Usage: after EDIT reused|rebuilt [PART_OF_LOG]
after() {
    local before expected=0
    echo "after: $1"
    before=$(wc -l <builds)
    (cd project && eval "$1")
    submit 0
    [ "$2" = reused ] || expected=1
    [ $(($(wc -l <builds) - before)) = $expected ]
    # shellcheck disable=SC2154 # `submit` sets it
    [ -z "${3:-}" ] || contains "$(matrixctl logs reuse)" "$3"
}

# bats test_tags=sanitize
@test "an edit that the build did not use reaches the workload, by the paths that the build kept" {
    commit project code 1
    commit project docs/old/page 1
    commit project data 1
    echo 1 >extra
    job 'cp code "$MATRIX_BUILD"; ln -s "$PWD" "$MATRIX_BUILD/tree"' \
        'cd "$MATRIX_BUILD"; cat code tree/data "$MATRIX_FILES/extra"; ls tree/docs "$MATRIX_CACHE" -A; git -C tree status -s; touch "$MATRIX_CACHE/left" tree/left' \
        "files: [extra]"
    after : rebuilt
    json '.notes == null and (.variants[0].environment.build | has("edited_since") | not)'
    after 'echo 2 >data' reused
    json '.notes == ["the build of only was reused: it does not use data, which has been edited since"]'
    json '.variants[0].environment.build | .cached and .edited_since == ["data"]'
    contains "$(xargs <seen)" "1 2 1 "
    contains "$(<seen)" " M data"
    lacks "$(<seen)" left
    after 'rm -r docs/old; echo 1 >docs/old; mkdir docs/new; echo 1 >docs/new/page; echo 3 >../extra' reused
    contains "$(xargs <seen)" "1 2 3 "
    contains "$(xargs <seen)" "new old"
    after : reused
    after 'git add -A; git commit -qm more' reused
    lacks "$(<seen)" " M data"
    after 'echo 2 >code' rebuilt "the cached build of only is not used: it used code"
    after 'git checkout -q HEAD~1 -- code data' reused
    contains "$(xargs <seen)" "1 1 3 "
}

@test "whatever a build can have learned of a file makes it stale" {
    local name
    mkdir project project/{globbed,found,untouched}
    for name in README sized tested patched removed linked moded flat globbed/a found/a untouched/a; do echo 1 >"project/$name"; done
    cc -x c - -o search <<'END'
#include <dirent.h>
#include <glob.h>
int main(void) { glob_t found; struct dirent **names; glob("wild/*", 0, 0, &found); scandir("scanned", &names, 0, 0); }
END
    plain_job "$PWD/search; "'stat -c %s sized; test -r tested; test ! -x moded || echo yes; echo 2 >>patched; rm removed; rm -f gone
  ln linked "$MATRIX_BUILD"; echo globbed/* flat/*; find found; ln -s "$PWD/mended" "$MATRIX_BUILD/link"
  { cat deep/optional; cd sub; test -e "$MATRIX_BUILD/link/a"; } || true'
    after : rebuilt
    after 'echo 2 >README; echo 2 >tested; echo 2 >globbed/a; echo 1 >untouched/b; rm untouched/a' reused
    after 'echo 22 >sized' rebuilt "it used project/sized"
    after 'echo 2 >patched' rebuilt "it used project/patched"
    after 'echo 2 >removed' rebuilt "it used project/removed"
    after 'echo 2 >linked' rebuilt "it used project/linked"
    after 'chmod +x moded' rebuilt "it used project/moded"
    after 'echo 1 >gone' rebuilt "it looked for project/gone"
    after 'mkdir deep; echo 1 >deep/optional' rebuilt "it looked for project/deep"
    after 'mkdir mended; echo 1 >mended/a' rebuilt "it looked for project/mended"
    after 'rm flat; mkdir flat; echo 1 >flat/a' rebuilt "it used project/flat"
    after 'echo 1 >globbed/b' rebuilt "it listed the folder of project/globbed/b"
    after 'rm found/a; echo 1 >found/b' rebuilt "project/found/a"
    after 'mkdir wild; echo 1 >wild/a' rebuilt "it looked for project/wild"
    after 'mv wild scanned' rebuilt
}

@test "a link counts, and so does what it leads to, or would" {
    mkdir project
    ln -s one project/link
    ln -s absent project/broken
    commit project one 1
    job 'cat link; test ! -e broken || echo yes'
    after : rebuilt
    after 'echo 2 >one' rebuilt "it used one"
    after 'echo 1 >absent' rebuilt "it looked for absent"
    after 'ln -sf absent link' rebuilt "it may have used link"
}

@test "make, which only asks for a file's date, and a build that reads the user's tree, are not passed over" {
    commit project Makefile $'made: grammar\n\tcp grammar made'
    commit project grammar 1
    commit project made 1
    job 'make -W Makefile' 'cat made'
    after : rebuilt
    after 'echo 2 >grammar' rebuilt
    [ "$(<seen)" = 2 ]

    job "cat $PWD/project/grammar"
    sed -i 's/{path: project}/{source: project, ref: "${ref}"}/; $a vars: {ref: HEAD}' job.yaml
    after 'git commit -qam more' rebuilt
    submit 3 job.yaml --set ref=HEAD~1
    json '.error.message | contains("uses grammar from the original checkout")'
}

@test "git's answers and the revision count, but not the files that git reads to give them" {
    commit project README 1
    commit project other 1
    git -C project tag v1
    job 'git describe --tags --dirty >"$MATRIX_BUILD/version"' 'cat "$MATRIX_BUILD/version"'
    after : rebuilt
    after 'echo 2 >README' rebuilt "it used git"
    after 'echo 3 >README; echo 2 >other' reused
    [ "$(<seen)" = v1-dirty ]
    after 'git tag -d v1; git tag v2' rebuilt
    [ "$(<seen)" = v2-dirty ]

    job 'git status --porcelain'
    after : rebuilt
    after 'echo 4 >README' reused
    after 'git checkout -q other' rebuilt "it used git"
    job 'git diff'
    after : rebuilt
    after 'echo 5 >README' rebuilt "it used README"

    commit project stamp.sh '[ -n "$MATRIX_REVISION" ]'
    job 'sh stamp.sh'
    after : rebuilt
    after 'git commit -qm more --allow-empty' rebuilt "it may have used MATRIX_REVISION"
}

@test "a build with a process that is not followed is made again" {
    commit project README 1
    commit project code 1
    cc -x c - -o direct <<'END'
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **words) { return syscall(SYS_openat, AT_FDCWD, words[1], O_RDONLY) < 0; }
END
    # git opens that file too.
    job "git status --porcelain; $PWD/direct code"
    after 'echo 2 >README; echo 2 >code' rebuilt
    after 'echo 3 >README' rebuilt "a process that could not be followed opened source/code"

    mkfifo asked answered
    plain_job "pwd >$PWD/asked; cat $PWD/answered"
    { cat "$(<asked)/code" >answered && cat "$(<asked)/code" >answered; } 3>&- &
    after : rebuilt
    after 'echo 3 >code' rebuilt "a process that could not be followed opened files/project/code"
}

@test "a static program is noticed however it is started, and so is a shell without the library" {
    local start
    mkdir project
    echo 1 >project/README
    echo 'int main(void) { return 0; }' | cc -static -x c - -o static || skip "needs a static libc"
    cc -x c - -o start <<'END'
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **words) { return count > 1 ? execl(words[1], words[1], NULL) : unsetenv("LD_PRELOAD") || system("true"); }
END
    printf '#! %s\n' "$PWD/static" >script
    chmod +x script
    for start in "$PWD/script" "$PWD/start $PWD/static" "cp $PWD/static gone; ./gone; rm gone" "$PWD/start" \
        "env -u MATRIX_FOOTPRINT sh -c true"; do
        plain_job "$start"
        after : rebuilt
        after : rebuilt "read could not be seen"
    done
}

@test "the collector is not taken for a part of the build" {
    mkdir -p project/docs
    echo 1 >project/docs/page
    plain_job "env -i $(command -v matrixctl) --socket $MATRIX_SOCKET gc"
    after : rebuilt
    after 'echo 2 >docs/page' reused
}

@test "variants keep their own builds, see the edited module, and have equal archives" {
    commit project code 1
    commit project bench.py 'print(1)'
    printf '%s\n' "name: reuse" "source: project" "variants: {baseline: {}, candidate: {path: project}}" "${QUICK[@]}" \
        "build: echo >>$PWD/builds; cat code" "check: python3 -c 'import bench' >>$PWD/seen" \
        "workload: {command: tar -c --format=pax --pax-option=delete=atime --pax-option=delete=ctime bench.py}" >job.yaml
    submit 0
    echo 'print(2)' >project/bench.py
    submit 1
    git -C project checkout -q bench.py
    submit 0
    [ "$(xargs <seen)" = "1 1 1 2 1 1" ]
    [ "$(wc -l <builds)" = 2 ]
    json '[.variants[].environment.build.edited_since] == [null, ["bench.py"]]'
}

@test "a build is not taken from a job that waits, nor after a crash, and an earlier job gets its checkout back" {
    commit project data 1
    job true "cat data >>$PWD/all" "workload: {command: cat data}" "${QUICK[@]}"
    after : rebuilt
    local name
    name=$(jq -r '.cases[0].case' <<<"$output")
    matrixctl hold -- sh -ec 'for job in 2 3; do
        echo $job >project/data
        matrixctl submit job.yaml --verdicts-only
        until matrixctl status $job | grep -q waiting; do sleep 0.05; done
    done'
    eventually in_state 3 "done"
    [ "$(xargs <all)" = "1 2 3" ]
    contains "$(matrixctl logs 3)" "another job needs it"
    run -0 --separate-stderr matrixctl debug 1 "$name"
    same "$output" 1
    # shellcheck disable=SC2154 # `run` sets it
    contains "$stderr" "does not have the job's builds as they were made"
    [ "$(wc -l <builds)" = 2 ]
    # As when a job is killed while it changes the checkout.
    rm "$STATE"/cache/builds/*/complete
    after 'echo 2 >data' rebuilt
}

@test "a harness keeps the targets that it has built" {
    mkdir project
    echo '{"context": {}, "benchmarks": [{"name": "t", "real_time": 1, "time_unit": "us"}]}' >project/result
    echo one | tee project/README >project/targets
    printf '%s\n' "name: reuse" "files: [project]" "${QUICK[@]}" "workload:" "  harness:" "    list: cat project/targets" \
        "    build: echo >>$PWD/builds; cp project/result \$MATRIX_BUILD" '    run: cp $MATRIX_BUILD/result $MATRIX_OUTPUT' >job.yaml
    : >builds
    after : rebuilt
    after 'echo 2 >README' reused
    after 'echo >>targets' rebuilt "it used project/targets"
    after 'sed -i s/1/2/ result' rebuilt "it used project/result"
}
