#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016 # `run --separate-stderr` sets $stderr; jq has variables
# Archives: whole jobs, from one daemon to another.

load hosts

SAMPLE=$BATS_TEST_DIRNAME/archives/format-1.jsonl

# Usage: portable MATRIXCTL_COMMAND...
# A report with each job's id on its own host in place of the one here.
portable() {
    local ids
    ids=$("${@:1:$#-1}" status --limit 0 --format json | jq 'map({key: "\(.job)", value: (.origin.job // .job)}) | from_entries')
    { "${@:1:$#-1}" report "${@: -1}" --samples --format json 2>/dev/null || true; } | jq -S --argjson ids "$ids" '
        walk(if type == "object" then del(.origin) | with_entries(
            if (.key | IN("job", "parent", "rerun_of", "confirmation")) and (.value | type) == "number"
            then .value = $ids["\(.value)"] else . end) else . end)'
}

# Usage: reseal <ARCHIVE
# Gives each job the checksum that fits its lines.
reseal() {
    python3 -c '
import hashlib, sys
for line in sys.stdin.buffer:
    if line.startswith(b"{\"type\":\"begin\""):
        digest = hashlib.sha256()
    if line.startswith(b"{\"type\":\"end\""):
        line = b"{\"type\":\"end\",\"sha256\":\"%s\"}\n" % digest.hexdigest().encode()
    elif not line.startswith(b"{\"matrixd"):
        digest.update(line)
    sys.stdout.buffer.write(line)'
}

# bats test_tags=sanitize
@test "every kind of finished job has the same report, log and artifacts on another host, and no secret" {
    start_host lab
    start_daemon
    release 100 100 200
    git -C project tag v2
    nightly_job 'vars: {api_token: }' 'env: {API_TOKEN: "${api_token}"}'
    sed -i 's/^build: .*/build: echo "building with $API_TOKEN"; ! grep -q broken time/' job.yaml
    run -1 on lab submit job.yaml --wait --set api_token=hunter2hunter2
    on lab bisect 1
    run -1 on lab rerun 1 --wait
    echo '{name: swept, check: "echo $n; [ $n = 1 ]", sweep: {n: [1, 2]}}' >sweep.yaml
    run -1 on lab submit sweep.yaml --wait
    echo '{name: broken, build: "echo no compiler; false", check: "true"}' >broken.yaml
    run -3 on lab submit broken.yaml --wait
    echo '[{"filename": "a.mtx", "spmv": {"csr": {"time": 0.5, "completed": true, "repetitions": 10}}}]' >ginkgo.json
    on lab import ginkgo.json
    on lab pause
    on lab cancel "$(on lab submit broken.yaml)"
    local queued job
    queued=$(on lab submit broken.yaml)

    run -2 on lab export --layout archive lab.jsonl --job "$queued"
    contains "$output" "job $queued has not ended"
    on lab export --layout archive lab.jsonl
    lacks "$(cat lab.jsonl; jq -r '.data // empty | @base64d' lab.jsonl)" hunter2
    # Ids differ from here on.
    echo '{name: own, check: "true"}' | matrixctl submit - --wait
    matrixctl import lab.jsonl
    [ "$(count_jobs)" = "$queued" ]
    for ((job = 1; job < queued; job++)); do
        same "$(portable matrixctl $((job + 1)))" "$(portable on lab "$job")"
    done
    run -1 --separate-stderr matrixctl report 2 --format json --artifacts here
    json '.origin.job == 1 and .origin.host != "" and .bisect.steps[0].job == 3 and .cases[0].verdict == "slower"'
    run -1 on lab report 1 --artifacts there
    contains "$(cat here/job.log)" "building with (withheld)"
    diff -r -x 'report.*' here there
    contains "$(matrixctl report 2 || true)" "job 1 on "
    same "$(matrixctl results --name lib --format json | jq 'map(del(.job, .series))')" \
        "$(on lab results --name lib --format json | jq 'map(del(.job, .series))')"
    on lab export --layout ginkgo --name ginkgo data-there
    matrixctl export --layout ginkgo --name ginkgo data-here
    diff -r -x metadata.json data-here data-there
    same "$(sqlite3 state/matrix.db 'SELECT * FROM revisions; SELECT * FROM commits; SELECT name, hash FROM tags')" \
        "$(sqlite3 lab-state/matrix.db 'SELECT * FROM revisions; SELECT * FROM commits; SELECT name, hash FROM tags')"
    prints_nothing sqlite3 state/matrix.db 'SELECT * FROM checkouts; PRAGMA foreign_key_check'

    for command in "rerun 2" "bisect 2" "debug 2 f"; do
        # shellcheck disable=SC2086 # it is meant to be split
        run -2 matrixctl $command
        contains "$output" "imported from an archive"
        contains "$output" "where it is job 1"
    done
    # One job brings those that it names.
    on lab export --layout archive - --job 1 >one.jsonl
    same "$(jq -r 'select(.type == "job").name' one.jsonl | uniq | xargs)" "lib bisect lib"
}

@test "a later export adds what ended late or has changed, and the copies here follow it" {
    start_host lab
    start_daemon
    release 100 100 200
    nightly_job
    echo "{name: late, check: 'true', priority: -1}" >late.yaml
    run -1 on lab submit job.yaml --wait
    on lab pause
    on lab submit late.yaml
    on lab cancel "$(on lab submit late.yaml)"
    run -0 on lab export --layout archive lab.jsonl
    contains "$output" "2 jobs written"
    matrixctl import lab.jsonl
    local inode
    inode=$(stat -c %i lab.jsonl)
    run -0 on lab export --layout archive lab.jsonl
    contains "$output" "2 jobs: 0 new, 0 updated"
    [ "$(stat -c %i lab.jsonl)" = "$inode" ]

    on lab resume
    on lab wait 2
    sqlite3 lab-state/matrix.db 'UPDATE identities SET changed_at = 1000 WHERE job IN (1, 3)'
    on lab bisect 1
    same "$(on lab export --layout archive - --since 1d | jq -r 'select(.type == "job").name' | uniq | xargs)" "lib late bisect lib"
    run -0 on lab export --layout archive lab.jsonl
    contains "$output" "new, 1 updated"
    run -0 --separate-stderr matrixctl import lab.jsonl --format json
    json '.[0] == {job: 1, new: false, updated: true} and .[1] == {job: 2, new: false} and all(.[2:][]; .new)'
    same "$(portable matrixctl 1)" "$(portable on lab 1)"

    # A rename there comes here, and one made here outlasts the next copy.
    echo 'env: {benchmark: g}' >>job.yaml
    release 200
    on lab submit job.yaml --wait
    on lab export --layout archive - | matrixctl import -
    matrixctl rename lib f g
    sqlite3 lab-state/matrix.db 'INSERT INTO changed_jobs VALUES (1)'
    on lab export --layout archive - | matrixctl import -
    names() { matrixctl results --name lib --format json | jq -r 'map(.case) | unique | join(" ")'; }
    same "$(names)" g
    matrixctl rename --undo lib f g
    same "$(names)" "f g"
    on lab rename lib f g
    on lab export --layout archive - | matrixctl import -
    same "$(names)" g
    matrixctl rename --undo lib f g
    same "$(names)" "f g"
}

# bats test_tags=thorough
@test "a job is stored once: again, by way of a third host, back home, and after a restore" {
    start_host one two
    start_daemon
    release 100 100
    nightly_job "${QUICK[@]}"
    # These have the same id, name, seed and host name.
    on one submit job.yaml --wait --seed 1
    on two submit job.yaml --wait --seed 1
    on one backup backup.db
    on one submit job.yaml --wait
    on one export --layout archive one.jsonl
    on two import one.jsonl
    on two export --layout archive two.jsonl
    cat one.jsonl two.jsonl one.jsonl | matrixctl import -
    run -0 --separate-stderr matrixctl import two.jsonl one.jsonl --format json
    json 'length == 3 and all(.new | not)'
    [ "$(count_jobs)" = 3 ]
    run -0 matrixctl results --case f --variant candidate --metric time_ns --format json
    json 'length == 3 and (map(.series) | unique | length) == 1'
    matrixctl export --layout archive - | on one import -
    [ "$(count_jobs one)" = 3 ]

    stop_host one
    rm -r one-state
    mkdir one-state
    mv backup.db one-state/matrix.db
    start_host one
    same "$(on one submit job.yaml)" 2
    on one wait 2
    run -0 on one export --layout archive one.jsonl
    contains "$output" "3 jobs: 1 new, 0 updated"
    matrixctl import one.jsonl
    [ "$(count_jobs)" = 4 ]
}

@test "two copies of a released database agree on their jobs, and two imports of one file are one job" {
    mkdir one-state two-state
    sqlite3 one-state/matrix.db <"$ROOT/tests/e2e/released/state/matrix.sql"
    sqlite3 one-state/matrix.db "INSERT INTO switches VALUES ('paused') ON CONFLICT DO NOTHING; DELETE FROM schedules"
    cp one-state/matrix.db two-state/
    start_host one two
    start_daemon
    echo '{"f": {"latency": {"value": 1}}}' >result.json
    on one import result.json
    on two import result.json
    { on one export --layout archive - && on two export --layout archive -; } | matrixctl import -
    same "$(count_jobs)" "$(on one status --limit 0 --format json | jq 'map(select(.finished)) | length')"
    same "$(portable matrixctl 1)" "$(portable on one 1)"
    on two export --layout archive two.jsonl
    run -0 --separate-stderr matrixctl import two.jsonl result.json --format json
    json 'length > 2 and all(.new | not)'
}

@test "two hosts' series of release 0.1 join in either order, though one has gone on with edited files" {
    local released=$BATS_TEST_DIRNAME/released/series model host
    cp "$released"/{bench.py,job.yaml} .
    printf 'def bench_g(case): case.skip("new")\n' >>bench.py
    start_daemon
    model=$(echo '{name: own, workload: {command: "true"}, measure: {rounds: 1}}' |
        matrixctl submit - --wait --verdicts-only --format json | jq -r '.variants[0].device')
    for host in one two; do
        mkdir "$host-state"
        cat "$ROOT/schema/migrations/001-initial.sql" "$released/rows.sql" - <<<"UPDATE series SET device = '$model';
            UPDATE variants SET device = '$model'; UPDATE jobs SET measured_at = 1, seed = unicode('$host');
            UPDATE measurements SET ordinal = 1" | sqlite3 "$host-state/matrix.db"
    done
    start_host one two
    on one submit job.yaml --wait --verdicts-only
    on one export --layout archive one.jsonl
    on two export --layout archive two.jsonl
    matrixctl import one.jsonl two.jsonl
    on two import one.jsonl
    for host in "$MATRIX_SOCKET" "$(socket_of two)"; do
        run -0 matrixctl --socket "$host" results --name same --case f --metric completed_ns --format json
        json '(map(.series) | unique | length) == 1 and map(.edited) == [true, false, false]'
    done
}

# bats test_tags=thorough
@test "a site of imported jobs has the same blame, commits and edits as their own host's, and no ab run" {
    start_host lab
    start_daemon
    release 100 100 400 400
    git -C project remote add origin https://github.com/org/lib.git
    git -C project tag v1 main~3
    reporting_job 'files: [note]' 'vars: {ref: main}' 'variants: {new: {ref: "${ref}"}}'
    local night
    for night in v1:a v1:a v1:a v1:a main:a main:a main:b; do
        echo "${night#*:}" >note
        on lab submit job.yaml --wait --verdicts-only --rounds 1 --set "ref=${night%:*}"
    done
    (cd project && run -3 on lab ab HEAD HEAD --rounds 1 --verdicts-only -- echo private)
    on lab export --layout archive - | matrixctl import -
    on lab bisect job.yaml v1 main
    on lab export --layout archive - | matrixctl import -
    on lab site there
    matrixctl site here
    cmp here/index.html there/index.html
    diff -r here/history there/history
    same "$(ls here/reports)" "$(ls there/reports)"
    run -1 grep -rl 'echo private' here
    run -0 matrixctl changes --format json
    json "map(.blame | [.subject, .url]) == [[\"Change time\", \"https://github.com/org/lib/commit/$(revision main~1)\"]]
        and .[0].range.from.tags == [\"v1\"]"
    contains "$(cat here/index.html)" '"edited":true'
}

# bats test_tags=thorough
@test "imported jobs are not this host's last job, nor their name's latest, nor in its metrics" {
    start_host lab
    start_daemon
    release 100
    reporting_job 'variants: {baseline: {ref: "@last"}, candidate: {ref: main}}' "${QUICK[@]}"
    submit 0
    release 100
    on lab submit job.yaml --wait
    local before
    before=$(matrixctl metrics | grep '^matrixd_jobs')
    on lab export --layout archive - | matrixctl import -
    same "$(matrixctl metrics | grep '^matrixd_jobs')" "$before"
    run -0 matrixctl status lib --format json
    json '.job == 1'
    release 100
    submit 0
    json ".variants[0].revision == \"$(revision main~2)\""
}

@test "an archive of format 1 is read, also as an editor or git would save it" {
    start_daemon
    run -0 --separate-stderr matrixctl import "$SAMPLE" --format json
    json 'all(.new)'
    run -1 --separate-stderr matrixctl report 1 --samples --format json
    json '.name == "lib" and .gate == "fail" and .origin == {host: "lab", job: 1} and .bisect.steps[0].job == 2
        and (.variants[0].environment | length) > 1
        and (row("f") | .verdict == "slower" and .ratio == 2 and .metrics.time_ns.value == 200 and (.samples.value | length) > 0)'
    contains "$(matrixctl logs 1)" building
    run -1 --separate-stderr matrixctl report swept --format json
    json '.jobs | map(.gate) == ["pass", "fail"]'
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' "$SAMPLE" && echo; } >windows.jsonl
    run -0 --separate-stderr matrixctl import windows.jsonl --format json
    json 'all(.new | not)'
    iconv -f UTF-8 -t UTF-16 "$SAMPLE" >wide.jsonl
    run -2 matrixctl import wide.jsonl
    contains "$output" "convert it to UTF-8"
}

# bats test_tags=sanitize
@test "a damaged, hostile or newer archive costs only its bad jobs, which a sound copy then brings" {
    start_daemon
    sed '1s/1/2/' "$SAMPLE" >newer.jsonl
    run -2 matrixctl import newer.jsonl
    contains "$output" "written by a newer matrixd (archive format 2"
    run -2 matrixctl import "$SAMPLE" --device other
    contains "$output" "leave out those options"
    head -n 6 "$SAMPLE" | head -c -5 >cut.jsonl
    run -2 matrixctl import cut.jsonl
    contains "$output" "the archive is truncated, in the middle of a job; job 1 of lab (lib) is left out"
    contains "$output" "in 0 jobs"
    local edit
    for edit in 's/"state":"done"/"state":"queued"/' 's/"members":[0-9]*/"members":7/' 's/"finished":[0-9]*/&000000/' \
        's/"role":"[bc][a-z]*"/"role":"x"/' 's/"measure":{"metric"/"measure":{"x"/' \
        '/"type":"variant"/p' '/"type":"job"/d'; do
        { sed -e "$edit" -e '/"type":"end"/q' "$SAMPLE" && tail -n 1 "$SAMPLE"; } | reseal >bad.jsonl
        run -2 matrixctl import bad.jsonl
        contains "$output" "is left out: "
    done
    [ "$(count_jobs)" = 0 ]
    prints_nothing sqlite3 state/matrix.db 'SELECT * FROM series; SELECT * FROM cases; SELECT * FROM revisions'
    prints_nothing find state/jobs state/staging -mindepth 1

    sed '0,/"value":200/s//"value":201/' "$SAMPLE" >changed.jsonl
    run -2 matrixctl import changed.jsonl
    contains "$output" "does not match its checksum; job 1 of lab (lib) is left out"
    run -2 matrixctl status lib
    run -0 matrixctl status swept
    sed 's|"name":"log"|"name":"../../escaped"|; s|"findings":{|&"rerun_of":1,"hint":"password=hunter2hunter2",|
        s|"type":"repository"|&,"checkout":"/somewhere"|; s|,},|},|' "$SAMPLE" | reseal >hostile.jsonl
    matrixctl import hostile.jsonl
    run -1 --separate-stderr matrixctl report lib --format json
    json '.rerun_of == null and .bisect.steps[0].job == 1'
    prints_nothing find . -name escaped
    lacks "$(sqlite3 state/matrix.db .dump)" hunter2
    prints_nothing sqlite3 state/matrix.db 'SELECT * FROM checkouts'
}

@test "a failed export leaves the file as it was, and the next one mends a cut" {
    start_daemon
    matrixctl import "$SAMPLE"
    echo precious >notes.txt
    run -2 matrixctl export --layout archive notes.txt
    contains "$output" "is not an archive"
    same "$(cat notes.txt)" precious
    matrixctl export --layout archive --name swept out.jsonl
    cp out.jsonl before.jsonl
    run -4 on absent export --layout archive out.jsonl
    run -3 bash -c 'trap "" XFSZ; ulimit -f 1; exec matrixctl export --layout archive out.jsonl'
    contains "$output" "cannot write out.jsonl"
    run -3 flock out.jsonl.partial matrixctl export --layout archive out.jsonl
    contains "$output" "another export"
    cmp out.jsonl before.jsonl

    matrixctl export --layout archive whole.jsonl
    head -c -2000 whole.jsonl >out.jsonl
    run -0 matrixctl export --layout archive out.jsonl
    contains "$output" truncated
    cmp out.jsonl whole.jsonl
    [ ! -e out.jsonl.partial ]
}

# Usage: many_jobs COUNT
# An archive of the sample's jobs, that many times over.
many_jobs() {
    local copy
    for ((copy = 0; copy < $1; copy++)); do
        sed "s/\"uid\":\"/&$copy-/; s/\"import\",\"key\":\"/&$copy-/" "$SAMPLE"
    done | reseal
}

# Usage: all_whole DATABASE
all_whole() {
    prints_nothing sqlite3 "$1" "SELECT name FROM (SELECT name, (SELECT count(*) FROM measurements WHERE job = j.id) || ' ' ||
        (SELECT count(*) FROM rounds WHERE job = j.id) || ' ' || (SELECT count(*) FROM jobs WHERE parent = j.id) AS rows,
        json_extract(origin, '$.job') AS original FROM jobs j) GROUP BY original HAVING count(DISTINCT rows) > 1"
}

# bats test_tags=thorough
@test "a daemon that is killed during an import has only whole jobs, and gets the rest afterwards" {
    many_jobs 200 >many.jsonl
    start_daemon
    matrixctl import many.jsonl >/dev/null 2>import.log 3>&- &
    local client=$!
    eventually matrixctl status 1
    kill_daemon
    ends_with 4 "$client"
    contains "$(cat import.log)" "the import stopped after"
    start_daemon
    all_whole state/matrix.db
    matrixctl import many.jsonl >/dev/null
    same "$(count_jobs)" "$(grep -c '"type":"job"' many.jsonl)"
    all_whole state/matrix.db
}

# bats test_tags=thorough
@test "a disk that fills during an import has only whole jobs" {
    mkdir disk
    unshare -rm mount -t tmpfs -o size=4m none disk || skip "needs a mount namespace of its own"
    many_jobs 400 >many.jsonl
    run -0 unshare -rm sh -ec 'mount -t tmpfs -o size=16m none disk
        exec matrixd --state-dir disk/state -- sh -c "matrixctl import many.jsonl; echo status \$?; cp disk/state/matrix.db* ."'
    contains "$output" "status 3"
    [[ $output == *"is full"* || $output == *"No space left"* ]]
    [ "$(sqlite3 matrix.db 'SELECT count(*) > 0 FROM jobs')" = 1 ]
    all_whole matrix.db
}
