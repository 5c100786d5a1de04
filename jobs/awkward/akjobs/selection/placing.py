"""The rules that place each file in which the refs differ. A file that has no rule affects everything."""

from __future__ import annotations

import difflib
import json
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Callable, Iterator

from .. import contracts
from . import package
from .change import Change, Edit, Scope

_CPU_KERNELS = "awkward-cpp/src/cpu-kernels/"
_COMPUTE = "_connect/cuda/_compute.py"
# What CUDA arrays run through, as against what only some of them use.
_CUDA_CORE = ("_backends/cupy.py", "_nplikes/cupy.py", "_kernels.py", "_connect/cuda/__init__.py",
              "_connect/cuda/reducers.py", _COMPUTE)  # fmt: skip
_C_TOKENS = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\\n])*'|\w+|\n(?=\s*\#)|\S)""", re.S
)


@lru_cache(maxsize=None)
def _kernels_by_name() -> dict[str, str]:
    """From the name and from each symbol of the candidate's kernels."""
    kernels = contracts.of("candidate").kernels.items()
    return {word: kernel for kernel, symbols in kernels for word in (kernel, *symbols)}


def _named(text: str) -> frozenset[str]:
    known = _kernels_by_name()
    return frozenset(known[word] for word in re.findall(r"\w+", text) if word in known)


@lru_cache(maxsize=None)
def _c_code(text: str | None) -> str:
    """Without comments and spaces. A line's end matters only to a macro, so those lines are kept."""
    macros = re.findall(r"^\s*#(?:.*\\\n)*.*", re.sub(r"//.*", "", text or ""), re.M)
    return " ".join([*filter(None, _C_TOKENS.findall(text or "")), *("".join(it.split()) for it in macros)])


def _everything(edit: Edit) -> Iterator[Change]:
    yield Change(edit.path, Scope.EVERYTHING, "it cannot be placed")


def _nothing(_edit: Edit) -> Iterator[Change]:
    yield from ()


def _for_others(edit: Edit) -> Iterator[Change]:
    yield Change(edit.path, Scope.UNTESTED, "only users' own C++ includes it", is_new=edit.old is None)


def _extension(edit: Edit) -> Iterator[Change]:
    yield Change(edit.path, Scope.OPERATIONS, "calls of awkward-cpp's extension are not followed")


def _kernels_of_file(path: str, code: str) -> frozenset[str]:
    """A macro can make up the symbols, and then the file's name tells."""
    return _named(f"{PurePosixPath(path).stem} {code}")


def _removed_kernel(edit: Edit) -> frozenset[str]:
    stem = PurePosixPath(edit.path).stem
    return frozenset([stem] if edit.new is None and stem.startswith("awkward_") else [])


def _cpu_kernel(edit: Edit) -> Iterator[Change]:
    """Its own kernels, and those of each file that includes its header or uses a function that it defines."""
    code = _c_code(edit.old) + " " + _c_code(edit.new)
    kernels = _kernels_of_file(edit.path, code) or _removed_kernel(edit)
    marks = {*re.findall(r"\bawkward_\w+", code), f"{PurePosixPath(edit.path).stem}.h"}
    for file in sorted(Path(contracts.of("candidate").folder, _CPU_KERNELS).glob("*")):
        other = _c_code(file.read_text("utf-8", "replace"))
        if marks & set(re.findall(r"[\w.-]+", other)):
            kernels |= _kernels_of_file(file.name, other)
    yield from [Change(edit.path, kernels=kernels)] if kernels else _everything(edit)


def _cuda_kernel(edit: Edit) -> Iterator[Change]:
    kernels = _named(PurePosixPath(edit.path).stem) or _removed_kernel(edit)
    if kernels:
        yield Change(edit.path, kernels=kernels, on_cuda=True)
    else:
        yield Change(edit.path, Scope.EVERYTHING, "it is no single kernel's", on_cuda=True)


def _entries(edit: Edit, split: Callable[[str], dict[str, object]]) -> Iterator[Change]:
    old, new = split(edit.old or ""), split(edit.new or "")
    differing = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    if "" in differing:
        yield from _everything(edit)
    elif differing:
        yield Change(edit.path, kernels=frozenset(differing))


def _specification(edit: Edit) -> Iterator[Change]:
    def split(text: str) -> dict[str, object]:
        parts = ["", *re.split(r"^ {0,2}- name: *(\w+)", text, flags=re.M)]
        return {name: body.rstrip() for name, body in zip(parts[::2], parts[1::2])}

    return (it._replace(also_on_cuda=True) for it in _entries(edit, split))


def _fixtures(edit: Edit) -> Iterator[Change]:
    return _entries(edit, lambda text: {it["name"]: it for it in json.loads(text)["unit-tests"]})


def _listed_kernels(edit: Edit) -> frozenset[str]:
    """The kernels of the changed lines, if each of those is an entry of a table of kernels."""
    lines = difflib.unified_diff((edit.old or "").splitlines(), (edit.new or "").splitlines(), n=0)
    changed = [it[1:].partition("#")[0].strip() for it in list(lines)[2:] if it[0] in "+-"]
    entries = [re.fullmatch(r"""["'](awkward_\w+)["'](: *[\w.]+)?,?""", it) for it in changed if it]
    names = [it[1] for it in entries if it] if all(entries) else []
    return frozenset(_kernels_by_name().get(name, name) for name in names)


def _signatures(edit: Edit) -> Iterator[Change]:
    kernels = _listed_kernels(edit)
    if kernels:
        yield Change(edit.path, kernels=kernels, on_cuda=True)
    else:
        yield Change(edit.path, Scope.EVERYTHING, "every kernel's signature comes from it", also_on_cuda=True)


def _compute_kernels(name: str) -> frozenset[str]:
    """The kernels whose name, or entry in CupyBackend's table, is this function or one of its callers."""
    table = re.findall(
        r'"(\w+)":\s*\(?\s*\w+\.(\w+)', (package.INSTALLED / "_backends/cupy.py").read_text("utf-8")
    )
    reached, waiting = set(), [name]
    while waiting:
        reached.add(waiting[-1])
        users, _ = package.users(waiting.pop(), _COMPUTE)
        waiting += [it for outline, it in users if outline.file == _COMPUTE and it not in reached]
    return _named(" ".join([*reached, *(kernel for kernel, function in table if function in reached)]))


def _on_cuda(file: str, change: Change) -> Change:
    """No CUDA code is run to see who uses it, so its text must tell."""
    unplaced = Change(change.path, name=change.name, why="CUDA calls are not followed")
    kernels = _compute_kernels(change.name) if file == _COMPUTE and change.name else frozenset()
    if kernels:
        return unplaced._replace(kernels=kernels, on_cuda=True)
    if file in _CUDA_CORE:
        return unplaced._replace(scope=Scope.EVERYTHING, on_cuda=True)
    return unplaced._replace(scope=Scope.UNTESTED, is_new=change.is_new)


def _python(edit: Edit) -> Iterator[Change]:
    file = edit.path[len(package.SOURCE) :]
    kernels = _listed_kernels(edit) if file in _CUDA_CORE else None
    if kernels:
        yield Change(edit.path, kernels=kernels, on_cuda=True)
        return
    for change in package.changes(edit):
        is_cuda = re.search("cuda|cupy", file, re.I) or (
            file in _CUDA_CORE and re.search("Cuda|Cupy", change.name)
        )
        yield _on_cuda(file, change) if is_cuda else change


# The first that matches. A * matches slashes too.
_RULES: list[tuple[str, Callable[[Edit], Iterator[Change]]]] = [
    ("*.md *.rst *.cff *.pyi *LICENSE", _nothing),
    (".git* .pre-commit* .readthedocs* .all-contrib* .codecov* codecov.yml", _nothing),
    ("docs/* docs-img/* studies/* benchmarks/* tests/* tests-*/* requirements-test*", _nothing),
    ("awkward-cpp/docs/* header-only/tests/* header-only/examples/*", _nothing),
    ("dev/generate-tests.py dev/*-docs.py", _nothing),
    (f"header-only/layout-builder/*.h {package.SOURCE}*.h", _for_others),
    ("kernel-specification.yml", _specification),
    ("kernel-test-data.json", _fixtures),
    ("dev/generate-kernel-signatures.py", _signatures),
    (f"{_CPU_KERNELS}*.cpp", _cpu_kernel),
    ("awkward-cpp/src/libawkward/* awkward-cpp/src/python/* awkward-cpp/include/awkward/*/*", _extension),
    ("awkward-cpp/rapidjson/* header-only/*.h", _extension),
    (f"{package.SOURCE}_connect/cuda/*.cu", _cuda_kernel),
    (f"{package.SOURCE}*.py", _python),
]


def changes(edit: Edit) -> list[Change]:
    """None, if the edit has no effect on what is installed."""
    if (
        edit.path.endswith((".cpp", ".h"))
        and edit.old
        and edit.new
        and _c_code(edit.old) == _c_code(edit.new)
    ):
        return []
    rules = (rule for globs, rule in _RULES if any(fnmatchcase(edit.path, glob) for glob in globs.split()))
    return list(next(rules, _everything)(edit))
