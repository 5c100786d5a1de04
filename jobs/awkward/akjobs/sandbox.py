"""Calls functions in a forked process. A crash there is an answer, where in the worker it would be an error
blamed on whichever case was open."""

from __future__ import annotations

import faulthandler
import os
import pickle
import resource
import signal
import traceback
from contextlib import suppress
from typing import Any, BinaryIO, Callable, NamedTuple, NoReturn, TypeVar

Result = TypeVar("Result")

# The limit on a call is in CPU time, so that a busy machine makes no hang. This one is for a deadlock.
_WALL_SECONDS = 300


class CrashError(Exception):
    def __init__(self, status: int) -> None:
        self.signal = signal.Signals(os.WTERMSIG(status)) if os.WIFSIGNALED(status) else None
        self.is_hang = self.signal in (signal.SIGVTALRM, signal.SIGALRM)
        self.is_bad_access = self.signal in (signal.SIGSEGV, signal.SIGBUS)
        cause = f"crashes with {self.signal.name}" if self.signal else "ends its process"
        super().__init__("hangs" if self.is_hang else cause)


class _Child(NamedTuple):
    pid: int
    requests: BinaryIO
    replies: BinaryIO


def _serve(requests: BinaryIO, replies: BinaryIO) -> NoReturn:
    try:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        while True:
            function, arguments, cpu_seconds = pickle.load(requests)
            signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
            signal.alarm(_WALL_SECONDS)
            try:
                reply = function(*arguments), ""
            except Exception:
                reply = None, traceback.format_exc()
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.alarm(0)
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
    finally:
        os._exit(0)


def _fork() -> _Child:
    request_out, request_in = os.pipe()
    reply_out, reply_in = os.pipe()
    pid = os.fork()
    for end in (request_out, reply_in) if pid else (request_in, reply_out):
        os.close(end)
    if pid == 0:
        _serve(os.fdopen(request_out, "rb"), os.fdopen(reply_in, "wb"))
    return _Child(pid, os.fdopen(request_in, "wb"), os.fdopen(reply_out, "rb"))


class _Sandbox:
    """One process serves every call, until it dies or is dismissed. It ends with the worker too."""

    def __init__(self) -> None:
        self._child: _Child | None = None

    def dismiss(self) -> None:
        """The next call gets a new process, with none of the damage that earlier ones may have done."""
        if self._child:
            self._reap(self._child)

    def _reap(self, child: _Child) -> int:
        self._child = None
        with suppress(BrokenPipeError):
            child.requests.close()
        child.replies.close()
        return os.waitpid(child.pid, 0)[1]

    def call(self, function: Callable[..., Result], *arguments: Any, cpu_seconds: float) -> Result:
        """Everything goes by pickle. Raises CrashError if the call does not return."""
        child = self._child = self._child or _fork()
        result: Result
        try:
            pickle.dump((function, arguments, cpu_seconds), child.requests, pickle.HIGHEST_PROTOCOL)
            child.requests.flush()
            result, problem = pickle.load(child.replies)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise CrashError(self._reap(child)) from None
        if problem:
            raise RuntimeError(problem)
        return result


# A fork costs as much as a small case, so the cases share one process.
_sandbox = _Sandbox()
call = _sandbox.call
dismiss = _sandbox.dismiss
