# shellcheck shell=bash
# For `compare`: turns what `matrixctl --artifacts` left in $saved into the folder that CCCL's workflows publish.
# shellcheck disable=SC2154,SC2016 # `compare` sets the variables, and the backquotes are Markdown

file_safe() {
    local text=${1//[^A-Za-z0-9._-]/_}
    text=${text#_}
    text=${text%_}
    [[ $text == *[^.]* ]] || text=unknown
    echo "$text"
}

# Sets `started` and `artifacts`.
name_artifacts() {
    local gpu=${CCCL_BENCH_GPU_NAME:+$(file_safe "$CCCL_BENCH_GPU_NAME")-} root=${CCCL_BENCH_ARTIFACT_ROOT:-bench-artifacts}
    started=$(date -u +%Y%m%dT%H%M%SZ)
    local usual
    usual=bench-$gpu$(file_safe "$test_label")-$started-$(file_safe "$base_label")
    artifacts=$(realpath -m "$root")/$(file_safe "${CCCL_BENCH_ARTIFACT_TAG:-$usual}")
    if ! mkdir -p "$root" || [ ! -w "$root" ]; then
        refuse "cannot write to $root: set CCCL_BENCH_ARTIFACT_ROOT"
    fi
}

published_name() {
    local name=$1
    [[ $name != *.py ]] || name=py.${name%.py}
    echo "${name//\//.}"
}

ask() {
    jq -r "$@" "$saved/report.json"
}

# The job's log has a heading before each step.
split_log() {
    LOGS=$artifacts/logs awk '
        function published(name) {
            if (sub(/\.py$/, "", name)) name = "py." name
            gsub(/\//, ".", name)
            return name
        }
        function switch_to(name) {
            if (file) close(file)
            file = name ? ENVIRON["LOGS"] "/" name ".log" : ""
            if (file && !seen[file]++) printf "" >file
        }
        /^== configure$/ { switch_to("configure." side); next }
        /^== install$/ { switch_to("py.venv." side); next }
        /^== [0-9-]+T[0-9:]+Z / {
            step = substr($0, length($2) + 5)
            if (step ~ /^building (base|test)$/) side = $NF
            if (step ~ /^(base|test) is already built$/) switch_to("configure." $3)
            else if (step ~ /^building .* of (base|test)$/) switch_to("build." $NF)
            else if (step ~ / of (base|test) is already built$/) switch_to("build." $(NF - 3))
            else if (step ~ /^running .* of (base|test)$/) switch_to("run." $NF "." published(substr(step, 9, length(step) - 16)))
            else switch_to("")
        }
        file { print >>file }' "$saved/job.log"
}

# Usage: join_results FILE...
# Prints one result file for those of several processes. Of a case that ran twice, it has the later run.
join_results() {
    jq -n '
        def gather(key): reduce .[] as $item ({}; .[$item | key | tojson] += [$item]) | [.[]];
        def join_values: map(.values[]?) | gather(.input_string) | map(max_by(.is_active));
        def join_benchmarks: .[0] + {
            axes: ([.[].axes[]?] | gather(.name) | map(.[0] + {values: join_values})),
            states: ([.[].states[]?] | gather(.axis_values) | map(last))};
        [inputs | (input_filename | split("/")[-2]) as $run
            | (.benchmarks[].states[]?.summaries[]?.data[]? | select(.name == "filename").value)
            |= (split("/") | "\(.[-2])/\($run)/\(.[-1])")]
        | .[0] + {benchmarks: (
            if .[0].devices then [.[].benchmarks[]] | gather(.name) | map(join_benchmarks) | [to_entries[] | .value + {index: .key}]
            else map(.benchmarks | gather(.run_name)[]) | gather(.[0].run_name) | map(last[]) end)}' "$@"
}

# Usage: publish_slices FOLDER STEM
# The folder has a numbered one for each process that surveyed some of a target's cases.
publish_slices() {
    local run folder name=${2##*/} files=()
    for run in "$1"/[0-9]*/matrix-slice.json; do
        [ -f "$run" ] || return 0
        run=${run%/*}
        if [ -f "$run/$name.json" ]; then files+=("$run/$name.json"); else files+=("$run/matrix-slice.json"); fi
        [ ! -f "$run/$name.md" ] || cat "$run/$name.md" >>"$2.md"
        for folder in json-bin json-freqs-bin; do
            [ ! -d "$run/$name.$folder" ] || { mkdir -p "$2.$folder" && cp -r "$run/$name.$folder" "$2.$folder/${run##*/}"; }
        done
    done
    join_results "${files[@]}" >"$2.json" || warn "the result files of $name could not be joined"
}

# Usage: publish_target TARGET
publish_target() {
    local name side file
    name=$(published_name "$1")
    echo "$name" >>"$artifacts/meta/selected_targets.txt"
    for side in base test; do
        rm -rf "${artifacts:?}/$side/$name".{json,json-bin,json-freqs-bin,md}
        for file in "$saved/outputs/$side/$1/$name".*; do
            [ ! -e "$file" ] || cp -r "$file" "$artifacts/$side"
        done
        publish_slices "$saved/outputs/$side/$1" "$artifacts/$side/$name"
    done
    if [ -f "$saved/targets/$1.md" ]; then
        cat "$saved/targets/$1.md"
    else
        echo "No case of this target was compared."
    fi | tee "$artifacts/logs/compare.$name.log" >"$artifacts/compare/$name.md"
}

# Sets `failures`. As in CCCL's scripts, a slowdown is a finding and not a failure, unless a limit is given.
find_failures() {
    mapfile -t failures < <(ask --arg limited "$max_regression" \
        --argjson wanted "{\"cub\": ${#native_filters[@]}, \"python\": ${#python_filters[@]}}" '
        def broke: . == "error" or . == "failed";
        def kind: if .name | endswith(".py") then "python" else "cub" end;
        if .state != "done" then .error.message // "the job is \(.state)"
        else
            ([.cases[] | select(.parity, .baseline_parity | broke) | .target] | unique[] | "\(.) failed to build or run"),
            (($wanted | with_entries(select(.value > 0)) | keys) - [.targets[] | select(.status == "selected") | kind]
                | .[] | "no target on both sides matches --\(.)-filter"),
            (select(all(.cases[]; .ratio == null)) | "no case was compared"),
            (select($limited != "" and .gate != "pass") | .reasons[] | select(contains("past")))
        end | gsub("\n"; " ")')
}

# Usage: fact LABEL [VALUE...]
fact() {
    local value label=$1 text=''
    shift
    for value; do
        [ -z "$value" ] || text+="${text:+, }\`\` ${value//$'\n'/ } \`\`"
    done
    [ -z "$text" ] || echo "- $label: $text"
}

print_summary() {
    local target html line
    printf '# Benchmark comparison\n\n'
    fact "Time (UTC)" "$started"
    fact "GPU name" "${CCCL_BENCH_GPU_NAME:-}"
    fact "Base" "$base_label" "$(ask '.variants[0].revision // ""')"
    fact "Test" "$test_label" "$(ask '.variants[1].revision // ""')"
    if [ -n "$repository" ]; then fact Repository "$(sed -E 's|://[^/]*@|://|' <<<"$repository")"; else fact Trees "$base" "$test"; fi
    fact "Build folders" "${CCCL_BENCH_BASE_BUILD_DIR:-}" "${CCCL_BENCH_TEST_BUILD_DIR:-}"
    fact "Device" "$(ask '.variants[1].device // ""')"
    fact "Architecture" "$arch"
    fact "CUB filters" "${native_filters[@]}"
    fact "Python filters" "${python_filters[@]}"
    fact "nvbench arguments" "$args"
    fact "Comparison arguments" "$compare_args"
    fact "Job" "$(ask '.job // ""')"
    fact "Artifacts" "$artifacts"
    echo "- Targets selected: ${#targets[@]}"
    mapfile -t line < <(ask '.targets[]? | select(.status == "missing") | "\(.name) (\(.variants[0]))"')
    fact "Targets on one side only" "${line[@]}"
    ask 'select(.gate) | "- Gate: \(.gate)\(if .reasons != [] then " (\(.reasons | join("; ")))" else "" end)"'
    for line in "${warnings[@]}"; do fact Warning "$line"; done
    for line in "${failures[@]}"; do fact "**Failed**" "$line"; done
    ask '.error.log // empty | "", "    " + split("\n")[]'
    ask '.notes[]? | "", .'
    for target in "${targets[@]}"; do
        html=$(jq -rn --arg name "$(published_name "$target")" '$name | @html')
        line=$(tail -n 1 "$artifacts/compare/$(published_name "$target").md")
        printf '\n<details><summary><code>%s</code>: %s</summary>\n\n' "$html" "$line"
        ask --arg name "$target" '.targets[] | select(.name == $name).errors | to_entries[]
            | "The build of \(.key) ended with:", "", "    " + (.value.log | split("\n")[]), ""'
        cat "$artifacts/compare/$(published_name "$target").md"
        printf '\n</details>\n'
    done
}

write_artifacts() {
    local target
    [ -s "$saved/report.json" ] ||
        jq -n "{error: {message: \"matrixctl exited with status $status, and left no report\"}}" >"$saved/report.json"
    touch "$saved/job.log"
    mkdir -p "$artifacts"/{base,test,compare,logs,meta}
    cp "$saved"/report.* "$artifacts/meta"
    [ ! -f "$saved/timeline.json" ] || cp "$saved/timeline.json" "$artifacts/meta"
    cp "$saved/job.log" "$artifacts/logs"
    split_log
    : >"$artifacts/meta/selected_targets.txt"
    mapfile -t targets < <(ask '.targets[]? | select(.status == "selected") | .name')
    for target in "${targets[@]}"; do
        publish_target "$target"
    done
    find_failures
    print_summary >"$artifacts/summary.md"
}
