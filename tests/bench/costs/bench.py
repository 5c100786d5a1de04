"""The candidate's case costs more than the baseline's, if its `plant` is not "none"."""

from __future__ import annotations

import os
import threading
import time
from typing import Any

is_ready = False


def spin(turns: int) -> None:
    value = 0
    for turn in range(turns):
        value ^= turn & 127


def planted(case: Any, amount: int) -> int:
    return amount + amount // 10 if case.variant == "candidate" and case.axes["plant"] == "tenth" else amount


def turns_in_us(us: int) -> int:
    return us * int(os.environ["TURNS_PER_MS"]) // 1000


def call_lazily(case: Any, *, waits: bool) -> None:
    turns = planted(case, turns_in_us(50000))

    def call() -> None:
        global is_ready
        if waits and not is_ready:
            time.sleep(1e-6)
        spin(30 if is_ready else turns)
        is_ready = True

    case.measure(call)


def bench_first_call(case: Any) -> None:
    call_lazily(case, waits=False)


def bench_first_call_waits(case: Any) -> None:
    call_lazily(case, waits=True)


def bench_cpu(case: Any) -> None:
    turns = planted(case, turns_in_us(20))
    case.measure(lambda: spin(turns))


def bench_cpu_thread(case: Any) -> None:
    turns = planted(case, turns_in_us(500))

    def call() -> None:
        thread = threading.Thread(target=spin, args=(turns,))
        thread.start()
        thread.join()

    case.measure(call)


def bench_peak(case: Any) -> None:
    block = b"x" * planted(case, 100 << 20)
    case.measure(lambda: block[0])
