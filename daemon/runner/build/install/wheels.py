"""Builds a project's wheel, by the hooks of PEP 517.

An installer could do that too, but would not say which versions of the build's requirements it had taken.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path
from typing import Any

from environments import Environment, InstallError, canonical, without_search_path

_LEGACY = {"requires": ["setuptools>=40.8.0"], "build-backend": "setuptools.build_meta:__legacy__"}


class Wheel:
    def __init__(self, path: Path) -> None:
        self.path = path
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
            described = [
                name for name in names if name.partition("/")[2] == "METADATA" and ".dist-info/" in name
            ]
            if not described:
                raise InstallError(f"{path.name} has no METADATA")
            headers = message_from_bytes(archive.read(described[0]))
        self.name = canonical(headers["Name"] or "")
        self.requirements = [str(line) for line in headers.get_all("Requires-Dist", [])]
        self.files = [name for name in names if not name.split("/")[0].endswith((".dist-info", ".data"))]
        code = [name for name in self.files if name.endswith((".py", ".so"))]
        self.modules = sorted(filter(str.isidentifier, {name.split("/")[0].split(".")[0] for name in code}))

    def complete_sources(self, project: Path) -> None:
        """Gives the checkout's packages what the build made for them, such as extensions.

        `python -m` and pytest put the checkout ahead of the environment, and many a package that lacks its
        extension goes on without it.
        """
        with zipfile.ZipFile(self.path) as archive:
            for name in self.files:
                package = name.split("/")[0]
                for root in (project, project / "src", project / "python", project / "lib"):
                    if os.access(root / package / "__init__.py", os.F_OK) and not os.access(
                        root / name, os.F_OK
                    ):
                        os.chmod(
                            archive.extract(name, root),
                            archive.getinfo(name).external_attr >> 16 & 0o777 | 0o600,
                        )


def _read_settings(project: Path, tools: Environment) -> dict[str, Any]:
    path = project / "pyproject.toml"
    if not path.exists():
        if not (project / "setup.py").exists():
            raise InstallError("this revision has neither a pyproject.toml nor a setup.py")
        return {}
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        tools.install(["tomli"], ["tomli"], [])
        sys.path.append(str(tools.site))
        import tomli as tomllib
    try:
        settings: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InstallError(f"pyproject.toml: {error}") from None
    return settings


def _is_isolated(settings: dict[str, Any]) -> bool:
    asked = os.environ.get("UV_NO_BUILD_ISOLATION", "").lower() in ("1", "true", "yes", "on")
    return not asked and not settings.get("tool", {}).get("uv", {}).get("no-build-isolation")


def build(project: Path, scratch: Path) -> Wheel:
    tools = Environment(scratch / "tools", is_timed=False)
    settings = _read_settings(project, tools)
    system = {**_LEGACY, **settings.get("build-system", {})}
    is_isolated = _is_isolated(settings)
    python = Path(tools.python if is_isolated else sys.executable)
    variables = without_search_path() if is_isolated else dict(os.environ)
    variables["PATH"] = os.pathsep.join([str(python.parent), *os.get_exec_path()])

    def call(hook: str, *arguments: str) -> Any:
        answer = scratch / "answer.json"
        request = json.dumps([system["build-backend"], system.get("backend-path", []), hook, arguments])
        command = [str(python), str(Path(__file__).with_name("hook.py")), request, str(answer)]
        if subprocess.run(command, cwd=project, env=variables).returncode:
            raise InstallError(f"its build backend, {system['build-backend']}, failed in {hook}")
        return json.loads(answer.read_text())

    if is_isolated:
        required = system["requires"]
        tools.install(required, required, [])
        further = call("get_requires_for_build_wheel")
        if further:
            tools.install(required + further, required + further, [])
    return Wheel(scratch / call("build_wheel", str(scratch)))
