"""Awkward's contracts: signatures in kernel-specification.yml, and fixtures in kernel-test-data.json."""

from __future__ import annotations

import ctypes
import filecmp
import hashlib
import json
import os
import re
import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any, Dict, NamedTuple

import numpy as np

from . import exchange, plain_yaml, side
from .selectors import SettingError

Fixture = Dict[str, Any]

_FILES = ("kernel-specification.yml", "kernel-test-data.json")
_FLOATS = {"float": "float32", "double": "float64"}


class Argument(NamedTuple):
    name: str
    dtype: Any
    depth: int  # 0 for a scalar, 1 for an array, 2 for a table of pointers to arrays
    is_output: bool
    is_const: bool  # an input that is not const may be scratch

    @property
    def ctype(self) -> Any:
        kind = np.ctypeslib.as_ctypes_type(self.dtype)
        for _ in range(self.depth):
            kind = ctypes.POINTER(kind)
        return kind

    def __str__(self) -> str:
        return f"{self.dtype}{'*' * self.depth} {self.name}"


class Specialization(NamedTuple):
    name: str  # the C symbol
    kernel: str
    arguments: tuple[Argument, ...]

    @property
    def key(self) -> tuple[Any, ...]:
        """What Awkward's backends look a kernel up by."""
        return (self.kernel, *(argument.dtype.type for argument in self.arguments if argument.depth))


def _argument(entry: dict[str, str]) -> Argument:
    written = entry["type"]
    element = re.sub(r"Const\[|List\[|\]|_t\b", "", written)
    dtype = np.dtype(_FLOATS.get(element, element))
    return Argument(entry["name"], dtype, written.count("List["), entry["dir"] == "out", "Const[" in written)


class Contracts:
    def __init__(self, folder: Path) -> None:
        specification, data = ((folder / name).read_bytes() for name in _FILES)
        self.folder = folder
        self.digest = hashlib.sha256(specification + data).hexdigest()
        kernels = plain_yaml.load(specification.decode())["kernels"]
        self.kernels: dict[str, dict[str, Specialization]] = {
            kernel["name"]: {
                entry["name"]: Specialization(
                    entry["name"], kernel["name"], tuple(map(_argument, entry["args"]))
                )
                for entry in kernel["specializations"]
            }
            for kernel in kernels
        }
        self.definitions: dict[str, str] = {it["name"]: it.get("definition") or "" for it in kernels}
        self.fixtures: dict[str, list[Fixture]] = {
            entry["name"]: entry["tests"] for entry in json.loads(data)["unit-tests"]
        }

    def find(self, other: Specialization) -> Specialization | None:
        """The counterpart of another version's. Awkward looks one up by its types, so it may be renamed."""
        own = self.kernels.get(other.kernel, {})
        return own.get(other.name) or next((it for it in own.values() if it.key == other.key), None)


def _copy(source: Path, target: Path) -> None:
    for file in _FILES:
        if (source / file).exists():
            target.mkdir(exist_ok=True)
            if not (target / file).exists() or not filecmp.cmp(source / file, target / file, shallow=False):
                shutil.copy(source / file, target)


def _folder(name: str) -> Path:
    variable = f"{name}_contracts"
    given = os.environ.get(variable)
    if given and not os.path.isabs(given):
        raise SettingError(f'{variable} "{given}" must be an absolute path')
    if given:
        return Path(given)
    if "MATRIX_SOURCE" not in os.environ:
        raise SettingError(
            f"released packages lack the contracts: pass --set {variable}=DIR, a folder with that "
            f"version's {' and '.join(_FILES)}, such as a checkout of its tag"
        )
    # A side may not read another's checkout. The candidate, listed first in the spec, leaves a copy.
    source, shared = Path(os.environ["MATRIX_SOURCE"]), exchange.folder() / variable
    if name == side.NAME:
        _copy(source, shared)
        return source
    # Under `matrixctl debug` a side runs alone and the exchange is empty, but the seed is the job's.
    kept = Path(os.environ["MATRIX_CACHE"], f"{variable}-{os.environ['MATRIX_SEED']}")
    _copy(shared, kept)
    return shared if shared.exists() else kept


def _check_against_library(contracts: Contracts) -> None:
    """Signatures change under unchanged symbols, so another version's contracts would crash the kernels."""
    wrong = []
    for specializations in contracts.kernels.values():
        for name, specialization in specializations.items():
            installed = getattr(getattr(side.LIBRARY, name, None), "argtypes", None)
            if installed and list(installed) != [argument.ctype for argument in specialization.arguments]:
                wrong.append(name)
    if wrong:
        raise SettingError(
            f"the contracts in {contracts.folder} are not those of the installed library: {len(wrong)} "
            f"signatures differ, such as {wrong[0]}; correct {side.NAME}_contracts, or rebuild awkward-cpp"
        )


@lru_cache(maxsize=None)
def of(name: str) -> Contracts:
    """The contracts of the side "base" or "candidate"."""
    folder = _folder(name)
    try:
        contracts = Contracts(folder)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SettingError(f"cannot read {name}_contracts in {folder}: {error}") from None
    if name == side.NAME:
        _check_against_library(contracts)
    return contracts
