"""A private daemon, and ways to time and weigh processes."""

import contextlib
import os
import re
import statistics
import subprocess
import time
from pathlib import Path


def call(*command, **options):
    """Returns the seconds from spawn to exit."""
    started = time.perf_counter()
    subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - started


def await_success(*command):
    deadline = time.monotonic() + 60
    while subprocess.run([str(word) for word in command], capture_output=True).returncode != 0:
        if time.monotonic() > deadline:
            raise RuntimeError(f"{command[0]} never answered")
        time.sleep(0.02)


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


class Daemon(contextlib.ExitStack):
    def __init__(self, state):
        super().__init__()
        self.client = ["matrixctl", "--socket", f"{state}.sock"]
        self.pid = self.enter_context(running("matrixd", "--state-dir", state, *self.client[1:])).pid
        await_success(*self.client, "status")

    def call(self, *words):
        return call(*self.client, *words, stderr=subprocess.DEVNULL)


def medians_in_turn(count, *functions):
    """Calls the functions in turn, so that a drifting machine favours none."""
    return [statistics.median(times) for times in zip(*([f() for f in functions] for _ in range(count)))]


def megabytes(pid, field="VmRSS"):
    found = re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    return int(found[1]) * 1024 / 1e6 if found else 0


def context_switches(pid):
    texts = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(int(count) for text in texts for count in re.findall(r"ctxt_switches:\s*(\d+)", text))


def watch(daemon, *words):
    """Runs matrixctl while another client asks for the status.

    Returns its seconds, its peak megabytes, and the seconds of each of the other's requests.
    """
    started, peak, waits = time.perf_counter(), 0, []
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*daemon.client, *map(os.fspath, words)], **quiet) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid, "VmHWM"))
            waits.append(daemon.call("status"))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
    if process.returncode not in (0, 2):
        raise RuntimeError(f"matrixctl {words[0]} exited with {process.returncode}")
    return time.perf_counter() - started, peak, waits


def ms(seconds):
    return f"{seconds * 1e3:.1f} ms"


def print_table(header, *rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
