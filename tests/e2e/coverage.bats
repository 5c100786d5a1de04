#!/usr/bin/env bats
# What a workload's coverage() and case.cover() make of a report.

load pages

# Each case reaches the item of its own name. Only the candidate lists "added" and "added_too".
coverage_job() {
    python_job "${QUICK[@]}" "env: {MARKUP: $(jq -n --arg text "$MARKUP @all" '$text')}" <<'END'
NAMES = ["right", "wrong", "skipped", "broken", "empty"] + ["added"] * CANDIDATE
def job_notes(): return ["<b>chosen</b>"]
def coverage():
    return {"functions": [*NAMES, os.environ["MARKUP"]] + ["added_too"] * CANDIDATE, "kernels": ["k", "unreached"]}
def run(case):
    name = case.axes["name"]
    case.cover("functions", name)
    case.cover("kernels", "k")
    if name == "skipped": case.skip("not today")
    if name == "broken": raise ValueError
    case.measure(lambda: {"wrong": CANDIDATE, "empty": None}.get(name, 7), timed=False)
def cases():
    return [("f", {"name": name}, run) for name in NAMES]
END
}

# bats test_tags=sanitize
@test "coverage: only what was compared counts, new gaps come first, and other names are folded away" {
    coverage_job
    submit 1
    json '.coverage[0].gaps[:3] == ["skipped", "broken", "empty"] and .coverage[0].new_gaps == []'
    json '.coverage[2] | .total == 8 and .new_gaps == ["added", "added_too"] and .gaps[:3] == .new_gaps + ["skipped"]'

    run -1 matrixctl report 1
    same "$(grep -A4 ^Coverage <<<"$output")" "Coverage (--all names what is not covered):
  New in candidate, and not covered: added, added_too
  functions, in baseline: 2 of 6
  functions, in candidate: 2 of 8
  kernels: 1 of 2"
    lacks "$output" unreached
    run -1 matrixctl report 1 --all
    contains "$output" "kernels, not covered: unreached"

    run -1 matrixctl report 1 --format markdown
    contains "$output" $'\n- kernels: 1 of 2\n'
    contains "$output" $'\n\n<details><summary>Not covered: <code>kernels</code></summary><code>unreached</code></details>\n\n'
    contains "$output" '&lt;img src=x'
    contains "$output" $'The workload says:\n- '
    lacks "$output" '<b>'
    lacks "$output" '<img'
}

@test "coverage: with one variant, a case only has to run" {
    coverage_job
    sed -i 's/^variants:.*/variants: {only: {}}/' job.yaml
    submit 1
    json '.coverage[0] | .total == 6 and .gaps[:2] == ["skipped", "broken"] and (.gaps | length) == 3'
}

# bats test_tags=thorough
@test "coverage: a page shows new gaps, and the others when asked" {
    needs_browser
    coverage_job
    page 1 report.html submit job.yaml --wait
    browse report.html text:new=.new-gaps text:said=li text:folded=.gaps expand 'text:opened=.gaps .content'
    json '.new == ["New in candidate, and not covered: added, added_too"] and .folded == ["4 gaps", "1 gap", "6 gaps", "1 gap"]'
    json '.said | index("<b>chosen</b>")'
    json '.opened[1] == "unreached" and (.opened[0] | contains("<img src=x"))'
}
