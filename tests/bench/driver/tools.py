"""What all experiments share: their context, and a way to run programs."""

import dataclasses
import random
import shlex
import subprocess
import sys
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


class UnavailableError(Exception):
    """Something that is not installed. What needs it is skipped, by name."""


@dataclasses.dataclass
class Context:
    daemon: object
    scratch: Path  # removed when the driver ends
    cache: Path  # kept between runs
    scale: float
    random: random.Random

    def count(self, full, least=1):
        return max(least, round(full * self.scale))


def say(text):
    print(text, file=sys.stderr, flush=True)


def output_of(*command, allowed=(0,), **options):
    command = [str(word) for word in command]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    if done.returncode not in allowed:
        raise RuntimeError(
            f"{shlex.join(command)[:300]} exited with {done.returncode}\n"
            f"{done.stdout[-2000:]}{done.stderr[-2000:]}"
        )
    return done.stdout
