"""Counts what Numba compiles. It is the `sitecustomize` of the processes whose first call is measured."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)
_LOG = os.environ.get("MATRIX_JIT_LOG", os.devnull)


class _Listener:
    """Each function that is compiled is lowered once, whatever its decorator. One from the cache is not."""

    def notify(self, event: "Any") -> None:
        step, module = event.data["name"].split()[0], event.data["module"] or ""
        is_lowering = "native" in step and step.endswith("_lowering")
        # Numba's own implementations, such as that of np.sum, are a part of compiling their caller.
        if event.is_start and is_lowering and module.partition(".")[0] != "numba":
            with open(_LOG, "ab") as log:
                log.write(b"p")


class _Finder:
    """Finds nothing. It listens as soon as Numba has loaded its events, and goes on to import more."""

    is_listening = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> None:
        events = sys.modules.get("numba.core.event")
        if self.is_listening or not events or not hasattr(events, "trigger_event"):
            return
        self.is_listening = True
        if "numba:run_pass" in events._builtin_kinds:
            events.register("numba:run_pass", events.Listener.register(_Listener)())


def _give_way() -> None:
    """Imports the module of this name that this one hides, if there is one."""
    this = sys.modules.pop(__name__)
    sys.path[:] = [path for path in sys.path if path != _HERE]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)
        sys.path.insert(0, _HERE)  # the worker counts the entries of PYTHONPATH


if __name__ == "sitecustomize":  # and not run by the worker
    _give_way()
sys.meta_path.insert(0, _Finder())
