# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands these
# The results: a folder for each step, with its evidence and a row for each check, and the archive of them all.

RESULTS_MAX_BYTES=$((16 * 1000 * 1000))

# Usage: results_add RESULT CHECK WANTED FOUND
results_add() {
    jq -nc --arg result "$1" --arg check "$2" --arg wanted "$3" --arg found "$4" \
        '{$result, $check, $wanted, found: $found[:600]}' >>"$STEP/rows.jsonl"
}

# Usage: results_summarize EXPRESSION JQ_ARGUMENT...
results_summarize() {
    jq -L "$ROOT/tests/gpu" -r "include \"summary\"; $1" "${@:2}"
}

# Usage: results_open FILE
# Goes on from that file if it exists.
results_open() {
    local identity='if .scripted then "scripted libraries" else .model end' before now
    RESULTS=$SCRATCH/results
    if [ -e "$1" ]; then
        if ! tar -xzf "$1" -C "$SCRATCH" --no-same-owner results 2>/dev/null || [ ! -e "$RESULTS/host.json" ]; then
            quit 2 "$1 does not hold results of first-contact"
        fi
        before=$(jq -r "$identity" "$RESULTS/host.json")
        now=$(jq -r "$identity" "$SCRATCH/host.json")
        [ "$before" = "$now" ] || quit 2 "$1 has results from $before, and this host has $now: name another file"
    fi
    mkdir -p "$RESULTS/steps"
    cp "$SCRATCH/host.json" "$RESULTS"
}

# Usage: results_step_passed STEP
results_step_passed() {
    local rows=$RESULTS/steps/$1/rows.jsonl
    [ -e "$rows" ] && [[ $(results_summarize outcome --slurp "$rows") =~ ^(passed|rehearsed)$ ]]
}

# Usage: results_begin_step STEP
# An earlier try at it is kept.
results_begin_step() {
    local try=1
    export STEP=$RESULTS/steps/$1
    if [ -e "$STEP/step.log" ]; then
        while [ -e "$RESULTS/earlier/$1.$try" ]; do
            try=$((try + 1))
        done
        mkdir -p "$RESULTS/earlier"
        mv "$STEP" "$RESULTS/earlier/$1.$try"
    fi
    mkdir -p "$STEP"
    : >"$STEP/rows.jsonl"
    cp "$SCRATCH/host.json" "$STEP"
}

# A job that was stopped gave no report, but the daemon's state has its log and its journal.
results_keep_last_job() {
    local last file
    last=$(printf '%s\n' "$SCRATCH"/state/jobs/[0-9]* | sort -V | tail -n 1)
    for file in "$last"/*{log,.jsonl}; do
        [ -f "$file" ] || continue
        mkdir -p "$STEP/last-job"
        cp "$file" "$STEP/last-job"
    done
}

# Usage: results_end_step SECONDS
results_end_step() {
    echo "$1" >"$STEP/seconds"
    [ ! -e "$STEP/shown.txt" ] || cat "$STEP/shown.txt"
    results_summarize row_line "$STEP/rows.jsonl"
}

results_write_summary() {
    local files=("$RESULTS"/steps/*/rows.jsonl)
    [ -e "${files[0]}" ] || files=(/dev/null)
    results_summarize '[reduce inputs as $row ({}; .[input_filename | split("/")[-2]] += [$row])] | summary($plan; $host[0])' \
        --null-input --rawfile plan "$ROOT/tests/gpu/plan" --slurpfile host "$RESULTS/host.json" "${files[@]}" \
        >"$RESULTS/summary.json"
    results_summarize 'heading, (.steps[] | select(.rows != []) | "== \(.step)", (.rows[] | row_line)), conclusion' \
        "$RESULTS/summary.json" >"$RESULTS/summary.txt"
}

# Keeps the first half of the largest file, and says so.
results_halve_largest() {
    local size file
    read -r size file < <(shopt -s globstar && stat -c '%s %n' "$RESULTS"/**/*.* | sort -rn)
    truncate -s $((size / 2)) "$file"
    echo "${file#"$RESULTS"/} was cut from $size to $((size / 2)) bytes" | tee -a "$RESULTS/cut.txt" >&2
}

# Usage: results_save FILE
results_save() {
    results_write_summary
    while true; do
        tar -czf "$1.part" -C "$SCRATCH" results || quit 2 "cannot write $1"
        (($(stat -c %s "$1.part") > RESULTS_MAX_BYTES)) || break
        results_halve_largest
    done
    mv "$1.part" "$1"
}

results_print_heading() {
    results_summarize '{host: .} | heading' "$RESULTS/host.json"
}

# Usage: results_conclude FILE STEP...
# Prints the summary of all results, and returns the exit status that those steps earn.
results_conclude() {
    results_save "$1"
    results_summarize conclusion "$RESULTS/summary.json"
    echo "The results are in $1"
    return "$(results_summarize 'exit_status($steps / " ")' --arg steps "${*:2}" "$RESULTS/summary.json")"
}
