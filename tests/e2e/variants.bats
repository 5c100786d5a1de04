#!/usr/bin/env bats
# Any number of variants from one variable, and the table that has them side by side.
# shellcheck disable=SC2016 # the spec's variables

load helpers

@test "each ref of a variable is a variant, and the report has them side by side" {
    commit repository answer 1
    git -C repository tag v1
    commit repository other 1
    git -C repository tag v2
    commit repository answer 2
    printf '%s\n' 'name: refs' 'source: repository' 'vars: {refs: v1}' 'workload: {command: cat answer}' \
        'variants: {refs: {each: "${refs}", ref: "${MATRIX_VARIANT}"}}' 'report: {metrics: [peak_rss_bytes, held_bytes]}' \
        "${QUICK[@]}" >job.yaml
    submit 1 job.yaml --set refs=v1,v2,main
    json '[.variants[] | [.name, .ref, .role]] == [["v1", "v1", "baseline"], ["v2", "v2", "candidate"], ["main", "main", "candidate"]]'
    json '[.cases[].parity] == ["passed", "failed"] and .settings.report.metrics == ["peak_rss_bytes", "held_bytes"]'

    run -1 matrixctl report 1 --format markdown
    contains "$output" '| case | metric | v1 | v2 | verdict | main | verdict | notes |'
    grep -E '^\| `command` \| time \| [0-9.]+ .?s \| [0-9.]+ .?s \| [0-9.]+× unsure \| - \| \*\*failed parity\*\* \|' <<<"$output"
    grep -E '^\|  \| peak memory \| [0-9.]+ .iB \| [0-9.]+ .iB \| [^|]+ \| - \|  \|' <<<"$output"
    contains "$output" '|  | memory held | - | - |  | - |  | '
    contains "$output" 'main: output, line 1: v1 "1", main "2"'

    sed -i '/^report/d' job.yaml
    submit 0
    run -0 matrixctl report 2 --columns variant
    grep -E '^case +metric +v1  result$' <<<"$output"
    grep -E '^command +time +[0-9.]+ .?s  timed$' <<<"$output"
}
