"""What this interpreter has, found without importing it.

installed.py lacking MODULE[==VERSION]...   prints those that it lacks
installed.py library NAME                   prints its path in NVIDIA's wheels, if they have it
installed.py packages                       prints every package
"""

from __future__ import annotations

import importlib.metadata
import importlib.util
import sys
from pathlib import Path


def version_of(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return ""


def is_present(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its parent is missing
        return False


def print_lacking(requirements: list[str]) -> None:
    for requirement in requirements:
        module, _, wanted = requirement.partition("==")
        if not is_present(module) or wanted not in ("", version_of(module)):
            print(requirement)
        elif version_of(module).endswith("+cpu"):
            print(f"{module} with CUDA")


def print_library(name: str) -> None:
    paths = [path for folder in sys.path for path in sorted(Path(folder).glob(f"nvidia/*/lib/{name}.so.*"))]
    if paths:
        print(paths[0])


def print_packages() -> None:
    print(sys.version)
    for line in sorted(
        f"{one.metadata['Name']}=={one.version}" for one in importlib.metadata.distributions()
    ):
        print(line)


if __name__ == "__main__":
    if sys.argv[1] == "lacking":
        print_lacking(sys.argv[2:])
    elif sys.argv[1] == "library":
        print_library(sys.argv[2])
    else:
        print_packages()
