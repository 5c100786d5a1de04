"""What the kinds of suite share. Each other module here is one kind, and has:

TITLE, PEER                     the column's title, and what is timed beside matrixd
LANGUAGE                        "native" or "python": whose kernels in workloads/ the cases run
TARGET                          the most that matrixd may take, as a share of the peer's time
spec(context, names)            writes a suite of those cases (see driver/cases.py) in context.scratch, and
                                returns a spec of two variants, of which the second has the plants
peer_seconds(context, names)    times the tool itself on that suite, at its defaults, with builds left out
name_of(row, names)             optional: the case of a report's row, if the row's name does not contain it

Both functions may raise tools.UnavailableError. The modules of driver/ are imported by their bare names.
"""

import contextlib
import dataclasses
import math
import re
import subprocess
import time
from pathlib import Path

from tools import UnavailableError

SUITE_CASES, PLANT, DECIDED_SHARE = 20, "5", 0.95
GLANCE_SECONDS = 0.5
ENVIRONMENTS = Path(__file__).resolve().parents[2] / "environments.bash"


@dataclasses.dataclass
class Job:
    rows: list  # of the report, each with its case's `name`
    decided_seconds: float  # from submission; infinite if too few cases were decided
    seconds: float


def python_with(*requirements):
    """The interpreter of one of the tests' environments."""
    command = ["bash", "-c", '. "$0" && use_quick_python && python_with "$@"', ENVIRONMENTS, *requirements]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise UnavailableError(f"{' '.join(requirements)} cannot be installed")
    return done.stdout.strip()


def seconds_of(function):
    started = time.monotonic()
    function()
    return time.monotonic() - started


def _name_within(row, names):
    return re.search(r"[a-z_]+:\d+:\d+", row["case"])[0]


def _follow(daemon, spec, seed):
    """Runs a job. Returns its report, when each row was first seen in each state, and the job's seconds."""
    started, seen = time.monotonic(), {}
    job = daemon._submit(spec, f"--seed={seed}")["job"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(daemon._command("wait", job), **quiet) as waiter:
        while waiter.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                waiter.wait(GLANCE_SECONDS)
            report = daemon._ask("report", job)
            seconds = time.monotonic() - started
            for row in report["cases"]:
                seen.setdefault((row["case"], row["verdict"], row["rounds"]), seconds)
    if report["state"] != "done":
        raise RuntimeError(f"a job ended as {report['state']}: {report.get('error')}")
    return report, seen, seconds


def run_job(context, kind, spec, names):
    """A case is decided from when the report first shows its last verdict, and its last number of rounds."""
    report, seen, seconds = _follow(context.daemon, spec, context.random.getrandbits(32))
    name_of = getattr(kind, "name_of", _name_within)
    rows = [{**row, "name": name_of(row, names)} for row in report["cases"]]
    if sorted(row["name"] for row in rows) != sorted(names):
        raise RuntimeError(f"the job's cases are not the suite's: {[row['case'] for row in rows]}")
    moments = sorted(
        math.inf if row["verdict"] in (None, "unsure") else seen[row["case"], row["verdict"], row["rounds"]]
        for row in rows
    )
    return Job(rows, moments[math.ceil(DECIDED_SHARE * len(rows)) - 1], seconds)
