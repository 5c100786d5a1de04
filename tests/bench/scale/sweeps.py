"""Handing a sweep to Slurm, beside as many bare calls of sbatch. The jobs are held, so none of them runs."""

import json
import os
import subprocess
import time

from meters import Daemon, call, print_table


def count_pending():
    return subprocess.check_output(["squeue", "--noheader", "--states=pending"]).count(b"\n")


def hand_over(size, scratch):
    spec = scratch / "job.yaml"
    spec.write_text(
        json.dumps({"name": "wide", "sweep": {"n": list(range(size))}, "executor": "held", "check": "true"})
    )
    with Daemon(scratch / str(size)) as daemon:
        started = time.perf_counter()
        daemon.call("submit", spec)
        while count_pending() < size:
            time.sleep(0.2)
        return time.perf_counter() - started, daemon.call("cancel", "wide")


def run(arguments, scratch):
    if "IN_TEST_SLURM" not in os.environ:
        raise SystemExit("this floods a cluster with jobs: run it under tests/with-slurm")
    (scratch / "matrixd").mkdir()
    rows = []
    for size in (250, 1000):
        slurm = {"work_dir": str(scratch / f"work-{size}"), "build": "node", "options": ["--hold"]}
        (scratch / "matrixd/config.yaml").write_text(json.dumps({"executors": {"held": {"slurm": slurm}}}))
        seconds, cancelling = hand_over(size, scratch)
        peer = sum(call("sbatch", "--hold", "--job-name=peer", "--wrap=true") for _ in range(size))
        call("scancel", "--name=peer")
        rows.append(
            [f"{size:,}", f"{peer:.1f} s", f"{seconds:.1f} s", f"{seconds / peer:.1f}", f"{cancelling:.1f} s"]
        )
    print_table(["Jobs", "`sbatch` alone", "The sweep", "Ratio", "Cancelling it"], *rows)
