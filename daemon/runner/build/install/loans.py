"""Lends this interpreter's packages to an environment, through a folder of links.

The folder lies outside the environment, where no installer removes anything. It leaves out the package under
test, and those of which the environment has another version.
"""

from __future__ import annotations

import os
import shlex
import site
import sys
from pathlib import Path

from environments import Environment, Package, packages_in
from wheels import Wheel

# A first line of `#!` can be neither long nor have a space.
_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from {module} import {head}
if __name__ == "__main__":
    sys.exit({function}())
"""


def _sites() -> list[Path]:
    known = {*site.getsitepackages(), site.getusersitepackages()}
    return [Path(path) for path in dict.fromkeys(sys.path) if path in known and os.path.isdir(path)]


def packages() -> list[Package]:
    """Of those with one name, the one that Python finds."""
    found: dict[str, Package] = {}
    for folder in _sites():
        for package in packages_in(folder):
            found.setdefault(package.name, package)
    return list(found.values())


def _has_module(folder: Path, modules: list[str]) -> bool:
    return any((folder / name).is_dir() or (folder / f"{name}.py").exists() for name in modules)


def _copy_paths(source: Path, target: Path, wheel: Wheel) -> None:
    """Copies a .pth file, less other copies of the project. The user's tree is redirected to the checkout."""
    origin = Path(os.environ.get("MATRIX_ORIGIN", os.devnull))
    lines = []
    for line in source.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines():
        if line.startswith(("import ", "import\t")):
            lines.append(line)
        elif line.strip() and not line.startswith("#"):
            folder = (source.parent / line.rstrip()).resolve()
            if origin in (folder, *folder.parents) or not _has_module(folder, wheel.modules):
                lines.append(str(folder))
    target.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")


def _link(source: Path, target: Path, hidden: set[Path], split: set[Path], wheel: Wheel) -> None:
    """A `split` folder holds something hidden, and may be a namespace that other packages share."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        link = target / path.name
        if path in hidden or path / "__init__.py" in hidden or path.name == "__pycache__":
            continue
        if path in split and path.is_dir():
            _link(path, link, hidden, split, wheel)
        elif path.suffix == ".pth" and target.name == "site-packages":
            _copy_paths(path, link, wheel)
        else:
            link.symlink_to(path)


def _add_scripts(package: Package, environment: Environment) -> None:
    """The user's own would start the user's interpreter."""
    for point in package.distribution.entry_points:
        module, _, function = (part.strip() for part in point.value.split("[")[0].partition(":"))
        script = environment.python.with_name(os.path.basename(point.name))
        if point.group != "console_scripts" or not function or os.path.lexists(script):
            continue
        python = shlex.quote(str(environment.python))
        script.write_text(
            _SCRIPT.format(python=python, module=module, head=function.split(".")[0], function=function)
        )
        script.chmod(0o755)


def lend(lent: list[Package], environment: Environment, wheel: Wheel, folder: Path) -> None:
    shown = {package.folder for package in lent}
    links = []
    # Each has a folder of its own, since a namespace may have parts in several.
    for number, source in enumerate(_sites()):
        withheld = [package for package in packages_in(source) if package.folder not in shown]
        hidden = {file for package in withheld for file in package.files()}
        hidden.update(source / name for name in wheel.files)
        links.append(folder / str(number) / "site-packages")
        _link(source, links[-1], hidden, {above for path in hidden for above in path.parents}, wheel)
    lines = [f"import site; site.addsitedir({str(path)!a})\n" for path in links]
    (environment.site / "matrix-borrowed.pth").write_text("".join(lines))
    for package in lent:
        _add_scripts(package, environment)
