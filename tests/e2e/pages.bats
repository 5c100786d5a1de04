#!/usr/bin/env bats
# Reports as pages, and the static site.
# shellcheck disable=SC2016,SC2154 # the jobs' shells and jq expand these, and `run` sets $stderr

load pages

COLOURS='["color", "backgroundColor"].map((key) => +getComputedStyle(document.body)[key].match(/\d+/)[0])'
OVERFLOW='document.documentElement.scrollWidth - innerWidth'

# bats test_tags=sanitize
@test "pages: every command that prints a report prints a page, with its samples and its exit status" {
    release 100
    reporting_job 'variants: {a: {}, b: {env: {scale: 2}}}' 'measure: {rounds: 6}' 'schedule: {cron: "@yearly"}'
    page 1 submit.html submit job.yaml --wait --artifacts saved
    page 1 report.html report 1
    page 1 wait.html wait 1
    page 1 rerun.html rerun 1 --wait
    matrixctl schedule add job.yaml
    page 1 schedule.html schedule run lib --wait
    page 1 compare.html compare 1 2 --variant a --variant b
    for file in {submit,report,wait,rerun,schedule,compare,saved/report}.html; do
        [ "$(head -n 1 "$file")" = '<!doctype html>' ]
        page_data "$file"
        json 'row("f").distributions | map_values([.count, (.quantiles | unique), (.rounds | length)])
            == {baseline: [6, [100], 6], value: [6, [200], 6]}'
    done
    cmp report.html saved/report.html
    (cd project && page 3 ../ab.html ab --rounds 1 -- true)
    page_data ab.html
    json '.state == "done" and row("command").distributions.value.count > 0'
}

@test "pages: commands that print no report refuse html, and do nothing" {
    release 100
    reporting_job 'schedule: {cron: "@yearly"}'
    start_daemon
    for command in status results changes devices doctor pause gc 'logs 1' 'cancel 1' 'timeline 1' 'bisect 1' \
        'validate job.yaml' 'import job.yaml' 'schedule add job.yaml' 'schedule list' 'site out' \
        'submit job.yaml' 'rerun 1' 'schedule run lib' 'ab --print-spec bench.py'; do
        # shellcheck disable=SC2086 # it is several words
        run -2 --separate-stderr matrixctl $command --format html
        [ -z "$output" ]
        contains "$stderr" "--format html"
    done
    run -0 --separate-stderr matrixctl status --format json
    json '. == []'
}

# bats test_tags=sanitize
@test "pages: a site replaces only its own pages, and a case keeps its address" {
    import_rows '{case: ("a", "b", "c"), value: 1}'
    mkdir -p out/history && echo mine | tee out/CNAME out/history/notes.html >out/index.html
    run -2 matrixctl site out
    contains "$output" "out/index.html is not a page that"
    [ "$(cat out/index.html)" = mine ]
    [ "$(ls out/history)" = notes.html ]
    rm out/index.html
    run -0 matrixctl site out --format json
    json '. == {index: "out/index.html", cases: 3, series: 3, steps: 0}'
    cp -r out first
    run -0 --separate-stderr matrixctl site out
    [ "$output" = out/index.html ]
    run -2 matrixctl site out --name absent
    diff -r first out

    page_data out/index.html
    local address
    address=$(jq -r '.series[] | select(.case == "b").page' <<<"$output")
    matrixctl site out --case b
    [ "$(cd out && find . -type f | LC_ALL=C sort | xargs)" = "./CNAME ./$address ./history/notes.html ./index.html ./reports/1.html" ]
    cmp "first/$address" "out/$address"
    run -3 matrixctl site out/CNAME
    contains "$output" "cannot create"
    (umask 022 && matrixctl site new/site)
    [ "$(stat -c %a new/site new/site/history new/site/index.html | xargs)" = "755 755 644" ]
}

@test "pages: a report plots its ratios, filters them, and reads in the dark, on a phone and without scripts" {
    needs_browser
    verdicts_job
    sed -i 's/{N: 1/&, OMP_NUM_THREADS: 1/' job.yaml
    export OMP_NUM_THREADS=8
    page 1 report.html submit job.yaml --wait
    browse report.html 'text:outcome=.outcome p' 'text:names=.case .name' 'text:ratios=.ratio b' \
        'eval:dots=[...document.querySelectorAll(".estimate")].map((dot) => parseFloat(dot.getAttribute("cx")))' \
        'eval:one=parseFloat(document.querySelector(".lane .axis").getAttribute("x1"))' \
        'text:opened=.case[open] .key' 'text:plots=.case[open] h4' 'text:differences=.differences td' \
        scheme:light "eval:light=$COLOURS" scheme:dark "eval:dark=$COLOURS" \
        'type:D*ED -drop' 'text:filtered=.case .name' reload 'text:reloaded=.case .name' type:nothing 'text:none=.empty' \
        type: click:button.good 'text:faster=.case .name' click:button.good \
        width:380 expand "eval:overflow=$OVERFLOW" 'text:facts=.environment code' \
        scripts:off reload 'text:plain=main'
    json '(.outcome[0] | startswith("Gate failed 1 case slowed")) and .outcome[-1] == "The environments differ in variables.OMP_NUM_THREADS"'
    json '.names == ["doubled", "dropped", "halved", "steady"] and .ratios == ["2.00×", "–", "0.50×", "1.00×"]'
    json '(.dots[0] + .dots[1] - 2 * .one | fabs) < 1 and .dots[0] > .one + 30 and (.dots[2] - .one | fabs) < 1'
    json '(.opened | map(sub(":.*"; ""))) == ["baseline", "candidate"] and .plots == ["Distribution", "Median of each round"]'
    json '.differences == ["variables.OMP_NUM_THREADS", "8", "1"] and (.facts | index("cpu"))'
    json '.light[0] < 60 and .light[1] > 240 and .dark[0] > 200 and .dark[1] < 40'
    json '.filtered == ["doubled"] and .reloaded == .filtered and .none == ["No case matches."] and .faster == ["halved"]'
    json '.overflow == 0 and (.plain[0] | test("doubled.*2.00×") and test("Gate: fail"))'
}

# bats test_tags=thorough
@test "pages: sweeps, tuning, failures, bisections, reruns, imports and comparisons each say what happened" {
    needs_browser
    release 100 100 200
    reporting_job 'variants: {old: {ref: HEAD~2}, new: {ref: HEAD}}' 'measure: {rounds: 6}'
    submit 1
    matrixctl bisect 1
    page 1 bisected.html report 1
    page 1 rerun.html rerun 1 --wait
    reporting_job 'sweep: {factor: [1, 2]}' 'measure: {rounds: 6}' 'variants: {a: {}, b: {env: {scale: "${factor}"}}}'
    page 1 sweep.html submit job.yaml --wait
    reporting_job 'axes: {scale: [4, 1, 2]}' 'compare: scale' 'measure: {rounds: 6}'
    page 0 tuning.html submit job.yaml --wait
    reporting_job 'measure: {rounds: 2}'
    page 0 lone.html submit job.yaml --wait
    release broken
    page 3 failed.html submit job.yaml --wait
    printf '%s\n' 'name: t' 'measure: {rounds: 1}' 'workload: {harness: {list: "echo a; echo b", targets: [a],' \
        'run: "cp '"$PWD"'/1.json $MATRIX_OUTPUT"}}' >job.yaml
    for value in 1 3; do
        echo "{\"f\": {\"latency\": {\"value\": ${value}000}}}" >$value.json
        matrixctl import $value.json --name "in$value"
    done
    page 0 targets.html submit job.yaml --wait
    page 0 imported.html report in1
    harness_job 'measure: {metric: items_per_second, rounds: 6}' <<<'entry a 5 "\"items_per_second\": $((1000 - N * 500))"'
    page 1 rate.html submit job.yaml --wait
    page 1 compare.html compare in1 in3
    printf '%s\n' 'name: stopped' 'check: sleep 600' >job.yaml
    matrixctl cancel "$(matrixctl submit job.yaml)"
    page 3 cancelled.html report stopped

    local steps=() name
    for name in bisected rerun tuning lone failed targets imported rate compare cancelled; do
        steps+=("open:$name.html" expand "eval:$name=document.querySelector('main').innerText.replace(/\s+/g, ' ')")
    done
    browse sweep.html 'text:members=.sweep td' 'text:opened=.member[open] > summary .name' \
        type:factor=1 'text:filtered=.member[open] .ratio b' "${steps[@]}"
    json '(.members | map(select(test("^lib|pass|fail")))) == ["lib[factor=1]", "pass", "lib[factor=2]", "fail"]'
    json '.opened == ["lib[factor=2]"] and .filtered == ["1.00×"]'
    json ".bisected | contains(\"The first bad commit is $(revision HEAD~1)\") and contains(\"check passed\")"
    json '.rerun | contains("Since job 1, which this repeats The environment has not changed.")'
    json '.tuning | contains("The best scale case best tied with f 1 ") and contains("0.25×") and contains("0.50×")'
    json '.lone | contains("f 200 ns timed") and (contains("ratio") | not)'
    json '.failed | contains("The job failed") and contains("matrixctl logs")'
    json '.targets | contains("selected 1 a") and contains("not asked for 1 b")'
    json '.imported | contains("Imported results") and contains("1.00 µs")'
    json '.rate | contains("higher is better") and contains("limit, 0.91×") and contains("a 1,000 500 0.50× [0.50, 0.50] slower")'
    json '.compare | test("job \\d+ against job") and contains("not paired") and contains("3.00×")'
    json '.cancelled | contains("The job is cancelled")'
    json 'all(.[] | strings; test("undefined|NaN|\\[object") | not)'
}

@test "pages: names, refs and messages stay text" {
    needs_browser
    import_rows 'range(12) as $n | night($n) + {name: $markup, case: ($markup, "__proto__"), variant: ($markup, "constructor"),
        device: $markup, revision: "\($markup)\($n)", value: (if $n < 6 then 100 else 200 end)}'
    page 0 imported.html report 1
    matrixctl site out --title "$MARKUP"
    release 100
    export ref='<img/src=x/onerror=alert(1)>"</script>'
    git -C project branch "$ref"
    jq -n --arg markup "$MARKUP" --arg ref "$ref" '{name: "text", source: "project", env: {TEXT: $markup},
        variants: {only: {ref: $ref}}, build: "echo \"$TEXT\"; false", check: "true"}' >job.yaml
    page 3 failed.html submit job.yaml --wait

    local count='document.querySelectorAll("img, main script").length'
    browse imported.html expand 'text:heading=h1' 'eval:title=document.title' 'text:cases=.case .name' "eval:n1=$count" \
        open:failed.html expand 'text:log=.log' 'text:ref=.variant' "eval:n2=$count" \
        open:out/index.html 'text:site=h1' "type:$MARKUP -__proto__ -constructor" 'text:found=.view .name' "eval:n3=$count" type: \
        'click:nav :nth-child(2)' "eval:n4=$count" 'click:nav :nth-child(3)' 'text:devices=th.number' \
        'click:nav :nth-child(4)' 'text:contenders=.profile .key' 'click:nav a' "type:-__proto__" 'follow:.view a' \
        'text:case=h1' "eval:n5=$count" scripts:off open:failed.html 'text:plain=main' "eval:n6=$count"
    export MARKUP
    json '[.heading, .site, .found, .devices, .case] | unique == [[env.MARKUP]]'
    json '(.title | startswith(env.MARKUP)) and (.cases | unique) == [env.MARKUP, "__proto__"] and .contenders == [env.MARKUP, "constructor"]'
    json '(.log[0] | contains(env.MARKUP)) and (.plain[0] | contains(env.MARKUP)) and (.ref[0] | contains(env.ref))'
    json '[.n1, .n2, .n3, .n4, .n5, .n6] | unique == [0]'
}

@test "pages: a site marks steps and changes of environment, from a file and from a static host" {
    needs_browser
    reporting_job 'vars: {flavour: old}' 'env: {FLAVOUR: "${flavour}"}' 'measure: {rounds: 1}'
    for time in 100 101 100 99 200 201 199 200; do
        release $time
        submit 0 job.yaml --set "flavour=$( ((time > 150)) && echo new || echo old)"
    done
    import_rows 'range(20) as $n | night($n) + ({case: "flat", value: (50 + $n % 2)}, {case: "quicker", value: (if $n < 5 then 400 else 100 end)},
        {case: "edited", workload: (if $n < 10 then "first" else "second" end), value: (if $n < 10 then 100 else 900 end)})'
    matrixctl site www/benchmarks
    serve www
    local steps=('text:series=.series .name' 'click:nav :nth-child(2)' 'text:steps=.step .badge' type:environment
        'follow:.view a' 'text:case=h1' 'text:marks=.plot .strong, .plot .environment' 'text:step=tr.step'
        hover:.plot 'text:readout=.readout' scheme:dark "eval:dark=$COLOURS" width:380 "eval:overflow=$OVERFLOW"
        follow:.plot 'text:report=header .faint' 'follow:header a' type:edited 'follow:.view a' 'text:versions=h2 .tag' 'text:unmerged=tr.step')
    for address in www/benchmarks/index.html "${SERVED}benchmarks/"; do
        browse "$address" "${steps[@]}"
        json '.series == ["edited", "edited", "f", "flat", "quicker"]'
        json '(.steps | sort) == ["environment changed too", "faster, 0.25×", "slower, 2.00×"]'
        json '.case == ["f"] and .marks == ["2.00×", "◆"] and (.readout[0] | test("^(99.0|200) ns at .* job [45]$"))'
        json ".step[0] | contains(\"$(revision HEAD~4 | cut -c -10) → $(revision HEAD~3 | cut -c -10)\") and contains(\"variables.FLAVOUR: old → new\")"
        json '.dark[1] < 40 and .overflow == 0 and (.report[0] | test("^job [45] "))'
        json '(.versions | map(sub(",.*"; ""))) == ["current: workload second", "earlier: workload first"] and .unmerged == []'
    done
}

@test "pages: the matrix and the profile compare like with like" {
    needs_browser
    import_rows '(["a", 100, 200], ["b", 300, 100], ["c", 100, 105], ["d", 100, 1000]) as [$case, $one, $two] | {$case}
        + ({name: "lib[card=x]", value: $one}, {name: "lib[card=y]", device: "two", value: $two})'
    import_rows '{case: "e"} + ({name: "lib[card=x]", workload: "first", value: 1}, {name: "lib[card=y]", device: "two", workload: "second", value: 9})'
    import_rows '{name: "rates", case: "r", metric: "rate", better: "higher"} + ({variant: "p", value: 10}, {variant: "q", value: 40})'
    import_rows '{name: "ports", case: "t"} + ({variant: "cuda", value: 3}, {variant: "hip", device: "two", value: 6})'
    import_rows '{case: "s"} + ({name: "other[numpy=1]", value: 1}, {name: "other[numpy=2]", value: 2})'
    matrixctl site out --metric '*'
    import_rows '{name: "hosts", case: "h", value: 1} + ({edition: "first"}, night(5) + {device: "two", edition: "second"})'
    matrixctl site hosts --name hosts
    local rows='[...document.querySelectorAll(".view tbody tr")].map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, " ").trim()))'
    browse 'out/index.html#view=devices' 'text:devices=th.number' "eval:matrix=$rows" \
        'click:nav :nth-child(4)' "eval:profile=$rows" 'text:curves=.curve' 'text:jobs=[name=job] option' \
        'eval:_=(menu => { menu.value = "rates"; menu.dispatchEvent(new Event("change")) })(document.querySelector("[name=job]"))' \
        "eval:rates=$rows" type:other 'text:none=.empty' 'open:hosts/index.html#view=devices' 'text:doubts=.note, .changes'
    json '.doubts == ["one was last measured on 2026-01-01.", "✎ the workload was edited between these values"]'
    json '.devices == ["one", "two"] and (.matrix[:9] | map(.[1:])) == [["100 ns best", "200 ns 2.00×"], ["300 ns 3.00×", "100 ns best"],
        ["100 ns best", "105 ns 1.05×"], ["100 ns best", "1.00 µs 10.0×"], ["3.00 ns best cuda", "6.00 ns 2.00× hip"],
        ["1.00 ns", "–"], ["–", "9.00 ns"], ["1.00 ns", "–"], ["2.00 ns", "–"]]'
    json '.profile == [["one", "75%", "75%", "75%", "3.00×", "0"], ["two", "25%", "50%", "75%", "10.0×", "0"]] and (.curves | length) == 2'
    json '.jobs == ["lib", "ports", "rates"] and (.rates | map([.[0], .[1], .[4]])) == [["p", "0%", "4.00×"], ["q", "100%", "1.00×"]]'
    json '.none[0] | startswith("A profile needs")'
}

# bats test_tags=thorough
@test "pages: 5,000 cases are all there to be found, but few are laid out at once" {
    needs_browser
    import_rows '(0, 1) as $side | range(5000) as $n | {case: "k[n=\($n)]", device: "d\($side)", value: (1000 + $n * $side)} + night($side)'
    page 1 report.html compare 1 2 --across device
    matrixctl site out
    local nodes='document.querySelectorAll("*").length'
    browse report.html 'text:more=.more' "eval:n1=$nodes" \
        'eval:plotted=[...document.querySelectorAll(".overview .dots")].reduce((sum, path) => sum + path.getAttribute("d").split("M").length - 1, 0)' \
        'click:.more button' 'text:second=.case .name' 'type:n=1234]' 'text:found=.ratio b' \
        open:out/index.html 'text:tally=.tally' "eval:n2=$nodes" 'click:nav :nth-child(4)' 'text:profile=.legend' \
        'click:nav :nth-child(3)' "eval:n3=$nodes" 'type:n=4000]' 'text:cells=td.number' 'follow:.view a' 'text:charts=h2'
    json '(.more[0] | startswith("Showing 100 of 5,000")) and .plotted == 5000 and (.second | length) == 200 and .second[0] == "k[n=4999]"'
    json '.found == ["2.23×"] and .tally == ["10,000 series"] and (.profile[0] | contains("5,000 cases"))'
    json '(.cells | map(sub("at r.$"; ""))) == ["1.00 µsbest", "5.00 µs5.00×"] and .charts == ["v on d0", "v on d1"]'
    json '[.n1, .n2, .n3] | max < 5000'
}
