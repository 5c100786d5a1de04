"""A private matrixd, driven through matrixctl as a user would."""

import json
import subprocess
import time

from tools import output_of

GATE_STATUSES = (0, 1, 3)


class Daemon:
    def __init__(self, programs, folder):
        self._client = programs / "matrixctl"
        self._spec = folder / "spec.json"
        # matrixd lives as long as `cat`, which lives as long as this process holds the pipe.
        command = ["sh", "-c", 'echo "$MATRIX_SOCKET"; exec cat']
        self._process = subprocess.Popen(
            [programs / "matrixd", "--state-dir", folder / "state", "--", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._socket = self._process.stdout.readline().strip()
        if not self._socket:
            raise RuntimeError("matrixd did not start")

    def close(self):
        self._process.communicate()

    def _command(self, *words):
        return [str(word) for word in (self._client, *words, "--socket", self._socket, "--format", "json")]

    def _ask(self, *words):
        return json.loads(output_of(*self._command(*words), allowed=GATE_STATUSES))

    def _submit(self, spec, *options):
        self._spec.write_text(json.dumps(spec))
        return self._ask("submit", self._spec, *options)

    def report(self, spec, *options):
        report = self._submit(spec, "--wait", *options)
        _summarize(report)
        return report

    def prepare(self, spec):
        """Fills the build cache."""
        _summarize(self._submit({**spec, "axes": {"case": spec["axes"]["case"][:1]}}, "--wait", "--rounds=1"))

    def run(self, spec, seed, timed):
        """With `timed`, a case that has no time is an error."""
        started = time.monotonic()
        report = self._submit(spec, "--wait", "--verdicts-only", f"--seed={seed}")
        return {**_summarize(report, timed), "seed": seed, "seconds": time.monotonic() - started}

    def run_file(self, path, *options):
        """A job with nothing left out, some of whose cases may be skipped."""
        started = time.monotonic()
        report = self._ask("submit", path, "--wait", *options)
        return {**_summarize(report, timed=False), "seconds": time.monotonic() - started}

    def race(self, spec, seed, limit_s):
        """Runs a job to its end, and counts the cases that had their final verdict within the limit."""
        started = time.monotonic()
        job = self._submit(spec, f"--seed={seed}")["job"]
        early = None
        command = self._command("wait", job)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as waiter:
            try:
                waiter.wait(started + limit_s - time.monotonic())
            except subprocess.TimeoutExpired:
                early = self._ask("report", job)
        seconds = time.monotonic() - started
        report = self._ask("report", job)
        final = {(row["case"], row["verdict"], row["rounds"]) for row in report["cases"]}
        decided = sum(
            row["verdict"] not in (None, "unsure") and (row["case"], row["verdict"], row["rounds"]) in final
            for row in (early or report)["cases"]
        )
        return {**_summarize(report), "seed": seed, "seconds": seconds, "decided_in_time": decided}


def _summarize(report, timed=True):
    if report["state"] != "done":
        raise RuntimeError(f"a job ended as {report['state']}: {json.dumps(report)[:2000]}")
    rows = []
    for row in report["cases"]:
        times = row["metrics"]["completed_ns"]
        if timed and times["value"] is None:
            raise RuntimeError(f"{row['case']} was not timed: {row['parity']}, {row['detail']}")
        rows.append(
            {
                "case": (row.get("axes") or {}).get("case", row["case"]),
                "baseline_ns": times["baseline"],
                "value_ns": times["value"],
                **{
                    key: row.get(key)
                    for key in ("parity", "verdict", "ratio", "low", "high", "rounds", "notes")
                },
            }
        )
    return {"gate": report["gate"], "timing": report.get("timing"), "cases": rows}
