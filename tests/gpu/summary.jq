# From the steps' rows to the criteria, and to what first-contact prints.

def criteria: {
    counts: "Counts are exact",
    known: "The known kernel is within 2% or 1 µs",
    identical: "None of 100 identical real kernels is called changed",
    planted: "3% more work is found in 9 of 10",
    demo: "The demo gives its gain, its regression and its caught bug"
};

# Of a step's rows: the worst result.
def outcome:
    map(.result) as $results
    | first(("failed", "out of time", "not run", "rehearsed", "passed") | select(IN($results[]))) // "not run";

# Of a criterion's steps.
def standing($scripted):
    if $scripted then "not judged"
    elif any(.outcome == "failed") then "NOT MET"
    elif all(select(.kind == "core") | .outcome == "passed") then "met"
    else "not judged" end;

# Of a list of {STEP: ROWS}.
def summary($plan; $host):
    (add // {}) as $rows
    | [$plan | splits("\n") | select(test("^[a-z]")) | [splits(" +")]
        | {step: .[0], kind: .[3], criterion: .[4], rows: ($rows[.[0]] // [])}
        | .outcome = (.rows | outcome)] as $steps
    | {$host, $steps,
       criteria: [criteria | to_entries[] | .key as $key | ($steps | map(select(.criterion == $key))) as $own
           | {name: .key, text: .value, standing: ($own | standing($host.scripted)),
              without: [$own[] | select(.outcome | IN("not run", "out of time")).step]}]};

def padded($width): . + " " * ([$width - length, 1] | max);

def row_line:
    "  " + (.result | if . == "failed" then "FAILED" else . end | padded(13)) + .check
    + (if .found != "" then ": \(.found | gsub("\\s+"; " "))" else "" end)
    + (if .result == "failed" and .wanted != "" then " (wanted: \(.wanted))" else "" end);

def heading:
    .host | if .scripted then "A rehearsal on scripted libraries. No GPU is used, and no time here means anything."
    else "\(.model // "A GPU that NVML does not know") (\(.uuid)), driver \(.driver), matrixd \(.pack.revision)" end;

def conclusion:
    "", "== Summary", heading,
    (.steps[] | .step as $step | .rows[] | select(.result | IN("failed", "not run", "out of time"))
        | .check = (if .check == "The step" then $step else "\($step): \(.check)" end) | row_line),
    ([.steps[] | select(.rows == []).step] | select(. != []) | "  not selected: \(join(", "))"),
    "",
    (.criteria[] | "  " + (.standing | padded(13)) + .text
        + (if .standing == "met" and .without != [] then " (not run: \(.without | join(", ")))" else "" end)),
    "",
    "Steps: " + (.steps | group_by(.outcome) | map("\(length) \(.[0].outcome)") | join(", "));

def exit_status($selected):
    .steps | map(select(.step | IN($selected[])))
    | if any(.outcome == "failed") then 1
      elif any(.outcome == "out of time" or (.outcome == "not run" and .kind == "core" and .criterion != "-")) then 3
      else 0 end;
