#!/usr/bin/env bats
# Pinning refs and trees, and the build cache.
# shellcheck disable=SC2034 # helpers.bash reads STATE
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

# Usage: shows SOURCE_LINE VARIANT FILES EXPECTED
shows() {
    printf '%s\n' "name: shows" "$1" "variants: {only: $2}" "check: echo \"saw \$(cat $3 | xargs)\"" >job.yaml
    submit 0
    contains "$(matrixctl logs shows)" "saw $4"
}

builds() {
    wc -l <count
}

@test "refs and files are pinned at submit, and the checkout may then be deleted" {
    commit project value one
    echo sent >data
    printf 'name: block\ncheck: until [ -e %s/go ]; do sleep 0.02; done\n' "$PWD" >block.yaml
    printf '%s\n' "name: pinned" "source: project" "files: [data]" 'check: grep one value; grep sent "$MATRIX_FILES/data"' >job.yaml
    local pinned
    pinned=$(git -C project rev-parse HEAD)
    start_daemon
    matrixctl submit block.yaml
    matrixctl submit job.yaml
    rm -rf project data job.yaml
    touch go
    run -0 --separate-stderr matrixctl wait 2 --format json
    json ".variants[0] | .revision == \"$pinned\" and .dirty == false"
}

# bats test_tags=sanitize
@test "a path is a snapshot of tracked and unignored files, and leaves the repository alone" {
    commit project .gitignore ignored
    commit project deleted gone
    commit project changed old
    (cd project && echo new >changed && echo fresh >untracked && echo no >ignored && rm deleted)
    local before
    before=$(cd project && find .git -type f | sort | xargs cksum)
    shows "" "{path: project}" '*' "new fresh"
    json '.variants[0].dirty'
    [ "$before" = "$(cd project && find .git -type f | sort | xargs cksum)" ]
    mkdir "plain földer" && echo plain >"plain földer/file"
    shows "" "{path: plain földer}" file plain
    json '.variants[0].revision == null'
    shows "" "{path: project, in_place: true}" ignored no
}

# bats test_tags=sanitize
@test "merge bases, shallow clones, subfolders and refs that look like numbers" {
    commit project sub/value base
    git -C project tag 1.10
    git -C project branch topic
    commit project sub/value main
    git -C project checkout --quiet topic
    commit project sub/value topic
    shows "source: project" "{ref: main...topic}" sub/value base
    shows "source: project/sub" "{ref: 1.10}" value base
    git clone --quiet --depth 1 "file://$PWD/project" shallow
    shows "source: shallow" "{}" sub/value topic
    shows "" "{path: shallow}" sub/value topic
    printf 'name: x\nsource: shallow\nvariants: {a: {ref: HEAD~1}}\ncheck: "true"\n' >job.yaml
    run -2 matrixctl submit job.yaml
    contains "$output" 'job.yaml:3: variants.a.ref: unknown ref "HEAD~1"'
    contains "$output" shallow
}

# bats test_tags=sanitize
@test "URLs are fetched each time, with pull requests and submodules" {
    commit library value inner
    commit project value one
    git -C project -c protocol.file.allow=always submodule --quiet add ../library vendor/library
    git -C project commit --quiet --message "Add the library"
    local source="source: file://$PWD/project"
    shows "$source" "{ref: main}" "value vendor/library/value" "one inner"
    commit project value two
    git -C project update-ref refs/pull/7/head HEAD~1
    shows "$source" "{}" value two
    shows "$source" "{ref: refs/pull/7/head}" value one
    shows "source: project" "{ref: HEAD}" vendor/library/value inner
    echo edited >project/vendor/library/value
    shows "" "{path: project}" vendor/library/value edited
    json '.variants[0].dirty'
}

@test "a build is cached until any of its inputs changes" {
    commit project value 1
    echo 1 >extra
    mkdir tools && printf '#!/bin/sh\necho "cc 1"\n' >tools/cc && chmod +x tools/cc
    printf '%s\n' "name: cached" "vars: {named: 1, other: 1, setting: 1}" "files: [extra]" "variants: {only: {path: project}}" \
        'env: {SETTING: "${setting}"}' "build: echo \"\$named\" >>$PWD/count; cat value \$MATRIX_FILES/extra; git rev-parse HEAD" 'check: "true"' >job.yaml
    PATH=$PWD/tools:$PATH start_daemon
    submit 0
    [ "$(builds)" = 1 ]
    json '.variants[0].environment | .compiler == "cc 1" and .build.cached == false'
    submit 0 job.yaml --set other=2 --name renamed
    json '.variants[0].environment | .compiler == "cc 1" and .build.cached'
    [ "$(builds)" = 1 ]
    local expected=1 change
    for change in "echo 2 >project/value" "git -C project commit -qam more" "echo 2 >extra" "chmod +x extra" \
        "sed -i s/1/2/ tools/cc" "sed -i 's/named: 1/named: 2/' job.yaml" "sed -i 's/setting: 1/setting: 2/' job.yaml" \
        "sed -i 's/build: echo/build: command echo/' job.yaml"; do
        echo "after: $change"
        eval "$change"
        submit 0
        [ "$(builds)" = $((++expected)) ]
    done
}

@test "variants are built apart, at paths of equal length, even from one commit" {
    commit project value 1
    printf '%s\n' "name: apart" "source: project" "variants: {a: {}, much-longer: {}}" \
        "build: test ! -e mark; touch mark; pwd >>$PWD/count" 'check: "true"' >job.yaml
    STATE="$PWD/state with spaces"
    submit 0
    [ "$(sort -u count | wc -l)" = 2 ]
    [ "$(awk '{ print length }' count | sort -u | wc -l)" = 1 ]
    native_job "${QUICK[@]}" <<<'MX_BENCH(empty) { while (mx_next(mx)); }'
    submit 0
}

# bats test_tags=sanitize
@test "a failed build names the step, shows the end of its log, and is not cached" {
    printf '%s\n' "name: broken" "variants: {old: {}, new: {}}" 'check: "true"' \
        "build: test ! -e litter; touch litter; seq 1000; test \$MATRIX_VARIANT = old -o -e $PWD/mended || { echo 'no rule for it' >&2; exit 7; }" >job.yaml
    start_daemon
    run -3 matrixctl submit job.yaml --wait
    contains "$output" 'the build of variant "new" failed: the command exited with status 7'
    contains "$output" "no rule for it"
    contains "$output" " 1000"
    lacks "$output" " 900"
    touch mended
    submit 0
}

@test "a build sees variables that it uses in arithmetic, and is redone when a compiler that it names changes" {
    mkdir tools && printf '#!/bin/sh\necho 1\n' >tools/my-cc && chmod +x tools/my-cc
    printf '%s\n' "name: named" "vars: {n: 4}" "build: my-cc; echo \$((n + 1)) >>$PWD/count" 'check: "true"' >job.yaml
    PATH=$PWD/tools:$PATH start_daemon
    submit 0
    submit 0
    submit 0 job.yaml --set n=6
    echo 'echo 2' >>tools/my-cc
    submit 0 job.yaml --set n=6
    [ "$(xargs <count)" = "5 7 7" ]
}

@test "what a check leaves in a cached checkout is gone in the next job" {
    commit project value 1
    printf '%s\n' "name: litter" "source: project" "build: touch built" \
        'check: test -e built; test ! -e litter; mkdir litter; touch litter/file' >job.yaml
    submit 0
    submit 0
    json '.variants[0].environment.build.cached'
}

@test "a build that a job has changed is not used again" {
    commit project value 1
    echo 1 >data
    local harm
    for harm in 'echo 2 >value' 'rm value' 'chmod +x value' 'echo 2 >"$MATRIX_FILES/data"' 'echo 2 >>"$MATRIX_BUILD/made"'; do
        printf '%s\n' "name: harm" "source: project" "files: [data]" "env: {HARM: '$harm'}" 'build: echo 1 >"$MATRIX_BUILD/made"' \
            'check: test "$(cat value "$MATRIX_FILES/data" "$MATRIX_BUILD/made" | xargs)" = "1 1 1"; test ! -x value; eval "$HARM"' >job.yaml
        for _ in 1 2 3; do
            submit 0
            json '(.variants[0].environment.build.cached | not) and .notes == null'
        done
    done
    run -0 matrixctl logs harm
    contains "$output" "an earlier job changed its build/made"
}

# bats test_tags=sanitize
@test "a job whose build was changed while it waited builds again" {
    commit project value 1
    printf '%s\n' "name: harm" "source: project" "check: until [ -e '$PWD/go' ]; do sleep 0.02; done; ! grep 2 value && echo 2 >>value" >job.yaml
    # On CPUs of their own, builds go on while a job is measured.
    local cpus
    read -ra cpus <<<"$(python3 -c 'import os; print(*os.sched_getaffinity(0))')"
    ((${#cpus[@]} > 1)) || skip "needs two CPUs"
    echo "cpus: {build: ${cpus[0]}, measure: ${cpus[1]}}" >config.yaml
    start_daemon --config config.yaml
    matrixctl submit job.yaml
    eventually in_state 1 measuring
    matrixctl submit job.yaml
    eventually in_state 2 waiting
    touch go
    run -0 --separate-stderr matrixctl wait 2 --format json
    contains "$(matrixctl logs 2)" "source/value of default was changed while this job waited"
}

@test "a snapshot has edits that git is told to assume away or to skip" {
    commit project assumed old
    commit project skipped old
    git -C project update-index --assume-unchanged assumed
    git -C project update-index --skip-worktree skipped
    echo new | tee project/assumed >project/skipped
    shows "" "{path: project}" "assumed skipped" "new new"
}

# bats test_tags=sanitize
@test "diff: every variant sees each one's copy of the files in which they differ" {
    commit project same 0
    commit project gone 1
    commit project 'a folder/edited' 2
    rm project/gone && ln -s ../nowhere project/link
    commit project 'a folder/edited' 3
    echo 4 >project/uncommitted
    printf '%s\n' "name: diff" "source: project" "diff: true" "variants: {old: {ref: main~1}, new: {path: project}}" \
        'check: cd "$MATRIX_DIFF" && echo "$MATRIX_VARIANT saw $(grep -r . . | LC_ALL=C sort | xargs)."' >job.yaml
    submit 0
    for variant in old new; do
        contains "$(matrixctl logs 1)" \
            "$variant saw ./new/a folder/edited:3 ./new/link:../nowhere ./new/uncommitted:4 ./old/a folder/edited:2 ./old/gone:1."
    done
    run -2 matrixctl validate <(sed 's|new: {|../new: {|' job.yaml)
    contains "$output" 'variant "../new" cannot name a folder'
    run -2 matrixctl validate <(sed 's|path: project|&, in_place: true|' job.yaml)
    contains "$output" 'variant "new" has no checkout to compare'
}
