#!/usr/bin/env bats
# Reports of jobs whose stored rows are unusual.
# shellcheck disable=SC2154 # `run` sets $output
# bats file_tags=sanitize

load helpers
load harness

sql() {
    sqlite3 "$STATE/matrix.db" "$@"
}

# Job 1, whose one case `f` is the same on both variants.
stored_job() {
    harness_job 'measure: {rounds: 1}' 'gate: {unsure: pass}' <<<'entry f 10'
    submit 0
}

@test "a job that is done without a gate does not pass" {
    stored_job
    sql 'UPDATE jobs SET gate = NULL'
    run -3 matrixctl report 1
    run -3 matrixctl report 1 --format json
}

@test "a report keeps a null reference and an empty list of targets, and CSV has the row's own verdict" {
    stored_job
    sql <<'END'
INSERT INTO variants (job, position, name, role, dirty) VALUES (1, 2, 'exact', 'reference', 0);
INSERT INTO series VALUES (99, 'harness', 'f', 'exact', 'time_ns', '', '', '', 'ns', 'lower', NULL);
INSERT INTO measurements VALUES (1, 0, 99, 0, NULL, 'too quick', NULL);
UPDATE jobs SET findings = '{"targets": []}';
UPDATE comparisons SET verdict = 'unsure', more = '{"metrics": {"time_ns": {"verdict": "faster"}}}';
END
    run -0 matrixctl report 1 --format json
    json '.targets == [] and (row("f").metrics.time_ns | has("reference") and .reference == null)'
    run -0 matrixctl report 1 --format jsonl
    json '.metrics.time_ns | has("reference") and .reference == null'
    run -0 matrixctl report 1 --format csv
    contains "$output" ",unsure,"
}

@test "words that were masked as secrets do not hide a report, its bisection or history" {
    stored_job
    sql <<'END'
UPDATE comparisons SET more = '{"better": "(withheld)"}';
UPDATE series SET better = 'sideways';
UPDATE jobs SET settings = json_set(settings, '$.measure.better', '(withheld)'), findings = '{"bisect":
    {"confirmed": true, "revision": "abc", "kind": "(withheld)", "steps": [{"result": "(withheld)"}]}}';
END
    run -0 matrixctl report 1
    contains "$output" "The first bad commit is abc"
    run -0 matrixctl changes
    contains "$output" "0 steps in 2 series"
}
