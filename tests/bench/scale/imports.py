"""Importing a checkout of Ginkgo's data, or made-up asv results, beside `jq empty` over the same files."""

import contextlib
import hashlib
import itertools
import json
import sqlite3
import statistics
import subprocess
import time

from meters import Daemon, megabytes, ms, print_table, watch

REPEATS = 3


def parse_with_jq(files):
    started = time.perf_counter()
    subprocess.run(["xargs", "-0", "jq", "empty"], input=b"\0".join(map(bytes, files)), capture_output=True)
    return time.perf_counter() - started


def write_asv_results(folder, count):
    """Two machines and two environments, each file with five benchmarks of four cases."""
    columns = ["result", "params", "version", "stats_q_25", "stats_q_75"]
    commits = range(count // 4)
    for machine, environment, day in itertools.product(["one", "two"], ["py3.11", "py3.12"], commits):
        commit = hashlib.sha1(str(day).encode()).hexdigest()
        times = [1e-3 + int(digit, 16) / 7e5 for digit in commit[:4]]
        quartiles = [[time * share for time in times] for share in (0.99, 1.01)]
        row = [times, [["1", "2"], ["'x'", "'y'"]], "ab" * 32, *quartiles]
        result = {
            "commit_hash": commit,
            "date": day * 86_400_000,
            "env_name": environment,
            "params": {"machine": machine},
            "result_columns": columns,
            "results": {f"suite.Sorting.time_{number}": row for number in range(5)},
            "version": 2,
        }
        path = folder / machine / f"{commit[:8]}-{environment}.json"
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
            (path.parent / "machine.json").write_text(json.dumps({"machine": machine, "version": 1}))
        path.write_text(json.dumps(result))


def run_asv(arguments, scratch):
    folder = scratch / "results"
    write_asv_results(folder, arguments.files)
    measure(folder, sorted(folder.glob("*/*-*.json")), scratch)


def run(arguments, scratch):
    measure(arguments.checkout, sorted((arguments.checkout / "data").rglob("*.json")), scratch)


def measure(folder, files, scratch):
    parse_with_jq(files)  # fills the page cache
    rows = []
    for repeat in range(REPEATS):
        peer = parse_with_jq(files)
        state = scratch / str(repeat)
        with Daemon(state) as daemon:
            seconds, peak, waits = watch(daemon, "import", folder)
            memory = f"{peak:.0f} MB, {megabytes(daemon.pid, 'VmHWM'):.0f} MB"
        with contextlib.closing(sqlite3.connect(state / "matrix.db")) as db:
            (cases,) = db.execute("SELECT count(*) FROM cases").fetchone()
        answers = f"{ms(statistics.median(waits))}, {ms(max(waits))}"
        rows.append(
            [f"{cases:,}", f"{peer:.1f} s", f"{seconds:.1f} s", f"{seconds / peer:.1f}", memory, answers]
        )
    print(f"{len(files):,} files, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB\n")
    print_table(
        ["Cases", "`jq empty`", "Import", "Ratio", "Peak: client, daemon", "`status`: median, worst"], *rows
    )
