"""What this interpreter has installed."""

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
