"""What this interpreter has installed."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from typing import Iterator


def _metadata_files(folder: str) -> Iterator[str]:
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return
    for name in names:
        path = os.path.join(folder, name)
        if name.lower().endswith(".dist-info"):
            yield os.path.join(path, "METADATA")
        elif name.lower().endswith(".egg-info") or name == "EGG-INFO":
            yield os.path.join(path, "PKG-INFO") if os.path.isdir(path) else path


def _name_and_version(path: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        for line in file:
            key, _, value = line.partition(":")
            if key in ("Name", "Version"):
                fields.setdefault(key, value.strip())
            if len(fields) == 2 or line == "\n":
                break
    return fields


def _packages() -> dict[str, str | None]:
    """importlib.metadata would take as long to import as a small job's worker does to start."""
    packages: dict[str, str | None] = {}
    for folder in sys.path:
        for fields in map(_name_and_version, _metadata_files(folder)):
            if "Name" in fields:
                packages.setdefault(re.sub(r"[-_.]+", "-", fields["Name"]).lower(), fields.get("Version"))
    return dict(sorted(packages.items()))


def describe() -> str:
    """The interpreter's share of a variant's environment, as JSON."""
    import json
    import platform

    version = platform.python_version()
    if sys.implementation.name != "cpython":
        version += f" ({platform.python_implementation()})"
    facts = {"python": version, "packages": _packages()}
    if "MATRIX_GPU" in os.environ and "cupy" in sys.modules:
        number = sys.modules["cupy"].cuda.runtime.runtimeGetVersion()
        facts["cuda_runtime"] = f"{number // 1000}.{number % 1000 // 10}"
    elif "MATRIX_GPU" in os.environ and "torch" in sys.modules:
        facts["cuda_runtime"] = sys.modules["torch"].version.cuda
    return json.dumps(facts)
