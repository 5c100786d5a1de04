"""Makes what Python would import from the user's tree, as through an editable install, the variant's own.

Every interpreter that a job starts imports this, after it has read its .pth files. Its time is part of a
command's, so it imports nothing that is not loaded by then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ORIGIN = os.environ.get("MATRIX_ORIGIN", "") + os.sep
_CHECKOUT = os.environ.get("MATRIX_CHECKOUT", "") + os.sep
_HERE = os.path.dirname(__file__)
# An environment and the daemon's state may both lie within the user's tree.
_APART = tuple(
    home + os.sep
    for home in map(os.path.realpath, (sys.prefix, sys.base_prefix, os.path.dirname(_HERE), _CHECKOUT))
    if not _ORIGIN.startswith(home + os.sep)
)


def _own(path: str) -> str:
    real = os.path.realpath(path) + os.sep
    if not real.startswith(_ORIGIN) or real.startswith(_APART) or "-packages" + os.sep in real:
        return path
    return os.path.normpath(_CHECKOUT + real[len(_ORIGIN) :])


class _Redirected:
    """A finder that an install added, and that knows its modules by their paths."""

    def __init__(self, finder: "Any") -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        spec = self._finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or _own(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        # What the checkout lacks is left to the fence, which refuses it by name.
        if not os.path.exists(_own(spec.origin)):
            return spec
        folders = spec.submodule_search_locations
        return spec_from_file_location(
            name, _own(spec.origin), submodule_search_locations=folders and list(map(_own, folders))
        )


def _is_from_install(finder: "Any") -> bool:
    return "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec")


def _give_way() -> None:
    """Imports the module of this name that this one hides, if there is one."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.path[:] = [path for path in sys.path if path != _HERE]
if "MATRIX_ORIGIN" in os.environ:
    sys.path[:] = [_own(path) if os.path.isabs(path) else path for path in sys.path]
    sys.meta_path[:] = [
        _Redirected(finder) if _is_from_install(finder) else finder for finder in sys.meta_path
    ]
_give_way()
