"""The spec's variables that choose cases. Each is a list of globs, separated by commas."""

from __future__ import annotations

import difflib
import os
import re
from fnmatch import fnmatchcase
from typing import Iterable, NamedTuple

_PREFIX = "awkward_"


class SettingError(Exception):
    """A variable of the spec has a value that cannot be used."""


class Shape(NamedTuple):
    rows: int
    width: int

    def __str__(self) -> str:
        return f"{self.rows}:{self.width}"

    @property
    def size(self) -> int:
        return self.rows * self.width


def _words(variable: str, default: str) -> list[str]:
    return os.environ.get(variable, "").replace(",", " ").split() or default.split(",")


def is_set(variable: str) -> bool:
    return _words(variable, "") != [""]


def is_named(variable: str, name: str) -> bool:
    """Whether the variable has that very word, and not only a glob that matches it."""
    return name in _words(variable, "")


def _short(name: str) -> str:
    return name[len(_PREFIX) :] if name.startswith(_PREFIX) else name


def _no_match(variable: str, word: str, names: list[str]) -> SettingError:
    by_lower = {_short(name).lower(): name for name in names}
    stem = _short(word).strip("*").lower()
    near = difflib.get_close_matches(stem, by_lower) or [name for name in by_lower if stem in name][:3]
    if near:
        hint = f"did you mean {' or '.join(by_lower[name] for name in near)}?"
    else:
        hint = f"choose from {', '.join(names[:15])}{', ...' if len(names) > 15 else ''}"
    return SettingError(f'{variable} "{word}" matches nothing: {hint}')


def select(variable: str, names: Iterable[str], default: str = "*") -> list[str]:
    """The names that the variable's globs match, in their own order. Every glob must match one."""
    offered = list(dict.fromkeys(names))
    chosen: set[str] = set()
    for glob in _words(variable, default):
        matches = [name for name in offered if fnmatchcase(_short(name), _short(glob))]
        if not matches:
            raise _no_match(variable, glob, offered)
        chosen.update(matches)
    return [name for name in offered if name in chosen]


def choice(variable: str, names: list[str], default: str) -> str:
    value = os.environ.get(variable) or default
    if value not in names:
        raise _no_match(variable, value, names)
    return value


def _family(kernel: str) -> str:
    return _short(kernel).partition("_")[0]


def select_kernels(names: Iterable[str]) -> list[str]:
    """Applies `family` (the word after awkward_, such as ListArray or reduce), then `kernel`."""
    kernels = list(names)
    families = select("family", map(_family, kernels))
    return select("kernel", (kernel for kernel in kernels if _family(kernel) in families))


def shapes() -> list[Shape]:
    found = []
    for word in _words("shape", ""):
        match = re.fullmatch(r"(\d+):(\d+)", word)
        if not match or min(int(match[1]), int(match[2])) < 2:
            raise SettingError(
                f'shape "{word}" is not LISTS:LENGTH, each at least 2: did you mean 32:8, 4096:8 or 32:4096?'
            )
        found.append(Shape(int(match[1]), int(match[2])))
    return list(dict.fromkeys(found))


def timed() -> bool:
    return choice("timed", ["yes", "no"], "yes") == "yes"


def count(variable: str, least: int) -> int:
    text = os.environ.get(variable, "")
    if not re.fullmatch(r"[0-9]+", text) or int(text) < least:
        raise SettingError(f'{variable} "{text}" is not a whole number of at least {least}')
    return int(text)
