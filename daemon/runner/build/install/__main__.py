"""Usage: PYTHON "$MATRIX_INCLUDE/matrix/install" FOLDER

Makes $MATRIX_BUILD/env, a virtual environment with the project in FOLDER installed. It borrows PYTHON's other
packages.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

import loans
import wheels
from environments import Environment, InstallError

_LOCATE = """
import sys, importlib.util
for name in sys.argv[1:]:
    found = importlib.util.find_spec(name)
    print(found.origin if found and found.has_location else "")
"""


def _check_imports(environment: Environment, wheel: wheels.Wheel) -> None:
    """PYTHONPATH comes before any environment."""
    command = [str(environment.python), "-c", _LOCATE, *wheel.modules]
    found = subprocess.run(command, cwd=environment.folder, stdout=subprocess.PIPE, text=True, check=True)
    entry = environment.folder.resolve().parent.parent
    for module, origin in zip(wheel.modules, found.stdout.splitlines()):
        if origin and entry not in Path(origin).resolve().parents:
            raise InstallError(f"{module} would be imported from {origin}: take its folder off PYTHONPATH")


def install(project: Path, build: Path) -> None:
    scratch = build / "install"
    wheel = wheels.build(project, scratch)
    offered = [package for package in loans.packages() if package.name != wheel.name]
    environment = Environment(build / "env", is_timed=True)
    kept = environment.install([str(wheel.path)], wheel.requirements, offered)
    loans.lend(kept, environment, wheel, build / "borrowed")
    wheel.complete_sources(project)
    _check_imports(environment, wheel)
    shutil.rmtree(scratch)


def main() -> None:
    if len(sys.argv) != 2 or "MATRIX_BUILD" not in os.environ:
        sys.exit(__doc__)
    try:
        install(Path(sys.argv[1]).resolve(), Path(os.environ["MATRIX_BUILD"]))
    except (InstallError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot install the checkout: {error}")


main()
