"""The conversation with matrix-run: lines of tab-separated fields on descriptor 3."""

from __future__ import annotations

import faulthandler
import os
import re
import resource
import sys
from typing import Callable, ClassVar, NoReturn

from .clock import Clock

_FD = 3
_ESCAPES = {ord("\\"): "\\\\", ord("\t"): "\\t", ord("\n"): "\\n", 0: "\\\\0"}
_UNESCAPES = {"t": "\t", "n": "\n"}


def _unescape(field: str) -> str:
    if "\\" not in field:
        return field
    return re.sub(r"\\(.)", lambda match: _UNESCAPES.get(match[1], match[1]), field)


def _usage() -> tuple[int, int]:
    """The CPU time of other threads and of children, and the largest child's peak of memory."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    others = Clock.process_ns() - Clock.thread_ns()
    return others + int((children.ru_utime + children.ru_stime) * 1e9), children.ru_maxrss * 1024


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and not stream.closed:
            stream.flush()


class Channel:
    at_end: ClassVar[Callable[[], object] | None] = None  # for a kind that `tears_down`

    def __init__(self) -> None:
        os.set_inheritable(_FD, False)
        self._input = os.fdopen(_FD, "rb", closefd=False)
        self._output = os.fdopen(_FD, "wb", closefd=False)
        # matrix-run finds the place of a crash in the traceback.
        faulthandler.enable(_FD, all_threads=False)
        os.register_at_fork(after_in_child=faulthandler.disable)

    def send(self, *fields: object) -> None:
        line = "\t".join([str(field).translate(_ESCAPES) for field in fields]) + "\n"
        self._output.write(line.encode("utf-8", "backslashreplace"))
        self._output.flush()

    @staticmethod
    def _end() -> NoReturn:
        try:
            if Channel.at_end:
                Channel.at_end()
                flush_output()
        finally:
            os._exit(0)

    def receive(self) -> list[str]:
        """The next request. Exits when matrix-run has gone."""
        while True:
            line = self._input.readline()
            if not line:
                self._end()
            if line != b"usage\n":
                return [_unescape(field) for field in os.fsdecode(line[:-1]).split("\t")]
            self.send("ok", *_usage())
