#!/usr/bin/env bats
# How the client shows causes, kernels and costs, and saves artifacts. The reports are those of shown-causes.jq.
# shellcheck disable=SC2016,SC2154 # jq expands these, and `run` sets $stderr

load pages

# Usage: canned EXPRESSION
# Makes that the report of every job. $markup is $MARKUP.
canned() {
    jq -n --arg markup "$MARKUP" "$(<"$BATS_TEST_DIRNAME/shown-causes.jq") $1" >report.json
    [ -z "${SERVER:-}" ] || return 0
    python3 "$BATS_TEST_DIRNAME/canned_daemon.py" "$MATRIX_SOCKET" 3>&- &
    SERVER=$!
    eventually matrixctl logs 1
}

# Usage: artifacts JOB PATH...
# Each one's content is its path.
artifacts() {
    jq -nc '$ARGS.positional[] | {path: ., data: @base64}' --args "${@:2}" >"artifacts-$1"
}

# bats test_tags=sanitize
@test "shown: a table has a few causes under each case, and says once what many share" {
    canned 'report([field, launch, case("warm"; "same"; 1), cold, unexplained("lone"; "nothing stood out"),
        (range(300) | unexplained("late\(.)"; "the minute was used up") | .ratio = 1.03)])'
    run -0 matrixctl report 1
    local squeezed
    squeezed=$(tr -s ' \n' ' ' <<<"$output")
    contains "$squeezed" "slower +54 ± 6 µs ak_without_named_axis.py:52 _impl 0 → 1 calls, in the diff +26 ± 2 µs sort.h:7 thrust::"
    contains "$squeezed" "merge_sort<zip_iterator<tuple<device_pt…>(…) not in the diff, in place of old_sort, mostly in memset"
    contains "$squeezed" "+1.26 ± 0.04 µs libz.so.1: inflate and 1 more (--all)"
    contains "$squeezed" "+20.0 ± 0.3 µs pick(float*, int const*) 2 launches, grid 64 → 32×2 lone"
    contains "$squeezed" "no cause is named: nothing stood out"
    same "$(grep 'used up' <<<"$output")" "No cause is named for 300 cases: the minute was used up"
    same "$(grep 'with -g' <<<"$output")" "hint: build libz.so.1 with -g"
    [ "$(LC_ALL=C.UTF-8 wc -L <<<"$output")" -le 120 ]
    run -0 matrixctl report 1 --all
    contains "$output" "-20 ± 3 µs  libz.so.1: cached"
    same "$(grep -oE '^(warm|cold)' <<<"$output" | xargs)" "cold warm"
}

# bats test_tags=sanitize
@test "shown: a long name keeps what tells it apart, and a margin is never understated" {
    canned '("x" * 80) as $x | report([case("f"; "slower"; 2) + {causes: [
        cause("ns::operator<<(std::ostream&, \($x))"; 54200; 5010),
        cause("(anonymous namespace)::box<\($x)>::operator()(\($x)) const"; 999900; 100),
        cause("é\($x).<locals>.<lambda>"; 2.5e9; 1e7) + {high_ns: 3e9},
        cause("run<\($x)>::<lambda>"; 20; 1) + {replaces: $x, within: $x, touched: false},
        cause("open<\($x)"; 0.5; 0.2),
        {name: null, file: "/"}]}])'
    run -0 matrixctl report 1 --all
    contains "$output" "+54 ± 6 µs  ns::operator<<(…)"
    contains "$output" "+1.00 ± 0.01 ms  (anonymous namespace)::box<xxxxxxxx…>::operator()(…) const"
    contains "$output" "+2.5 ± 0.5 s  éxxxxxxxxxxxxxx…xxxxxxxxxxxxxxxxxxxxxxxxxx.<locals>.<lambda>"
    contains "$output" "x…>::<lambda>"
    [ "$(LC_ALL=C.UTF-8 wc -L <<<"$output")" -le 120 ]
    contains "$output" "+0.50 ± 0.20 ns  open<xxxxxxxxxx…x"
}

@test "shown: Markdown keeps causes in their row, as text, and a cut summary keeps the worst" {
    canned 'report([field, (range(60) as $n | launch | .case = "k\($n)"),
        (case("odd"; "slower"; 3) + {causes: [cause("a|b\n`c` @all <b>"; 1000; 100), cause("operator|"; 900; 100)]})]) + device_code'
    run -0 matrixctl report 1 --format markdown --artifacts saved
    contains "$output" '| slower | +54 ± 6 µs `ak_without_named_axis.py:52 _impl`: 0 → 1 calls, in the diff<br>+26'
    contains "$output" '+1.0 ± 0.1 µs a\|b\\n\`c\` @&#8203;all &lt;b&gt;<br>+900 ± 100 ns `operator\|` |'
    run -0 "$ROOT/deploy/ci/matrix-ci" summary --artifacts saved --max-bytes 2500
    [ "$(wc -c <<<"$output")" -le 2500 ]
    contains "$output" "_impl"
    contains "$output" '| `pick(float*, int const*)` | sm_90 | 31 → 32 | 0 → 128 B |'
    lacks "$output" k59
    same "${lines[-1]}" "**Gate: pass**"
}

# bats test_tags=sanitize
@test "shown: costs stay apart in a row, and a bisection names the limit that one passed" {
    canned 'report([cold | .changes = ["first call 1 ms → 2 ms, 2.00×", "JIT builds 0 → 1"]])
        + {bisect: {confirmed: true, revision: "abc", kind: "counter", case: "cold", counter: "first_call_ns"}}'
    run -0 matrixctl report 1
    contains "$output" "2.00×; JIT builds"
    contains "$output" "cold raises first_call_ns past gate.max_ratio."
    canned 'report([]) + {bisect: {confirmed: true, revision: "abc", kind: "slower", case: "f", ratio: 2,
        steps: [{revision: "def", job: 6}, {revision: "abc", job: 7}]}}'
    run -0 matrixctl report 1
    contains "$output" "For causes, see the report of job 7."
}

# bats test_tags=sanitize
@test "shown: CSV ends with the first cause, and JSON Lines has them all" {
    canned 'report([field, cold, unexplained("lone"; "nothing stood out")]) + device_code'
    run -0 matrixctl report 1 --format csv
    same "${lines[0]#*,gate,detail,accepted,}" \
        changes,cause,cause_file,cause_line,cause_ns,cause_low_ns,cause_high_ns,cause_touched,why_no_cause,changed_kernels
    same "${lines[1]#*,false,}" ,_impl,awkward/operations/ak_without_named_axis.py,52,54200.0,48700.0,59700.0,true,,3
    same "${lines[2]#*,false,}" "first call 50.0 ms → 100 ms,,,,,,,,,3"
    same "${lines[3]#*,false,}" ",,,,,,,,nothing stood out,3"
    run -0 matrixctl report 1 --format jsonl
    json '.case != "field" or (.causes | length) == 4'
}

# bats test_tags=sanitize
@test "shown: kernels come worst first, with or without cases, and bring out a sweep's member" {
    canned 'report([]) + device_code'
    run -0 matrixctl report 1
    local squeezed
    squeezed=$(tr -s ' \n' ' ' <<<"$output")
    contains "$squeezed" "Device code of candidate: 3 of 40 kernels changed kernel for registers stack shared instructions FP64"
    contains "$squeezed" "result pick(float*, int const*) sm_90 31 → 32 0 → 128 B 1024 B 112 → 344 - 100% → 75% changed, past a limit it now"
    contains "$squeezed" "fresh() sm_90 8 0 1024 B"
    canned 'report([]) + device_code | .kernels = [kernel("void a::k<a::\("x" * 50), \(1, 2)>(int*)")]'
    run -0 matrixctl report 1
    contains "$output" "x, 2>(int*)"
    canned 'def member($id; $code): report([]) + {job: $id, name: "m\($id)", device_code: [{variant: "candidate", kernels: 2} + $code]};
        report([]) + {jobs: [member(2; {identical: true}), member(3; {identical: null, notes: ["a.so is cut short"]}),
            report([cold]) + {job: 4}]}'
    run -0 matrixctl report 1
    lacks "$output" "identical"
    contains "$output" $'not all of it could be compared\n  a.so is cut short'
    contains "$output" "first call 50.0 ms → 100 ms"
    run -0 matrixctl report 1 --all
    contains "$output" "Device code of candidate: identical to the baseline's"
}

# bats test_tags=sanitize
@test "shown: artifacts stay in their folder, whatever their names" {
    canned 'report([]) + {jobs: [report([field]) + {job: 2} + device_code]}'
    local long
    long=profiles/$(printf 'é%.0s' {1..300})
    artifacts 1 profiles/f.folded ../up /absolute profiles/../../up report.json ./report.md report.md/x "" linked/x \
        $'kernels/a<b>::c*\n.diff' "${long}1$long.folded" "${long}2$long.folded" "deep$(printf '/%0200d' {1..30})" profiles/
    artifacts 2 profiles/f.folded
    mkdir -p top/saved outside
    ln -s ../../outside top/saved/linked
    run -0 --separate-stderr matrixctl report 1 --artifacts top/saved
    same "$(ls top)" saved
    prints_nothing ls outside
    same "$(cat top/saved/profiles/f.folded top/saved/job-2/profiles/f.folded)" profiles/f.foldedprofiles/f.folded
    same "$(cat top/saved/other/{%2E%2E%2Fup,%2Fabsolute,report.json})" ../up/absolutereport.json
    same "$(ls top/saved/kernels)" 'a%3Cb%3E%3A%3Ac%2A%0A.diff'
    same "$(find top/saved/profiles -name 'é*é.folded' | wc -l)" 2
    json_in top/saved/report.json '.job == 1'
    contains "$(<top/saved/report.md)" _impl
    contains "$stderr" "warning: linked/x was not saved"
}

@test "shown: a page's flame graph colours only what changed, and zooms by mouse and by keyboard" {
    needs_browser
    canned 'report([field, cold, (field | .case = "odd" | .ratio = 1.1 | .causes[0] += {name: $markup, file: $markup}
        | .profile.flames[2].name = $markup)]) + device_code | .kernels[1].name = $markup'
    matrixctl report 1 --format html >report.html
    local shown='[...document.querySelectorAll(".case[open] .frame:not([hidden])")]'
    local widths="$shown.map((frame) => Math.round(parseFloat(frame.style.width)))"
    browse report.html 'text:leading=.leading b' 'click:.case summary' "eval:both=$widths" \
        "eval:fills=$shown.map((frame) => getComputedStyle(frame).backgroundColor)" 'text:labels=.frame' 'text:gone=.frame.gone' 'text:named=.frame.named' \
        'hover:.frame:nth-child(6)' 'text:hovered=.frame-readout' 'click:.frame:nth-child(2)' "eval:zoomed=$widths" \
        key:ArrowDown key:ArrowLeft 'text:focused=.frame-readout' key:Enter "eval:entered=$widths" key:Escape "eval:back=$widths" \
        'click:.flames .tools button:nth-of-type(2)' "eval:baseline=$widths" \
        width:380 expand 'eval:overflow=document.documentElement.scrollWidth - innerWidth' \
        'text:symbols=code.symbol' 'text:verdicts=.verdict' 'text:kernel=.kernels tr:first-child td:not(:first-child)'
    json '.leading == ["+54 ± 6 µs", "+54 ± 6 µs"] and .gone == ["▼cached"] and .named == [.labels[2, 3, 6]]'
    json '.labels == ["▲field", "▲select", "▲_impl", "▲thrust::detail::merge_sort<…>(…)", "▲memset", "noisy", "▼cached", "steady"]'
    json '.fills[5] == .fills[7] and (.fills[5] as $neutral | [.fills[] | select(. == $neutral)] | length) == 2'
    json '.both == [100, 69, 21, 25, 13, 17, 8, 23] and .zoomed == [100, 100, 30, 37, 19, 25] and .back == .both'
    json '.entered == [100, 100, 100] and .baseline == [100, 50, 20, 5, 20, 20, 30]'
    json '.hovered[0] | contains("+5.00 µs [+3.00 µs, +7.00 µs], too small or unsure") and contains("20.0 µs → candidate 25.0 µs")'
    json '.focused[0] | endswith("awkward/operations/ak_without_named_axis.py:52 _impl") and contains("slower baseline not seen")'
    json '.verdicts == ["slower 2.00× [1.90, 2.10]", "same 1.00× [0.99, 1.01]", "less 0.50× [0.49, 0.51]"]'
    json '.kernel == ["31 → 32", "0 → 128 B", "1024 B", "112 → 344", "–", "100% → 75%", "changed, past a limit"]'
    export MARKUP
    json '.overflow == 0 and ([.symbols[] | select(. == env.MARKUP)] | length) == 2'
}
