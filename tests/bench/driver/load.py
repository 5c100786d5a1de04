"""Keeps every core busy, with processes that stop when the one that started them is gone."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path


def background_share():
    """The share of the machine that is in use now, to show whether an idle run began idle."""

    def ticks():
        fields = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
        return sum(fields), fields[3] + fields[4]

    before = ticks()
    time.sleep(0.25)
    total, idle = (after - earlier for after, earlier in zip(ticks(), before))
    return 1 - idle / max(total, 1)


@contextlib.contextmanager
def applied(load):
    cores = sorted(os.sched_getaffinity(0)) if load == "busy" else []
    burners = [subprocess.Popen([sys.executable, __file__, str(os.getpid()), str(core)]) for core in cores]
    try:
        yield
        if any(burner.poll() is not None for burner in burners):
            raise RuntimeError("a load process ended early, so the machine was not busy throughout")
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


def burn(parent, core):
    """Competes for the core's time and for its caches."""
    os.sched_setaffinity(0, {core})
    source, target = bytearray(os.urandom(2 << 20)), bytearray(2 << 20)
    while os.getppid() == parent:
        target[:] = source
        sum(number * number for number in range(20000))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        burn(int(sys.argv[1]), int(sys.argv[2]))
