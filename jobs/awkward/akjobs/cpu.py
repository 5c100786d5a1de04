"""The compiled CPU kernels, called through their C symbols."""

from __future__ import annotations

import ctypes
from functools import lru_cache
from typing import Any

from . import side
from .contracts import Specialization


class Record(ctypes.Structure):
    """What every kernel returns. `filename` holds a version and a line number, so it is never compared."""

    _fields_ = (
        ("str", ctypes.c_char_p),
        ("filename", ctypes.c_char_p),
        ("id", ctypes.c_int64),
        ("attempt", ctypes.c_int64),
    )


def has(specialization: Specialization) -> bool:
    return hasattr(side.LIBRARY, specialization.name)


@lru_cache(maxsize=None)
def kernel(specialization: Specialization) -> Any:
    """The kernel as a function of addresses and scalars."""
    types = [ctypes.c_void_p if argument.depth else argument.ctype for argument in specialization.arguments]
    return ctypes.CFUNCTYPE(Record, *types)((specialization.name, side.LIBRARY))
