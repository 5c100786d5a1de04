#!/usr/bin/env bats
# Data sets: large inputs that jobs read in place.
# shellcheck disable=SC2016 # jobs' shells expand their own variables
# shellcheck disable=SC2088 # a tilde is meant to reach the spec

load helpers

# Usage: data_job COMMAND [SPEC_LINE...]
data_job() {
    mkdir -p set/deep
    echo one >set/a.mtx
    echo two >set/deep/b.mtx
    printf '%s\n' 'name: solve' "vars: {matrices: $PWD/set}" 'data: ["${matrices}"]' "workload: {command: '$1'}" \
        'measure: {rounds: 1}' "${@:2}" >job.yaml
}

digest() {
    jq -er '.variants[0].environment.data[].sha256' <<<"$output"
}

series_of() {
    matrixctl results --job "$1" --metric completed_ns --format json | jq '.[0].series' | grep -vx null
}

# bats test_tags=sanitize
@test "data is read in place, hashed when it changes, and starts a series only if its bytes differ" {
    data_job 'cat "$matrices/a.mtx"'
    echo three >elsewhere
    ln -s ../elsewhere set/linked
    ln -s .. set/deep/loop
    ln -s nowhere set/dangling
    mkfifo set/pipe
    submit 0
    json '.variants[0].environment.data[] | .files == 3 and .bytes == 14'
    local first
    first=$(digest)
    contains "$(matrixctl logs 1)" "hashing $PWD/set: 3 files"
    prints_nothing find "$STATE" -name a.mtx

    submit 0
    same "$(digest)" "$first"
    lacks "$(matrixctl logs 2)" hashing

    # Neither the size nor the date gives this change away.
    touch -r elsewhere date
    echo THREE >elsewhere
    touch -r date elsewhere
    submit 0
    lacks "$(digest)" "$first"
    contains "$(matrixctl logs 3)" "hashing $PWD/set: 1 file,"
    lacks "<$(series_of 3)>" "<$(series_of 1)>"
    run -2 matrixctl compare 1 3
    contains "$output" "--across workload"

    echo three >elsewhere
    mv set moved
    submit 0 job.yaml --set "matrices=$PWD/moved"
    same "$(digest)" "$first"
    same "$(series_of 4)" "$(series_of 1)"
}

@test "the order of the paths is no part of the series, but which of them has which bytes is" {
    data_job true
    sed -i 's|^data:.*|data: [set/a.mtx, set/deep/b.mtx]|' job.yaml
    submit 0
    sed -i 's|^data:.*|data: [set/deep/b.mtx, set/a.mtx]|' job.yaml
    submit 0
    same "$(series_of 2)" "$(series_of 1)"
    echo two >set/a.mtx
    echo one >set/deep/b.mtx
    submit 0
    local swapped
    swapped=$(series_of 3)
    [ "$swapped" != "$(series_of 1)" ]
}

@test "data that the daemon cannot use is refused at submit, and nothing is queued" {
    data_job true
    start_daemon
    mkdir unmounted
    ln -s nowhere dangling
    local path
    local -A causes=([absent]="No such file" [dangling]="No such file" [unmounted]="is empty" [/dev/null]="neither a file nor a folder"
        [.]="the daemon's own folder" [/]="the daemon's own folder" ['~/set']="whole path")
    for path in "${!causes[@]}"; do
        run -2 matrixctl submit job.yaml --set "matrices=$path"
        contains "$output" "job.yaml:3: data"
        contains "$output" "${causes[$path]}"
    done
    echo 'sweep: {matrices: [set, absent]}' >>job.yaml
    run -2 matrixctl submit job.yaml
    contains "$output" "$PWD/absent"
    run -2 matrixctl status 1
}

@test "a job whose data changes under it fails, and leaves nothing in history" {
    data_job 'cat "$matrices/a.mtx"' 'check: cp "$matrices/a.mtx" was; echo 1 >"$matrices/a.mtx"; cp was "$matrices/a.mtx"'
    submit 3
    json '.error | .cause == "changed_input" and (.message | contains("set/a.mtx changed while the job ran"))'
    data_job 'cat "$matrices/a.mtx"' 'build: echo new >"$matrices/c.mtx"'
    submit 3
    json '.error | .cause == "changed_input" and (.message | contains("set is not as it was when the job was built"))'
    printf '%s\n' 'name: solve' 'data: [set]' "workload: {harness: rm $PWD/set/a.mtx}" >job.yaml
    submit 3
    json '.error | .cause == "changed_input" and (.message | contains("set/a.mtx changed while the job ran"))'
    run -0 matrixctl results --format json
    json 'length == 0'
}

@test "neither a build nor MATRIX_CACHE outlasts the data that it was made from" {
    local command='[ -e "$MATRIX_CACHE/copy" ] || cp "$matrices" "$MATRIX_CACHE/copy"; cmp "$matrices" "$MATRIX_CACHE/copy"'
    data_job "$command" 'build: cp "$matrices" "$MATRIX_BUILD/copy"' 'check: cmp "$matrices" "$MATRIX_BUILD/copy"'
    head -c 300000 /dev/zero >large
    touch -d yesterday large date
    submit 0 job.yaml --set "matrices=$PWD/large"
    same "$(digest)" "$(sha256sum large | cut -d ' ' -f 1)"
    printf x | dd of=large conv=notrunc status=none
    touch -r date large
    submit 0 job.yaml --set "matrices=$PWD/large"
    json '.variants[0].environment.build.cached == false'
}
