"""What tests import from pytest_benchmark and pytest_codspeed, mostly for type hints.

A package that is installed is used as it is, except for its plugin, whose fixtures would hide ours.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from .pytest_fixture import BenchmarkFixture, FixtureAlreadyUsed

# The releases whose ways the fixture has.
_VERSIONS = {"pytest_benchmark": "5.3.1", "pytest_codspeed": "5.1.0"}


def _add(name: str, *, is_package: bool = False) -> ModuleType:
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=is_package))
    # Without those words, pytest warns that a plugin was imported too early.
    vars(module).update(
        __doc__="PYTEST_DONT_REWRITE",
        BenchmarkFixture=BenchmarkFixture,
        FixtureAlreadyUsed=FixtureAlreadyUsed,
    )
    return module


def install() -> None:
    for name, version in _VERSIONS.items():
        plugin = _add(f"{name}.plugin")
        if find_spec(name) is None:
            package = _add(name, is_package=True)
            vars(package).update(__version__=version, plugin=plugin, fixture=_add(f"{name}.fixture"))
