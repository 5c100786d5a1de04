"""Runs the user's install command in a checkout, without compiling C++ that has been compiled before.

    python install.py COMMAND

The libraries of awkward-cpp are kept under a digest of all that can go into them. Where they are found,
they are put into the new environment, and scikit-build-core is told to package the Python files alone. Only
the standard library is used, since the environment may be empty.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Iterator

# What the top of a checkout has that goes into no library. Everything else is taken to.
_UNCOMPILED = (
    ".*", "*.md", "*.cff", "benchmarks", "docs*", "kernel-test-data.json", "pyproject.toml",
    "requirements-test*", "src", "studies", "tests*",
)  # fmt: skip
_SETTINGS = (
    "CC",
    "CXX",
    "*FLAGS",
    "CMAKE_*",
    "SKBUILD_*",
    "CPATH",
    "*_INCLUDE_PATH",
    "LIBRARY_PATH",
    "PIP_*",
    "UV_*",
)
_ALIGNMENT = "-falign-functions=64 -falign-loops=64"
_MOST_KEPT = 32

_KEPT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "matrix-awkward-cpp"
_SITE = Path(sysconfig.get_path("platlib"))
_LIBRARIES = _SITE / "awkward_cpp" / "lib"


def _matches(name: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _sources() -> Iterator[Path]:
    for top in sorted(Path().iterdir()):
        if not _matches(top.name, _UNCOMPILED):
            yield from (
                it for it in sorted([top, *top.rglob("*")]) if it.is_file() and ".git" not in it.parts
            )


def _toolchain() -> list[str]:
    compiler = subprocess.run(
        "${CXX:-c++} --version", shell=True, capture_output=True, text=True, check=False
    )
    processor = {
        it for it in Path("/proc/cpuinfo").read_text().splitlines() if it.startswith(("flags", "Features"))
    }
    # MATRIX_CFLAGS differs from build to build only in the folder that it names.
    names = [it for it in os.environ if _matches(it, _SETTINGS) and it != "MATRIX_CFLAGS"]
    settings = [f"{name}={os.environ[name]}" for name in names]
    installed = [it.name for it in _SITE.glob("*.dist-info")]
    return [sys.version, compiler.stdout, *sorted(processor), *sorted(settings), *sorted(installed)]


def _key(command: str) -> str:
    words = (word.strip("'\";") for word in command.split())
    scripts = [Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)]
    files = {str(it): hashlib.sha256(it.read_bytes()).hexdigest() for it in [*_sources(), *scripts]}
    return hashlib.sha256(json.dumps([command, _toolchain(), files]).encode()).hexdigest()


def _can_be_kept() -> bool:
    """Turning CMake off must affect awkward-cpp alone. An editable install lists what CMake made."""
    wheels = {it.parent: it.read_text() for it in _SITE.glob("*.dist-info/WHEEL")}
    built = [it for it, text in wheels.items() if "scikit-build-core" in text and "-linux_" in text]
    if len(built) != 1 or not built[0].name.startswith("awkward_cpp-"):
        return False
    origin = built[0] / "direct_url.json"
    folder = json.loads(origin.read_text()).get("dir_info") if origin.exists() else None
    return folder is not None and not folder.get("editable") and _LIBRARIES.is_dir()


def _keep(entry: Path) -> None:
    partial = entry.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    shutil.copytree(_LIBRARIES, partial)
    partial.rename(entry)
    os.utime(entry)
    entries = sorted(_KEPT.glob("*.lib"), key=lambda it: it.stat().st_mtime, reverse=True)
    for old in entries[_MOST_KEPT:]:
        shutil.rmtree(old)


@contextmanager
def _locked() -> Iterator[None]:
    _KEPT.mkdir(parents=True, exist_ok=True)
    with (_KEPT / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _restore(entry: Path) -> None:
    shutil.copytree(entry, _LIBRARIES, dirs_exist_ok=True)
    os.utime(entry)


def main(command: str) -> int:
    # Otherwise a kernel's time moves with where the compiler happens to put it.
    os.environ["CXXFLAGS"] = f"{_ALIGNMENT} {os.environ.get('CXXFLAGS', '')}"
    if shutil.which("ccache"):
        os.environ.setdefault("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    entry = _KEPT / f"{_key(command)}.lib"
    with _locked():
        is_kept = entry.exists()
        if is_kept:
            print(f"awkward-cpp has been compiled before: its libraries come from {entry}", flush=True)
            _restore(entry)
            os.environ["SKBUILD_WHEEL_CMAKE"] = "false"
    status = subprocess.run(["sh", "-ec", command], check=False).returncode
    with _locked():
        if status == 0 and is_kept:
            _restore(entry)  # pip removes them if it replaces a release of awkward-cpp
        elif status == 0 and not entry.exists() and _can_be_kept():
            _keep(entry)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
