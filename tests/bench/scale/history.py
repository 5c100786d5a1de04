"""Queries on two databases that hold the same 100 nights, of few cases and of many."""

import contextlib
import sqlite3
import statistics

from meters import Daemon, medians_in_turn, megabytes, ms, print_table, watch

NIGHTS, FEW_ROWS = 100, 10_000


def fill(state, rows):
    with Daemon(state):
        pass
    numbers = "WITH RECURSIVE k(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM k WHERE n < {})".format
    with contextlib.closing(sqlite3.connect(state / "matrix.db")) as db:
        db.executescript(f"""
            PRAGMA cache_size = -1000000;
            BEGIN;
            {numbers(NIGHTS)} INSERT INTO jobs (id, name, state, gate, owner, priority, device, attached,
                seed, settings, submitted_at, measured_at, finished_at)
            SELECT n, 'nightly', 'done', 'pass', 0, 0, 'cpu', 0, 1, '{{}}', n * 86400, n * 86400, n * 86400
            FROM k;
            INSERT INTO variants (job, position, name, role, revision, dirty, ordinal, device)
            SELECT id, 0, 'default', 'baseline', lower(hex(randomblob(20))), 0, measured_at, 'cpu' FROM jobs;
            {numbers(rows // NIGHTS)} INSERT INTO series
            SELECT n, 'nightly', 'f[n=' || n || ']', 'default', 'completed_ns', 'cpu', 'w', 'm', 'ns',
                'lower', 'w' FROM k;
            INSERT INTO measurements
            SELECT j.id, s.id, s.id, j.measured_at, 1000 + abs(random() % 20), NULL, 'e'
            FROM jobs j CROSS JOIN series s;
            COMMIT;
        """)


def run(arguments, scratch):
    fill(scratch / "small", FEW_ROWS)
    fill(scratch / "large", arguments.rows)
    with Daemon(scratch / "small") as small, Daemon(scratch / "large") as large:
        words = "results", "--case", "f[n=77]", "--format", "json"
        one_case = medians_in_turn(100, lambda: small.call(*words), lambda: large.call(*words))
        columns = []
        for daemon, one in zip((small, large), one_case):
            (idle,) = medians_in_turn(20, lambda daemon=daemon: daemon.call("status"))
            seconds, peak, waits = watch(daemon, "results", "--limit", "0", "--format", "jsonl")
            columns.append(
                [
                    ms(one),
                    f"{seconds:.1f} s",
                    f"{peak:.1f} MB",
                    f"{megabytes(daemon.pid, 'VmHWM'):.1f} MB",
                    ms(idle),
                    f"{ms(statistics.median(waits))}, {ms(max(waits))}",
                ]
            )
    labels = [
        "One case's history, median",
        "A full dump",
        "The client's peak memory",
        "The daemon's peak memory",
        "`status` when idle, median",
        "`status` during the dump: median, worst",
    ]
    print_table(["", f"{FEW_ROWS:,} rows", f"{arguments.rows:,} rows"], *zip(labels, *columns))
