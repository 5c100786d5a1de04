#!/usr/bin/env bats
# Which commit a step is blamed on, what is known of commits, and the reports in a site.
# shellcheck disable=SC2016,SC2154 # the jobs' shells and jq expand these, and `run` sets $stderr

load pages

FORGE=https://gitlab.com/group/sub/lib

# Usage: change SUBJECT TIME_NS TIME_NS TIME_NS
# A commit on which the cases f, g and h take that long.
change() {
    commit project time "${*:2}"$'\n'"$1"
    git -C project commit --quiet --amend --message "$1"
}

# Usage: three_cases [SPEC_LINE...]
three_cases() {
    cat >job.yaml <<'END'
name: lib
source: project
vars: {old: HEAD, new: HEAD}
build: "! grep -q broken time"
workload:
  harness: |
    read -r f g h <time
    printf '{"f": {"latency": {"value": %s}}, "g": {"latency": {"value": %s}}, "h": {"latency": {"value": %s}}}' \
        $((f * ${scale:-1})) $g $h >"$MATRIX_OUTPUT"
END
    printf '%s\n' "$@" >>job.yaml
}

# Usage: points REF...
# Measures each once, as the variant `new`.
points() {
    local ref
    three_cases 'variants: {new: {ref: "${new}"}}' 'measure: {rounds: 1}'
    for ref; do
        submit 0 job.yaml --set "new=$ref"
    done
}

# Usage: night STATUS OLD NEW
night() {
    three_cases 'variants: {old: {ref: "${old}"}, new: {ref: "${new}"}}' 'measure: {rounds: 6}'
    submit "$1" job.yaml --set "old=$2" --set "new=$3"
}

# Usage: plant_cause JOB FUNCTION
# A harness has no profile, so this gives the job's first case a cause.
plant_cause() {
    sqlite3 "$STATE/matrix.db" "UPDATE comparisons SET more = json_set(more, '\$.causes', json_array(json_object('name', '$2',
        'file', 'src/f.c', 'line', 7, 'delta_ns', 300, 'low_ns', 290, 'high_ns', 310))) WHERE job = $1 AND case_position = 0"
}

# Leaves the steps of the variant `new` in $output, by case.
steps() {
    run -0 matrixctl changes --variant new --format json
    run -0 jq 'INDEX(.case)' <<<"$output"
}

# bats test_tags=sanitize
@test "blame: a step has its range, and then the commit that a bisection found for it and no other" {
    change first 100 100 100
    change "Slow f and g $MARKUP with password=hunter2hunter2"$'\e[31m' 400 200 100
    change "Slow h" 400 200 150
    git -C project remote add origin "https://ci:glpat-Zq8Xw3Lk9Vb2Nm5Rt7Yp@gitlab.com/group/sub/lib.git"
    git -C project tag v1 HEAD~2
    local first culprit tip
    first=$(revision HEAD~2) culprit=$(revision HEAD~1) tip=$(revision HEAD)
    points v1 v1 v1 v1
    night 1 v1 HEAD
    json ".variants | map([.subject, .tags, .url]) == [[\"first\", [\"v1\"], \"$FORGE/-/commit/$first\"],
        [\"Slow h\", null, \"$FORGE/-/commit/$tip\"]]"
    points HEAD HEAD
    plant_cause 5 nightly
    steps
    json '.f | .causes_job == 5 and .causes[0].name == "nightly"'
    json "keys == [\"f\", \"g\", \"h\"] and all(.blame == null and .range.commits == 2 and .range.from.tags == [\"v1\"]
        and .range.url == \"$FORGE/-/compare/$first...$tip\")"
    run -0 matrixctl changes --case h
    contains "$output" "${first::10}..${tip::10}"
    contains "$output" "2 commits, and none is blamed"
    matrixctl site out
    cp -r out before

    run -0 --separate-stderr matrixctl bisect 5 --format json
    json ".revision == \"$culprit\" and .confirmation == 10 and (.subject | contains(\"password=(withheld)\"))"
    run -1 --separate-stderr matrixctl report 9 --format json
    json '.settings.measure.profile == "changed"'
    git -C project tag --annotate --message late v1.1 "$culprit"
    plant_cause 9 spin
    steps
    json "[.f, .g] | map(.blame | [.revision, .job, .ratio, .tags, .url]) ==
        [[\"$culprit\", 9, 4, [\"v1.1\"], \"$FORGE/-/commit/$culprit\"], [\"$culprit\", 10, 2, [\"v1.1\"], \"$FORGE/-/commit/$culprit\"]]"
    json ".h.blame == null and all(.previous == \"$first\" and .revision == \"$tip\")"
    json '(.f.causes | map(.name)) == ["spin"] and .f.causes_job == 9 and .g.causes == []'
    run -0 matrixctl changes --case f
    contains "$output" "${culprit::10} (v1.1) Slow f and g $MARKUP with password=(withheld)"
    contains "$output" "f.c:7 spin"
    lacks "$output" "${tip::10}"
    lacks "$output" $'\e'
    run -0 matrixctl changes --case f --format csv
    contains "$output" ",v1.1,$FORGE/-/commit/$culprit,spin,src/f.c,7"

    touch --date 2020-01-01 out/reports/*
    matrixctl site out
    same "$(cd out/reports && find . -type f -newermt 2021-01-01 | sort -V | xargs)" "./5.html ./9.html ./10.html"
    run -1 grep -rlE 'glpat|hunter2' out
    page_data out/reports/5.html
    json ".bisect | contains(\"$culprit\")"
    diff before/reports/4.html out/reports/4.html

    # A finding says nothing of another device, of the other direction, or of a commit outside the range.
    local edit
    for edit in "UPDATE series SET device = 'other' WHERE name = 'bisect lib'" \
        "UPDATE measurements SET value = 1e6 / value WHERE job > 7" \
        "UPDATE jobs SET findings = json_set(findings, '\$.bisect.revision', '$first', '\$.bisect.good', '')" \
        "UPDATE jobs SET findings = json_set(findings, '\$.bisect.steps', 1)"; do
        sqlite3 "$STATE/matrix.db" '.backup saved.db' "$edit"
        steps
        json 'all(.blame == null)'
        sqlite3 "$STATE/matrix.db" '.restore saved.db'
    done

    [ -z "${SANITIZED:-}" ] && command -v chromium >/dev/null || return 0
    browse 'out/index.html#view=steps&filter=spin' 'text:blamed=.blame' 'text:causes=.cause' \
        'eval:links=[...document.querySelectorAll(".commits a")].map((link) => link.getAttribute("href"))' \
        'follow:.view a' 'text:tags=.plot .release' 'eval:_=document.querySelector(".plot").focus()' key:Home key:ArrowRight \
        'text:readout=.readout' 'eval:images=document.images.length' enter 'text:second=header .faint' \
        'follow:header a' type:spin 'follow:.view a' follow:.plot 'text:middle=header .faint'
    export MARKUP
    json '(.blamed[0] | contains("v1.1 Slow f and g " + env.MARKUP)) and .causes == ["+300 ± 10 ns spin f.c:7"] and .images == 0'
    json ".links == [\"$FORGE/-/commit/$culprit\", \"$FORGE/-/compare/$first...$tip\", \"reports/9.html#case=f\", \"reports/5.html#case=f\"]"
    json '.tags[0] == "v1" and (.readout[0] | test("^100 ns at .*v1 first .* job 2$"))'
    json '(.second[0] | startswith("job 2 ")) and (.middle[0] | test("^job [45] "))'
}

# bats test_tags=thorough
@test "blame: after a backfill and a hurried night, the bisection's profile names the function" {
    local subject
    for subject in 1 2 3 4; do
        commit project lib.py $'def total():\n    for _ in range(100): pass\n# '$subject
    done
    printf '%s\n' 'import lib' 'def bench_f(case):' '    case.measure(lambda: lib.total())' >bench.py
    printf '%s\n' 'name: lib' 'source: project' 'variants: {before: {ref: "@last"}, tonight: {ref: main}}' \
        'workload: {python: bench.py}' 'measure: {rounds: {max: 12}}' >job.yaml
    start_daemon
    matrixctl submit job.yaml --wait --verdicts-only || true
    matrixctl backfill job.yaml main --wait --rounds 2 --verdicts-only
    commit project lib.py $'def total():\n    for _ in range(100000): pass'
    for subject in 1 2; do
        commit project news $subject
    done
    submit 1
    matrixctl bisect lib
    for subject in 3 4; do
        commit project news $subject
    done
    matrixctl backfill job.yaml main~2..main --wait --rounds 2 --verdicts-only
    run -0 matrixctl changes --format json
    json "map([.range.commits, .blame.revision, .causes[0].name]) == [[3, \"$(revision main~4)\", \"total\"]]"
}

@test "blame: a lone commit needs no bisection, and a search by hand can end in suspects, for a speed-up too" {
    change first 400 100 100
    git -C project checkout --quiet -b side
    GIT_COMMITTER_DATE=2020-01-01T00:00:00 change "broken" 100 100 100
    change "Mend it" 100 100 100
    git -C project checkout --quiet main
    commit project other text
    git -C project merge --quiet --no-edit side
    change "Slow g" 100 300 100
    points HEAD~2 HEAD~2 HEAD~2 HEAD~2 HEAD~1 HEAD HEAD HEAD
    steps
    json ".f.range.commits == 3 and .f.blame == null and .f.range.url == null"
    json ".g.blame | .revision == \"$(revision HEAD)\" and .subject == \"Slow g\" and .bisection == null"
    run -3 matrixctl bisect job.yaml HEAD~3 HEAD~1
    steps
    json '.f.blame | .revision == null and .bisection == 9 and (.suspects | map(.subject) | sort) == ["Mend it", "broken"]'
    run -0 matrixctl changes --case f
    contains "$output" "could not tell 2 commits apart: see job 9"

    sqlite3 "$STATE/matrix.db" 'DELETE FROM revisions'
    steps
    json '.g | .blame == null and .range.commits == null and .range.to.subject == null and .ratio == 3'
}

# bats test_tags=sanitize
@test "site: ab runs are left out unless they are named, and reports go with their points" {
    release 100
    reporting_job 'measure: {rounds: 1}'
    mv job.yaml ab
    submit 0 ab
    (cd project && run -3 matrixctl ab HEAD HEAD --name lib --rounds 1 --verdicts-only --env API_TOKEN=abc123def456 -- echo private)
    run -3 matrixctl rerun 2 --wait
    mkdir -p out/reports && echo mine | tee out/reports/99.html >out/reports/2.html
    run -0 matrixctl site out --format json
    json '.series == 1'
    run -1 grep -rl 'echo private' out
    run -2 matrixctl site out --name lib
    contains "$output" "out/reports/2.html is not a page that"
    rm out/reports/2.html
    matrixctl site out --name lib
    same "$(cd out/reports && echo *)" "1.html 2.html 3.html 99.html"
    matrixctl site out
    same "$(cd out/reports && echo *)" "1.html 99.html"
}

# bats test_tags=thorough
@test "blame: a bisection says nothing of a variant that is made otherwise" {
    change first 100 100 100
    change second 400 100 100
    change third 400 100 100
    three_cases 'variants: {plain: {ref: "${new}"}, new: {ref: "${new}", env: {FLAVOUR: other}}}' "${QUICK[@]}"
    for ref in HEAD~2 HEAD~2 HEAD~2 HEAD~2 HEAD HEAD HEAD; do
        submit 0 job.yaml --set "new=$ref"
    done
    matrixctl bisect job.yaml HEAD~2 HEAD
    run -0 matrixctl changes --format json
    json 'map([.variant, .blame.subject]) | sort == [["new", "second"], ["plain", null]]'
}

# bats test_tags=thorough
@test "blame: a lone commit is spared if the environment changed too or its parent is as slow, and shallow clones keep count and tags" {
    change first 100 100 100
    git -C project tag v1
    git -C project tag mistyped
    git -C project remote add upstream git@codeberg.org:org/lib.git
    points HEAD
    git -C project tag --delete mistyped
    points HEAD HEAD HEAD
    change second 100 300 100
    mv project whole
    git clone --quiet --depth 1 --no-tags "file://$PWD/whole" project
    git -C project remote set-url origin https://codeberg.org/org/lib
    sed -i 's/^name: lib/&\nenv: {scale: 2}/' job.yaml
    for _ in 1 2 3; do
        submit 0
    done
    steps
    json 'all(.f, .g; .blame == null and .range.commits == 1 and .range.from.tags == ["v1"]
        and (.range.url | startswith("https://codeberg.org/org/lib/compare/")))'

    rm -rf project && mv whole project
    sqlite3 "$STATE/matrix.db" 'DELETE FROM measurements WHERE job > 4'
    three_cases 'variants: {old: {ref: HEAD~1}, new: {ref: HEAD}}' 'env: {scale: 2}' 'measure: {rounds: 6}'
    for _ in 1 2 3; do
        submit 1
    done
    steps
    json '.f.blame == null and .f.range.commits == 1 and .g.blame.subject == "second"'
}
