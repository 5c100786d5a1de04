"""Loads a Python workload and answers matrix-run's requests about it."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from itertools import islice
from typing import TYPE_CHECKING, Any, Callable, NoReturn

from . import builds, lazy, provenance
from .call import describe_exception
from .case import Case, Skip
from .catalog import Catalog, ModuleCatalog, Values
from .channel import Channel, flush_output

if TYPE_CHECKING:
    from .gpu import Gpu

_MOST_NOTES = 100
_NOTE_LENGTH = 2000


def _extend_path() -> None:
    """Puts the variant's checkout after PYTHONPATH and ahead of installed packages.

    An environment that the variant built for itself goes first instead, so that a package installed from the
    checkout is not hidden by its own unbuilt sources.
    """
    source = os.environ.get("MATRIX_SOURCE")
    roots = [source, os.path.join(os.path.dirname(os.environ["MATRIX_BUILD"]), "source")] if source else []
    trees = [tree for root in dict.fromkeys(roots) for tree in (root, os.path.join(root, "src"))]
    homes = tuple(os.path.realpath(path) + os.sep for path in [os.environ["MATRIX_BUILD"], *trees])
    own_environment = (os.path.realpath(sys.prefix) + os.sep).startswith(homes)
    explicit = {os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path}
    position = len(sys.path) if own_environment else len(explicit)
    sys.path[position:position] = [tree for tree in trees if os.path.isdir(tree)]
    sys.path.append(os.environ["MATRIX_FILES"])


class Surroundings:
    """The current folder and the environment, which no case inherits from another."""

    def __init__(self) -> None:
        self._folder, self._variables = os.getcwd(), dict(os.environb)

    def restore(self) -> None:
        os.chdir(self._folder)
        for name in os.environb.keys() - self._variables.keys():
            del os.environb[name]
        for name, value in self._variables.items():
            if os.environb.get(name) != value:
                os.environb[name] = value


def _open_gpu() -> Gpu | None:
    if "MATRIX_GPU" not in os.environ:
        return None
    from . import gpu

    return gpu.Gpu()


def report(error: BaseException) -> str:
    """Logs the traceback, and returns one line that says where the exception was raised."""
    import traceback

    traceback.print_exception(type(error), error, error.__traceback__)
    frames = traceback.extract_tb(error.__traceback__)
    foreign = [frame for frame in frames if os.path.dirname(frame.filename) != os.path.dirname(__file__)]
    own = [frame for frame in frames if (frame.filename + os.sep).startswith(sys.argv[0] + os.sep)]
    places = [f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in foreign[-1:] + own[-1:]]
    place = f" ({', from '.join(dict.fromkeys(places))})" if own else ""
    return describe_exception(error).strip()[:2000] + place


class Workload:
    def __init__(self, channel: Channel, module: Any, gpu: Gpu | None) -> None:
        self._channel = channel
        self._gpu = gpu
        coverage = getattr(module, "coverage", None)
        self._coverage: Callable[[], dict[str, list[str]]] = coverage if callable(coverage) else dict
        notes = getattr(module, "job_notes", None)
        self._notes: Callable[[], list[str]] = notes if callable(notes) else list
        self._catalog = module if isinstance(module, Catalog) else ModuleCatalog(module)
        self._surroundings = Surroundings()
        self._latest: tuple[str, Values] = "", []

    def _list(self) -> list[str]:
        lines = self._catalog.lines()
        for line in lines:
            self._channel.send(*line)
        return ["ok"] if lines else ["error", self._catalog.why_empty]

    def _describe(self) -> list[str]:
        try:
            for group, names in self._coverage().items():
                self._channel.send("coverable", group, *names)
        except Exception as error:
            return ["fault", f"coverage() failed: {report(error)}"]
        try:
            for note in islice(self._notes(), _MOST_NOTES):
                self._channel.send("job-note", str(note)[:_NOTE_LENGTH])
        except Exception as error:
            return ["fault", f"job_notes() failed: {report(error)}"]
        return ["ok", provenance.describe()]

    def _open(self, current_pass: str, name: str, fields: list[str]) -> list[str]:
        try:
            if self._catalog.load(name):
                self._surroundings = Surroundings()
            self._latest = name, list(zip(fields[0::3], fields[1::3], fields[2::3]))
            axes, function = self._catalog.find(*self._latest)
            if self._gpu:
                self._gpu.make_stream_current()
            case = Case(self._channel, axes, current_pass, self._gpu)
            function(case)
            return case._conclude()
        except Skip as skip:
            return [str(part) for part in skip.args]
        except BaseException as error:
            return ["error" if self._is_sound() else "broken", report(error)]
        finally:
            self._surroundings.restore()
            lazy.forget_loop()

    def _identify(self, listing: str) -> list[str]:
        """Code that cannot be followed, as when it is nested too deeply, can still be measured."""
        try:
            from . import identity

            return ["ok", *identity.load(listing).identify(self._catalog.origin(*self._latest))]
        except BaseException as error:
            print(f"the code of {self._latest[0]} cannot be followed: {error!r}", file=sys.stderr)
            return ["ok"]

    def _is_sound(self) -> bool:
        """After a sticky CUDA error every later call fails, so the next case needs a new process."""
        try:
            if self._gpu:
                self._gpu.fence()
        except BaseException:
            return False
        return True

    def answer(self, request: list[str]) -> list[str]:
        if request[0] == "list":
            reply = self._list()
        elif request[0] == "trace" and self._gpu:
            self._gpu.trace(request[1])
            reply = ["ok"]
        elif request[0] == "describe":
            reply = self._describe()
        elif request[0] == "identify":
            reply = self._identify(request[1])
        else:
            reply = self._open(request[1], request[2], request[3:])
        return reply


def _scatter_heap() -> list[bytes]:
    """Takes a random amount from each of the allocator's size classes.

    Otherwise a side's paths and packages would fix the alignment of its objects, the same way in every round.
    """
    noise = os.urandom(48)
    return [bytes(16 * size + 1) for size, count in enumerate(noise) for _ in range(count % 32)]


def _scatter_holes() -> list[bytes]:
    """Replaces the holes that the imports left in malloc's heap by random ones.

    Arrays land in those holes, so any difference in what two sides import would fix their relative alignment.
    """
    noise = os.urandom(384)
    blocks = [bytes((256 + low) << (1 + high % 7)) for low, high in zip(noise[::2], noise[1::2])]
    return [block for block, low in zip(blocks, noise[::2]) if low % 4]


def _serve(channel: Channel, workload: Workload) -> NoReturn:
    _ballast = _scatter_holes()
    # What the imports left behind is not the workload's garbage: collections need not walk it.
    gc.freeze()
    channel.send("ok")
    while True:
        reply = workload.answer(channel.receive())
        flush_output()
        channel.send(*reply)


def main() -> None:
    """Its arguments are a loader and what that is to load.

    A loader's `run(argument, serve)` calls `serve` with a workload module, an object that has cases(), or a
    Catalog.
    """
    _ballast = _scatter_heap()
    channel = Channel()
    loader = sys.argv[1]
    del sys.argv[:2]
    _extend_path()
    builds.ensure_counted()
    try:
        # The driver reads its variables as it starts, and a module may set them. A whole trace cannot wait,
        # though: it begins before there is a context.
        early = _open_gpu() if "MATRIX_TRACE_DIR" in os.environ else None
        run = importlib.import_module(f".{loader}", __package__).run
        run(sys.argv[0], lambda module: _serve(channel, Workload(channel, module, early or _open_gpu())))
    except BaseException as error:
        message = report(error)
        flush_output()
        channel.send("error", message)
