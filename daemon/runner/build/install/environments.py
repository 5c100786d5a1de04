"""Virtual environments, and installing in them with uv or pip.

An installer would remove or overwrite the user's files through a link, so it never sees one. It is shown a
stub of each package that is on offer, and keeps the stubs that meet the requirements.

Variants are built at different times, and an index gains versions in between. So what an installer chose is
kept beside the build cache, and is asked for again wherever the requirements allow it.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path


class InstallError(Exception):
    pass


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


class Package:
    def __init__(self, folder: Path) -> None:
        """`folder` is its .dist-info or .egg-info."""
        self.folder = folder
        self.distribution = metadata.PathDistribution(folder)
        described = self.distribution.read_text("METADATA") or self.distribution.read_text("PKG-INFO")
        self.headers = (described or self.distribution.read_text("") or "").split("\n\n")[0] + "\n"
        self.name = canonical(self._header("Name"))
        self.version = self._header("Version")

    def _header(self, key: str) -> str:
        found = re.search(rf"^{key}: *(\S+)", self.headers, re.MULTILINE)
        return found.group(1) if found else ""

    def files(self) -> list[Path]:
        return [self.folder, *(self.folder.parent / file for file in self.distribution.files or [])]


def packages_in(site: Path) -> list[Package]:
    folders = sorted(path for path in site.iterdir() if path.suffix in (".dist-info", ".egg-info"))
    return [package for package in map(Package, folders) if package.name]


def without_search_path() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def _has_recent_pip() -> bool:
    """Whether this interpreter's pip can install for another."""
    try:
        return [int(number) for number in re.findall(r"\d+", metadata.version("pip"))] >= [22, 3]
    except metadata.PackageNotFoundError:
        return False


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(texts)).encode(errors="replace")).hexdigest()[:32]


class _Choices:
    """The versions that were fetched before, for this interpreter and this offer."""

    def __init__(self, requirements: list[str], offered: list[Package]) -> None:
        cache = Path(os.environ["MATRIX_BUILD"]).parents[2]
        scope = _digest([sys.prefix, sys.version, *(package.folder.name for package in offered)])
        self._path = cache / "versions" / scope / _digest(requirements)
        self._path.parent.mkdir(parents=True, exist_ok=True)

    def load(self) -> dict[str, str]:
        """Those for the same requirements, or else the latest for any."""
        paths = [self._path] if self._path.exists() else self._path.parent.glob("?" * len(self._path.name))
        lines = [line for path in sorted(paths, key=os.path.getmtime) for line in path.read_text().split()]
        return {line.split("==")[0]: line for line in lines}

    def save(self, fetched: list[Package]) -> None:
        draft = self._path.with_suffix(f".{os.urandom(8).hex()}")
        draft.write_text("".join(f"{package.name}=={package.version}\n" for package in fetched))
        draft.replace(self._path)


class Environment:
    def __init__(self, folder: Path, *, is_timed: bool) -> None:
        self.folder = folder
        self._is_timed = is_timed
        self.python = folder / "bin" / "python"
        venv.create(folder, symlinks=True)
        self.site = next(folder.glob("lib/*/site-packages"))

    def _installer(self) -> list[str]:
        python = str(self.python)
        uv = shutil.which("uv")
        if uv:
            return [
                uv,
                "pip",
                "install",
                "--python",
                python,
                *(["--compile-bytecode"] if self._is_timed else []),
            ]
        options = ["install", "--no-input", "--no-warn-conflicts", "--disable-pip-version-check"]
        options.append("--compile" if self._is_timed else "--no-compile")
        if _has_recent_pip():
            return [sys.executable, "-m", "pip", "--python", python, *options]
        if subprocess.run([python, "-Im", "ensurepip"], stdout=subprocess.DEVNULL).returncode:
            raise InstallError(f"there is no uv on PATH, and {sys.executable} has neither pip nor ensurepip")
        return [python, "-m", "pip", *options]

    def _add_stub(self, package: Package) -> Path:
        stub = self.site / f"{package.name}-{package.version}.dist-info"
        stub.mkdir()
        (stub / "METADATA").write_text(package.headers, encoding="utf-8")
        (stub / "RECORD").write_text(
            "".join(f"{stub.name}/{name},,\n" for name in ("METADATA", "RECORD", "STUB"))
        )
        (stub / "STUB").touch()
        return stub

    def _run(self, command: list[str], preferred: dict[str, str]) -> bool:
        """Gives up the preferred versions that a failure names, and tries again."""
        constraints = self.folder / "constraints.txt"
        while True:
            constraints.write_text("".join(f"{line}\n" for line in preferred.values()))
            done = subprocess.run(
                # uv splits this option's value at spaces.
                [*command, "--constraint", constraints.as_uri()] if preferred else command,
                env=without_search_path(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
            named = preferred.keys() & map(canonical, re.findall(r"([\w.-]+)==", done.stdout))
            if done.returncode == 0 or not preferred:
                print(done.stdout, end="", flush=True)
                return done.returncode == 0
            preferred = {name: line for name, line in preferred.items() if named and name not in named}

    def install(self, targets: list[str], requirements: list[str], offered: list[Package]) -> list[Package]:
        """Installs `targets`, which come to those `requirements`. Returns the offered that it kept."""
        if not targets:
            return offered
        command = self._installer()
        present = {package.name for package in packages_in(self.site)}
        offered = [package for package in offered if package.name not in present]
        # An installer refuses to work beside a version that it cannot parse.
        parsable = re.compile(r"(\d+!)?\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z\d.]+)?")
        stubs = [self._add_stub(package) for package in offered if parsable.fullmatch(package.version)]
        choices = _Choices(requirements, offered)
        if not self._run([*command, *targets], choices.load()):
            installer = "uv" if command[1] == "pip" else "pip"
            raise InstallError(f"{installer} could not install {', '.join(map(os.path.basename, targets))}")
        for stub in stubs:
            if (stub / "STUB").exists():
                shutil.rmtree(stub)
        installed = packages_in(self.site)
        choices.save([package for package in installed if not (package.folder / "direct_url.json").exists()])
        replaced = {package.name for package in installed}
        return [package for package in offered if package.name not in replaced]
