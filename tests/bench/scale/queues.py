"""The queue's own costs, beside task-spooler's and pueue's."""

import contextlib
import json
import os
import shutil
import sqlite3
import statistics
import sys
import time

from meters import (
    Daemon,
    await_success,
    call,
    context_switches,
    medians_in_turn,
    megabytes,
    ms,
    print_table,
    running,
)

SUBMITS, IDLE_S = 100, 5


def write_spec(path, command):
    path.write_text(json.dumps({"name": "trivial", "check": command}))
    return path


def median_gap(stamps):
    deadline = time.monotonic() + 600
    while not stamps.exists() or len(times := stamps.read_text().split()) < SUBMITS:
        if time.monotonic() > deadline:
            raise RuntimeError(f"the jobs that write {stamps.name} did not all run")
        time.sleep(0.5)
    return statistics.median(float(b) - float(a) for a, b in zip(times, times[1:]))


def beside_peers(scratch, stack):
    """Each queue is filled while it is held, and then drained alone."""
    os.environ.update(
        TS_SOCKET=f"{scratch}/tsp.sock", TMPDIR=str(scratch), PUEUE_CONFIG_PATH=f"{scratch}/p.yml"
    )
    shared = {"pueue_directory": f"{scratch}/pueue", "runtime_directory": str(scratch)}
    (scratch / "p.yml").write_text(json.dumps({"shared": shared}))
    os.mkfifo(scratch / "gate")
    call("tsp", "cat", scratch / "gate")
    stack.callback(call, "tsp", "-K")
    pueue = stack.enter_context(running("pueued"))
    await_success("pueue", "pause")
    daemon = stack.enter_context(Daemon(scratch / "peers"))
    daemon.call("pause")

    def stamp(name):
        return f"date +%s.%N >>{scratch}/{name}.stamps"

    spec = write_spec(scratch / "stamp.json", stamp("matrixd"))
    submits = medians_in_turn(
        SUBMITS,
        lambda: daemon.call("submit", spec),
        lambda: call("tsp", "sh", "-c", stamp("tsp")),
        lambda: call("pueue", "add", "--", stamp("pueue")),
    )
    gaps = []
    for name, release in (
        ("matrixd", lambda: daemon.call("resume")),
        ("tsp", lambda: (scratch / "gate").write_text("")),
        ("pueue", lambda: call("pueue", "start")),
    ):
        release()
        gaps.append(median_gap(scratch / f"{name}.stamps"))
    pids = daemon.pid, pueue.pid
    before = [context_switches(pid) for pid in pids]
    time.sleep(IDLE_S)
    wakes = [context_switches(pid) - count for pid, count in zip(pids, before)]
    print_table(
        ["", "matrixd", "task-spooler", "pueue"],
        ["Submit, median", *map(ms, submits)],
        ["From one job's start to the next's, median", *map(ms, gaps)],
        [f"Wake-ups in {IDLE_S} idle seconds", wakes[0], "", wakes[1]],
        ["Resident when idle", f"{megabytes(pids[0]):.1f} MB", "", f"{megabytes(pids[1]):.1f} MB"],
    )


def multiply_first_job(database, count):
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        for table, key in (
            ("jobs", "id"),
            ("submissions", "job"),
            ("variants", "job"),
            ("transitions", "job"),
        ):
            columns = ", ".join(
                "n" if row[1] == key else row[1] for row in db.execute(f"PRAGMA table_info({table})")
            )
            db.execute(
                f"WITH RECURSIVE k(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM k WHERE n < {count}) "
                f"INSERT INTO {table} SELECT {columns} FROM k, (SELECT * FROM {table} WHERE {key} = 1)"
            )


def with_history(scratch, count):
    """Both have ten finished jobs or more, which is what `status` lists."""
    spec = write_spec(scratch / "true.json", "true")
    for name, size in (("short", 10), ("long", count)):
        with Daemon(scratch / name) as daemon:
            daemon.call("submit", spec, "--wait")
            daemon.call("pause")
        multiply_first_job(scratch / name / "matrix.db", size)
    with Daemon(scratch / "short") as short, Daemon(scratch / "long") as long:
        rows = []
        for words in (["status"], ["submit", spec]):
            calls = (lambda one=one, words=words: one.call(*words) for one in (short, long))
            few, many = medians_in_turn(SUBMITS, *calls)
            rows.append([f"`{words[0]}`, median", ms(few), ms(many), f"{many / few:.2f}"])
    print_table(["", "10 jobs", f"{count:,} jobs", "Ratio"], *rows)


def memory_over_jobs(scratch, count):
    spec = write_spec(scratch / "true.json", "true")
    sizes = {}
    with Daemon(scratch / "many") as daemon:
        for done in range(1, count + 1):
            daemon.call("submit", spec, *(["--wait"] if done % 50 == 0 else []))
            if done % max(1, count // 5) == 0 or done == count // 10:
                sizes[f"{done:,}"] = f"{megabytes(daemon.pid):.1f} MB"
    print_table(["After jobs", *sizes], ["Resident", *sizes.values()])


def run(arguments, scratch):
    if missing := [name for name in ("tsp", "pueue", "pueued") if not shutil.which(name)]:
        print(f"skipped the peers: {', '.join(missing)} not on PATH", file=sys.stderr)
    else:
        with contextlib.ExitStack() as stack:
            beside_peers(scratch, stack)
    with_history(scratch, arguments.history)
    memory_over_jobs(scratch, arguments.jobs)
