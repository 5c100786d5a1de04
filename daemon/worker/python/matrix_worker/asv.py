"""Loads an asv benchmark folder. docs/asv.md has the conventions.

Only a variant's first process imports the whole suite. It lists the benchmarks in the variant's folder, and
later ones import just the modules of their cases.

After the suite's path come that folder, and 0 or 1 for whether to import those modules at once, and for
whether to compare results.
"""

from __future__ import annotations

import functools
import importlib
import importlib.machinery
import importlib.util
import os
import sys
from contextlib import suppress
from itertools import product, takewhile
from typing import Callable, NoReturn

from . import asv_case, bytecode, inputs, seeds
from .asv_benchmark import Benchmark
from .asv_folder import Folder, Listing
from .case import Case, Skip
from .catalog import Catalog, Found, Values
from .origin import Origin


class _RunnerStandIn:
    """The last finder, so it serves asv_runner.benchmarks.mark only where that is not installed."""

    _PACKAGES = ("asv_runner", "asv_runner.benchmarks")

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name in self._PACKAGES:
            return importlib.machinery.ModuleSpec(name, None, is_package=True)
        if name != "asv_runner.benchmarks.mark":
            return None
        path = os.path.join(os.path.dirname(__file__), "asv_mark.py")
        return importlib.util.spec_from_file_location(name, path)


def _find_conf_dir(root: str) -> str:
    folder = os.path.dirname(root)
    while folder != os.sep:
        if any(os.path.exists(os.path.join(folder, name)) for name in ("asv.conf.json", "asv.conf.jsonc")):
            return folder
        folder = os.path.dirname(folder)
    return os.path.dirname(root)


def _set_variables(root: str) -> None:
    os.environ.setdefault("ASV", "true")
    os.environ.setdefault("ASV_CONF_DIR", _find_conf_dir(root))
    os.environ.setdefault("ASV_ENV_DIR", sys.prefix)
    os.environ.setdefault("ASV_BUILD_DIR", os.getcwd())
    os.environ.setdefault("ASV_COMMIT", os.environ["MATRIX_REVISION"])
    # asv installs the project, so a benchmark's own Python children import it, wherever they start.
    ahead = takewhile(lambda path: path != os.path.dirname(functools.__file__), sys.path)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(os.path.isdir, ahead))


def _import_package(name: str, root: str) -> None:
    """Under the folder's name, as in asv, and without putting its neighbours on the path."""
    path = os.path.join(root, "__init__.py")
    spec = importlib.util.spec_from_file_location(name, path, submodule_search_locations=[root])
    assert spec is not None
    assert spec.loader is not None
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    if os.path.exists(path):
        with seeds.seeded(name):
            spec.loader.exec_module(package)


class Suite(Catalog):
    why_empty = "the folder has no benchmark: asv's are named time_*, timeraw_*, track_*, peakmem_* or mem_*"

    def __init__(self, folder: Folder, listing: Listing, *, compares: bool) -> None:
        self._compares = compares
        self._folder = folder
        self._entries, self._failures = listing
        self._latest: Origin | None = None

    def lines(self) -> list[tuple[str, ...]]:
        lines: list[tuple[str, ...]] = []
        for name, (_, _, _, axes) in self._entries.items():
            for texts in product(*axes.values()):
                lines.append(("case", name, *(field for pair in zip(axes, texts) for field in pair)))
        return lines + [("unloaded", prefix, *names) for prefix, (_, names) in self._failures.items()]

    def load(self, name: str) -> bool:
        if name not in self._entries or self._entries[name][0] in sys.modules:
            return False
        importlib.import_module(self._entries[name][0])
        return True

    def load_ahead(self, cases: list[str]) -> None:
        for name in dict.fromkeys(case.partition("[")[0] for case in cases):
            with suppress(Exception):  # its cases try again, and report it
                self.load(name)

    def _explain_failure(self, name: str) -> str:
        return next(
            why
            for prefix, (why, names) in self._failures.items()
            if name in names or f"{name}.".startswith(f"{prefix}.")
        )

    def find(self, name: str, values: Values) -> Found:
        if name not in self._entries:
            raise Skip("error", self._explain_failure(name))
        return {}, functools.partial(self._serve, name, {axis: text for axis, _, text in values})

    def origin(self, name: str, values: Values) -> Origin:
        assert self._latest
        return self._latest

    def _serve(self, name: str, texts: dict[str, str], case: Case) -> None:
        module, owner, attribute, axes = self._entries[name]
        with seeds.seeded(name):
            benchmark = Benchmark(name, sys.modules[module], owner, attribute)
        inputs.own_modules.update((module, benchmark.function.__module__))
        params = []
        for (axis, listed), values, own in zip(axes.items(), benchmark.params, benchmark.axes().values()):
            # A set has another order in each process, and some values have another repr.
            text = texts[axis]
            params.append(values[own.index(text) if set(own) == set(listed) else listed.index(text)])
        if case.verifying:
            self._latest = benchmark.origin(list(texts.values()), params)
        case.compares_result = self._compares
        asv_case.serve(case, benchmark, tuple(params), f"{name} {sorted(texts.items())!a}", self._folder)


def run(root: str, serve: Callable[[object], NoReturn]) -> NoReturn:
    package = os.path.basename(root)
    if not os.path.isdir(root):
        raise NotADirectoryError(f"{root} is no folder: name the one that asv.conf.json calls benchmark_dir")
    if package in sys.modules:
        raise ImportError(f'the folder would hide Python\'s module "{package}": rename it')
    _, path, imports_ahead, compares = sys.argv
    del sys.argv[1:]
    folder = Folder(path)
    if sys.dont_write_bytecode:
        bytecode.keep_in(folder.path("bytecode"))
    _set_variables(root)
    sys.meta_path.append(_RunnerStandIn())
    seeds.watch_imports(package)
    _import_package(package, root)
    listing = folder.read_listing()
    if listing is None:
        from .asv_discovery import discover

        listing = discover(package, root, folder.read_texts("globs"))
        folder.write_listing(listing)
    suite = Suite(folder, listing, compares=compares == "1")
    if imports_ahead == "1":
        suite.load_ahead(folder.read_texts("cases"))
    serve(suite)
