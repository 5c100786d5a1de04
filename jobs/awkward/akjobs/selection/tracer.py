"""Runs each operation's picks on the candidate, and notes the kernels and the changed code that each uses.

    python -m akjobs.selection.tracer REQUEST ANSWERS

It is a process of its own, so that it sees Awkward being imported, and so that a crash loses one operation.
"""

from __future__ import annotations

import gc
import json
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, Callable

from .change import Code

_PICK_LIMIT_S = 30


class _Tracer:
    def __init__(self, top: str, code: list[Code], modules: list[str]) -> None:
        self._watched: dict[str, list[tuple[int, Code]]] = {f"{top}/{file}": [] for file in modules}
        for number, it in enumerate(code):
            self._watched.setdefault(f"{top}/{it.file}", []).append((number, it))
        self._top = top
        self._code = code
        self.imported: set[str] = set()
        self._start()

    def _start(self) -> None:
        self._lines: dict[int, set[int]] = {}
        self._kernels: set[str] = set()
        self._work = 0

    def on_lookup(self, kernel: str) -> None:
        self._kernels.add(kernel)
        self._work += 1

    def _on_call(self, frame: FrameType, _event: str, _: object) -> Any:
        self._work += 1
        watched = self._watched.get(frame.f_code.co_filename)
        if watched is None:
            return None
        if frame.f_code.co_name == "<module>":
            self.imported.add(frame.f_code.co_filename[len(self._top) + 1 :])
            return None
        start = frame.f_code.co_firstlineno
        seen = [
            self._lines.setdefault(number, set()) for number, it in watched if it.first <= start <= it.last
        ]

        def on_line(frame: FrameType, _event: str, _: object) -> Any:
            for lines in seen:
                lines.add(frame.f_lineno)
            return on_line

        return on_line if seen else None

    def watch(self, call: Callable[[], Any]) -> tuple[Any, dict[str, Any]]:
        """What the call returns, and what it used: for each function, how many of its changed lines."""
        self._start()
        sys.settrace(self._on_call if self._watched else None)
        try:
            result = call()
        finally:
            sys.settrace(None)
        changed = {number: self._code[number].changed for number in self._lines}
        code = [
            [it, len(lines.intersection(changed[it])) if changed[it] else 1]
            for it, lines in self._lines.items()
        ]
        return result, {"code": code, "kernels": sorted(self._kernels), "work": self._work}


def main(request: dict[str, Any], answer: Callable[..., None]) -> None:
    tracer = _Tracer(request["top"], [Code(*it) for it in request["code"]], request["modules"])
    _, use = tracer.watch(lambda: __import__("awkward"))
    answer(on_import=use, imported=sorted(tracer.imported))

    from awkward._backends.numpy import NumpyBackend

    from .. import operation_cases
    from ..hooks import replaced
    from ..selectors import Shape

    lookup = NumpyBackend.__getitem__
    # A function behind a cache would otherwise be seen by the first pick alone.
    caches = [it for it in gc.get_objects() if type(it).__name__ == "_lru_cache_wrapper"]
    caches = [it for it in caches if str(it.__module__).startswith("awkward")]

    def watched_lookup(backend: Any, key: tuple[Any, ...]) -> Any:
        tracer.on_lookup(key[0])
        return lookup(backend, key)

    def trace(pick: operation_cases.Pick) -> dict[str, Any]:
        signal.alarm(_PICK_LIMIT_S)
        for cache in caches:
            cache.cache_clear()
        call, first = tracer.watch(
            lambda: operation_cases.prepare(pick, Shape(*request["shape"]), request["seed"])
        )
        warm = None
        with suppress(Exception):
            warm = tracer.watch(call)[1] if call else None
        return {"first": first, "warm": warm}

    picks = operation_cases.picks()
    with replaced(NumpyBackend, "__getitem__", watched_lookup):
        for name in request["operations"]:
            answer(operation=name, picks=list(map(trace, picks[name])), imported=sorted(tracer.imported))


if __name__ == "__main__":
    with open(sys.argv[2], "w") as answers:
        main(
            json.loads(Path(sys.argv[1]).read_text()),
            lambda **it: print(json.dumps(it), file=answers, flush=True),
        )
