"""Plants a tenth more in a first call, in CPU time and in peak memory, and counts what matrixd finds.

Build first. Each job has one case with the plant and one without, and default settings. Prints a Markdown
table, and exits with 0 whether or not the targets are met.
"""

from __future__ import annotations

import argparse
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "driver"))

import load  # noqa: E402

from daemon import Daemon  # noqa: E402

METRICS = {
    "first_call": "first_call_ns",
    "first_call_waits": "first_call_ns",
    "cpu": "cpu_ns",
    "cpu_thread": "cpu_ns",
    "peak": "peak_rss_bytes",
}
WORKLOADS = {
    "native": {
        "files": ["bench.c"],
        "build": 'cc -O2 $MATRIX_CFLAGS -shared -fPIC -pthread bench.c -o "$MATRIX_BUILD/bench.so"',
        "workload": {"native": "${MATRIX_BUILD}/bench.so"},
    },
    "python": {"workload": {"python": "bench.py"}, "python": sys.executable},
}
GUESSED_TURNS_PER_MS = 50000
CPU_CALL_NS = 20e3


def run_job(daemon: Daemon, language: str, shape: str, turns_per_ms: int, seed: int) -> dict[str, Any]:
    """The rows, by their plant."""
    spec = {
        "name": "costs",
        "variants": {"baseline": {}, "candidate": {}},
        "env": {"TURNS_PER_MS": turns_per_ms},
        "cases": [shape],
        "axes": {"plant": ["none", "tenth"]},
        **WORKLOADS[language],
    }
    report = daemon.report(spec, f"--seed={seed}")
    return {row["axes"]["plant"]: row for row in report["cases"]}


def calibrate(daemon: Daemon, language: str) -> int:
    """How many turns of the workload's loop take a millisecond."""
    row = run_job(daemon, language, "cpu", GUESSED_TURNS_PER_MS, 0)["none"]
    return int(GUESSED_TURNS_PER_MS * CPU_CALL_NS / row["metrics"]["completed_ns"]["baseline"])


def measure(daemon: Daemon, language: str, shape: str, turns_per_ms: int, jobs: int) -> list[object]:
    started = time.monotonic()
    runs = [run_job(daemon, language, shape, turns_per_ms, seed) for seed in range(1, jobs + 1)]
    planted, plain = ([run[plant]["metrics"][METRICS[shape]] for run in runs] for plant in ("tenth", "none"))
    found = sum(reading.get("verdict") == "slower" for reading in planted)
    alarms = sum(reading.get("verdict") in ("slower", "faster") for reading in plain)
    unsure = sum(reading.get("verdict") in ("unsure", None) for reading in plain)
    leaks = sum(any("leak" in note for note in row["notes"]) for run in runs for row in run.values())
    ratio = statistics.median(reading.get("ratio") or 0 for reading in planted)
    seconds = (time.monotonic() - started) / jobs
    return [f"{found} of {jobs}", f"{ratio:.3f}", f"{alarms} of {jobs}", unsure, leaks, f"{seconds:.1f} s"]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 tests/bench/costs", description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE.parents[2] / "build")
    parser.add_argument("--jobs", type=int, default=20, help="for each row of the table (default: 20)")
    parser.add_argument("--shapes", nargs="+", choices=METRICS, default=list(METRICS))
    parser.add_argument("--languages", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--loads", nargs="+", choices=("idle", "busy"), default=["idle", "busy"])
    options = parser.parse_args()
    print(f"Other processes had {load.background_share():.0%} of the machine at the start.\n")
    columns = "Load,Workload,Plant,Found,Median ratio,False alarms,Unsure with no plant,False leaks,A job"
    print_row(*columns.split(","))
    print_row(*("---" for _ in columns.split(",")))
    with tempfile.TemporaryDirectory() as folder:
        for name in ("bench.c", "bench.py"):
            shutil.copy(HERE / name, folder)
        daemon = Daemon(options.programs.resolve(), Path(folder))
        try:
            turns = {language: calibrate(daemon, language) for language in options.languages}
            for state, language, shape in itertools.product(options.loads, options.languages, options.shapes):
                with load.applied(state):
                    cells = measure(daemon, language, shape, turns[language], options.jobs)
                print_row(state, language, shape, *cells)
        finally:
            daemon.close()


main()
