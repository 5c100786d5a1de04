"""Importing a checkout of Ginkgo's data, beside `jq empty` over the same files."""

import contextlib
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


def run(arguments, scratch):
    files = sorted((arguments.checkout / "data").rglob("*.json"))
    parse_with_jq(files)  # fills the page cache
    rows = []
    for repeat in range(REPEATS):
        peer = parse_with_jq(files)
        state = scratch / str(repeat)
        with Daemon(state) as daemon:
            seconds, peak, waits = watch(daemon, "import", arguments.checkout)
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
