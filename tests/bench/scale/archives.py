"""Moving a long history to another daemon in an archive, and then a night with nothing new."""

import argparse
import contextlib
import sqlite3
import statistics
from pathlib import Path

from meters import Daemon, megabytes, ms, print_table, watch

METRICS, ROUNDS = 5, 6


def fill(state: Path, jobs: int, cases: int) -> None:
    """Each job has two variants."""
    with Daemon(state):
        pass
    numbers = "WITH RECURSIVE k(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM k WHERE n < {})".format
    time = "1000 + abs(random() % 100000) / 1000.0"
    with contextlib.closing(sqlite3.connect(state / "matrix.db")) as db:
        db.executescript(f"""
            BEGIN;
            {numbers(jobs)} INSERT INTO jobs (id, name, state, gate, owner, priority, device, attached, seed,
                settings, submitted_at, measured_at, finished_at)
            SELECT n, 'nightly', 'done', 'pass', 0, 0, 'cpu', 0, 1, '{{"measure":{{"metric":"m1"}}}}',
                n * 86400, n * 86400, n * 86400 FROM k;
            {numbers(2)} INSERT INTO variants (job, position, name, role, revision, dirty, ordinal, device,
                workload, method)
            SELECT id, n, 'v' || n, iif(n = 1, 'baseline', 'candidate'), lower(hex(randomblob(20))), 0,
                measured_at, 'cpu', 'w', 'm' FROM jobs, k;
            {numbers(cases)} INSERT INTO cases SELECT id, n, 'f[n=' || n || ']', 'f', '{{}}' FROM jobs, k;
            INSERT INTO comparisons SELECT job, position, 'v2', 'passed', 'passed', NULL, '[]', 'pass',
                'same', 1, 0.99, 1.01, {ROUNDS}, NULL FROM cases;
            {numbers(ROUNDS)} INSERT INTO rounds SELECT job, c.position, v.name, n, 100,
                json_object('m1', json_array({time}, {time}, {time}))
            FROM cases c JOIN variants v USING (job), k;
            {numbers(METRICS)} INSERT INTO series (name, case_name, variant, metric, device, workload, method,
                unit, better)
            SELECT 'nightly', c.name, v.name, 'm' || n, 'cpu', 'w', 'm', 'ns', 'lower'
            FROM cases c JOIN variants v USING (job), k WHERE job = 1;
            INSERT INTO measurements (job, case_position, series, ordinal, value)
            SELECT c.job, c.position, s.id, c.job * 86400, {time}
            FROM cases c CROSS JOIN series s ON s.case_name = c.name;
            COMMIT;
        """)


def run(arguments: argparse.Namespace, scratch: Path) -> None:
    fill(scratch / "from", arguments.jobs, arguments.cases)
    archive = scratch / "archive.jsonl"
    rows = []
    with Daemon(scratch / "from") as source, Daemon(scratch / "to") as target:
        for night in "", ", with nothing new":
            for daemon, words in (source, ["export", "--layout", "archive"]), (target, ["import"]):
                seconds, peak, waits = watch(daemon, *words, archive)
                memory = f"{peak:.1f} MB", f"{megabytes(daemon.pid, 'VmHWM'):.1f} MB"
                status = f"{ms(statistics.median(waits))}, {ms(max(waits))}"
                rows.append([f"`{words[0]}`{night}", f"{seconds:.1f} s", *memory, status])
    print_table(["", "Time", "The client's peak", "The daemon's peak", "`status`: median, worst"], *rows)
    for path in scratch / "from/matrix.db", archive, scratch / "to/matrix.db":
        print(f"{path.relative_to(scratch)}: {path.stat().st_size / 1e6:.0f} MB")
