"""What this interpreter has installed, and where the modules that it has loaded came from."""

from __future__ import annotations

import os
import re
import sys


def _packages() -> dict[str, str]:
    from importlib import metadata

    packages: dict[str, str] = {}
    for distribution in metadata.distributions():
        fields = distribution.metadata
        if fields and "Name" in fields:
            packages.setdefault(re.sub(r"[-_.]+", "-", fields["Name"]).lower(), fields["Version"])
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


class ImportFence:
    """Finds modules that came from a tree which is not this variant's. The longest matching root decides."""

    def __init__(self, roots: list[tuple[str, str]]) -> None:
        """Each root is a kind (own, original or variant:NAME) and a folder, this variant's two first."""
        owners: dict[str, str] = {}
        others = tuple(os.path.realpath(path) + os.sep for kind, path in roots if kind.startswith("variant:"))
        # A virtual environment often lies inside the user's checkout, and is no part of it.
        for path in [*sys.path, os.path.dirname(os.__file__)]:
            installed = path.endswith(("site-packages", "dist-packages")) or path == os.path.dirname(
                os.__file__
            )
            if installed and not os.path.realpath(path).startswith(others):
                owners[os.path.realpath(path)] = ""
        for kind, path in sorted(roots, key=lambda root: root[0] == "own"):
            names = {"own": "", "original": "the original checkout"}
            owners[os.path.realpath(path)] = names.get(
                kind, f'the tree of variant "{kind.partition(":")[2]}"'
            )
        self._owners = sorted(owners.items(), key=lambda item: -len(item[0]))
        self._checked: set[str] = set()
        self._trees = tuple(os.path.realpath(path) + os.sep for kind, path in roots[:2])
        self.imported_own = False

    def breach(self) -> str:
        """Describes the first module from a foreign tree, or returns ""."""
        for name in sorted(sys.modules.keys() - self._checked):
            self._checked.add(name)
            try:  # without getattr(), which would wake a lazy module
                file = object.__getattribute__(sys.modules[name], "__dict__").get("__file__")
            except (AttributeError, KeyError):
                continue
            if not isinstance(file, str) or not os.path.isabs(file):
                continue
            path = os.path.realpath(file)
            self.imported_own = self.imported_own or path.startswith(self._trees)
            owner = next((owner for root, owner in self._owners if path.startswith(root + os.sep)), "")
            if owner:
                return f"imports {name} from {owner} ({file})"
        return ""
