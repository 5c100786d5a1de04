"""An asv suite, beside `asv continuous`. Half of its cases are a function's, and half have a `setup`.

asv's environment is made outside the timing. It builds nothing: a commit is two modules to copy.
"""

import json
import os
import shutil

from asv_peer import INSTALL
from tools import WORKLOADS, UnavailableError, output_of

from .shared import python_with, seconds_of

TITLE, PEER, LANGUAGE, TARGET = "asv", "`asv continuous`", "python", 0.5
ASV = ("asv==0.6.6", "asv_runner==0.3.2", "virtualenv")
SUITE = """\
from bench_kernels import make
from bench_side import PLANTED

CALLS = {{name: make(name, PLANTED) for name in {plain!r}}}

def time_plain(name):
    return CALLS[name]()
time_plain.params = list(CALLS)

class Prepared:
    params = {prepared!r}

    def setup(self, name):
        self.call = make(name, PLANTED)

    def time_call(self, name):
        return self.call()
"""


def _make_project(context, names):
    """A repository whose second commit switches the plants on."""
    folder = context.scratch / "project"
    if folder.exists():
        return folder
    (folder / "benchmarks").mkdir(parents=True)
    (folder / "benchmarks" / "__init__.py").touch()
    half = len(names) // 2
    (folder / "benchmarks" / "work.py").write_text(SUITE.format(plain=names[:half], prepared=names[half:]))
    shutil.copy(WORKLOADS / "kernels.py", folder / "bench_kernels.py")
    git = ("git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    output_of(*git, "init", "--initial-branch=main", env=env)
    for planted in (False, True):
        (folder / "bench_side.py").write_text(f"PLANTED = {planted}\n")
        output_of(*git, "add", "--all", env=env)
        output_of(*git, "commit", "--message", f"Set PLANTED to {planted}", env=env)
    return folder


def spec(context, names):
    return {
        "name": "asv",
        "source": str(_make_project(context, names)),
        "variants": {"baseline": {"ref": "main~1"}, "candidate": {"ref": "main"}},
        "python": python_with("numpy"),
        "workload": {"asv": "benchmarks"},
    }


def peer_seconds(context, names):
    folder, environments = _make_project(context, names), context.cache / "asv-suite"
    python = python_with(*ASV)
    numpy = output_of(python_with("numpy"), "-c", "import numpy; print(numpy.__version__)").strip()
    config = {
        "version": 1,
        "project": "bench",
        "repo": ".",
        "branches": ["main"],
        "environment_type": "virtualenv",
        "env_dir": str(environments),
        "matrix": {"req": {"numpy": [numpy], "asv_runner": [ASV[1].partition("==")[2]]}},
        "build_command": [],
        "install_command": [INSTALL],
        "uninstall_command": [],
    }
    (folder / "asv.conf.json").write_text(json.dumps(config))
    # An earlier run's checkout belongs to a repository that is gone.
    for old in [*environments.glob("*/project"), folder / "results"]:
        shutil.rmtree(old, ignore_errors=True)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def asv(*words):
        # `asv setup` exits with 1 even when it succeeds, and `asv continuous` if anything is slower.
        return output_of(python, "-m", "asv", *words, cwd=folder, env=env, allowed=(0, 1))

    log = asv("setup")
    if not any(environments.glob("*/asv-env-info.json")):
        raise UnavailableError(f"asv cannot make its environment\n{log[-2000:]}")
    env["HOME"] = str(folder)  # where asv keeps its description of the machine
    asv("machine", "--yes")
    seconds = seconds_of(lambda: asv("continuous", "main~1", "main"))
    results = [json.loads(path.read_text())["results"] for path in folder.glob("results/*/*-*.json")]
    times = [time for result in results for columns in result.values() for time in columns[0] or () if time]
    if len(times) != 2 * len(names):
        raise RuntimeError(f"asv measured {len(times)} cases on the two commits, of {2 * len(names)}")
    return seconds
