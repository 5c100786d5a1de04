"""The asv benchmarks that give a number of their own, in place of the time of warm calls."""

from __future__ import annotations

import math
import os
import sys
from typing import Any

from .asv_benchmark import Benchmark
from .call import Action
from .case import Case, Skip

# It imports what asv's does before the clock starts. The time comes last, after whatever the code prints.
_RAW_PROGRAM = """\
import marshal, os, sys, timeit
sys.path[:], statement, setup, number = marshal.loads(sys.stdin.buffer.read())
os.write(int(sys.argv[1]), b"%r" % (timeit.timeit(statement, setup, number=number) / number))
"""


def _time_raw(benchmark: Benchmark, code: Any) -> float:
    import marshal
    import subprocess
    import tempfile
    import textwrap

    statement, setup = code if isinstance(code, tuple) else (code, "")
    if not (isinstance(statement, str) and isinstance(setup, str)):
        raise Skip("error", f"a timeraw_ benchmark returns code, or code and its set-up: not {code!r:.80}")
    order = sys.path, textwrap.dedent(statement), textwrap.dedent(setup), int(benchmark.get("number", 1)) or 1
    variables = {str(name): str(value) for name, value in benchmark.get("env", {}).items()}
    with tempfile.TemporaryFile() as seconds:
        child = subprocess.run(
            [sys.executable, "-c", _RAW_PROGRAM, str(seconds.fileno())],
            input=marshal.dumps(order),
            stderr=subprocess.PIPE,
            env={**os.environ, **variables},
            pass_fds=[seconds.fileno()],
            check=False,
        )
        seconds.seek(0)
        text = seconds.read()
    errors = child.stderr.decode(errors="replace")
    sys.stderr.write(errors)
    if child.returncode or not text:
        said = errors.strip().rpartition("\n")[2]
        raise Skip("error", f"its code ended early, with status {child.returncode}: {said:.300}".rstrip(": "))
    return float(text)


def _peak_bytes() -> int:
    """Unlike getrusage(), this leaves out what the process held before it executed Python."""
    with open("/proc/self/status", "rb") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith(b"VmHWM:"))


def _size_bytes(value: object) -> int:
    """As asv has it: what a shallow copy adds."""
    import copy
    import importlib

    try:
        size = importlib.import_module("pympler.asizeof").asizeof
    except ImportError:
        raise Skip("skip", "mem_ benchmarks need Pympler, as they do in asv: install it") from None
    return int(size([value, copy.copy(value)]) - size([value, value]))


def _to_number(value: Any) -> float:
    if isinstance(value, dict) and {"samples", "number"} <= value.keys():
        import statistics

        value = statistics.median(value["samples"])
    if not hasattr(type(value), "__float__") or math.isinf(value):
        raise Skip("error", f"the benchmark returns {value!r:.80}, which is no finite number")
    if math.isnan(value):
        raise Skip("skip", "the benchmark returns NaN")
    return float(value)


def track(case: Case, benchmark: Benchmark, call: Action, renew: Action) -> None:
    """Serves the case, and gives matrix-run its number. daemon/runner/passes/tracked/ judges those."""
    if benchmark.kind == "peakmem":
        metric, unit, taking = "peakmem_bytes", "bytes", "alone"
        case.measure(call, reset=renew, timed=False)
        value: float = _peak_bytes()
    elif benchmark.kind == "time":
        metric, unit, taking = "completed_ns", "ns", "alone"
        case.measure(call, reset=renew, timed=False)
        case.note("as in asv, only a new process's first call is timed")
        value = case.tally.latest_ns
    else:
        results = []

        def keep() -> None:
            result = call()
            results.append(_time_raw(benchmark, result) if benchmark.kind == "timeraw" else result)

        case.measure(keep, reset=renew, timed=False)
        metric, unit, taking = "tracked", str(benchmark.get("unit", "unit")), "shared"
        case._remark(
            "empty", "what it returns is the measurement" + (f", in {unit}" if unit != "unit" else "")
        )
        if benchmark.kind == "timeraw":
            metric, unit, taking = "completed_ns", "seconds", "often"
            case._remark("empty", "its code runs in another process, and gives no result")
        elif benchmark.kind == "mem":
            metric, unit = "mem_bytes", "bytes"
            results.append(_size_bytes(results.pop()))
        value = _to_number(results[-1])
    if unit == "seconds":
        unit, value = "ns", value * 1e9
    case._remark("metric", metric)
    case._remark("unit", "count" if unit in ("unit", "") else unit)
    case._remark("taking", taking)
    case._remark("value", repr(value))
