"""`asv continuous` on the Python workloads, in a repository whose second commit switches the plants on.

asv makes its own virtual environment, outside the timing. It installs a commit by copying two modules, which
spares it the building of wheels. The benchmarks have no `setup`, which would make asv time single calls.
"""

import importlib.util
import json
import os
import re
import shutil
import sys

from native_peers import THRESHOLD
from tools import WORKLOADS, UnavailableError, output_of

INSTALL = (
    'python -c "import shutil, sys, sysconfig; '
    "[shutil.copy(name, sysconfig.get_path('purelib')) for name in sys.argv[1:]]\" "
    "bench_kernels.py bench_side.py"
)
BENCHMARK = """
call_{index} = make({name!r}, PLANTED)
def time_case_{index}():
    call_{index}()
"""
# Two commits, two rounds, and in each five samples and about two more to choose the number of calls.
SAMPLES_PER_CASE = 2 * 2 * 7
VERDICT_OF_MARK = {"+": "slower", "-": "faster", "": "same"}


def make_project(folder):
    """A repository with all that the folder holds, and whose second commit switches the plants on."""
    (folder / "benchmarks").mkdir(parents=True, exist_ok=True)
    (folder / "benchmarks" / "__init__.py").touch()
    shutil.copy(WORKLOADS / "kernels.py", folder / "bench_kernels.py")
    git = ("git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    output_of(*git, "init", "--initial-branch=main", env=env)
    for planted in (False, True):
        (folder / "bench_side.py").write_text(f"PLANTED = {planted}\n")
        output_of(*git, "add", "--all", env=env)
        output_of(*git, "commit", "--message", f"Set PLANTED to {planted}", env=env)


def set_up(python, folder, environments, versions):
    """Configures asv, and has it make an environment of those packages. Returns what runs asv's commands."""
    config = {
        "version": 1,
        "project": "bench",
        "repo": ".",
        "branches": ["main"],
        "environment_type": "virtualenv",
        "env_dir": str(environments),
        "matrix": {"req": {name: [version] for name, version in versions.items()}},
        "build_command": [],
        "install_command": [INSTALL],
        "uninstall_command": [],
    }
    (folder / "asv.conf.json").write_text(json.dumps(config))
    # An earlier run's checkout belongs to a repository that is gone.
    for checkout in environments.glob("*/project"):
        shutil.rmtree(checkout)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def run(*words, allowed=(0,)):
        return output_of(python, "-m", "asv", *words, cwd=folder, env=env, allowed=allowed)

    # `asv setup` 0.6.6 exits with 1 even when it succeeds.
    log = run("setup", allowed=(0, 1))
    if not any(environments.glob("*/asv-env-info.json")):
        raise UnavailableError(f"asv cannot make its environment\n{log[-2000:]}")
    env["HOME"] = str(folder)  # where asv keeps its description of the machine
    run("machine", "--yes")
    return run


def _verdicts(table, count):
    rows = re.findall(r"^\|\s*([-+]?)\s*\|.*\|\s*~?([\d.]+)\s*\|\s*\S*time_case_(\d+)\b", table, re.MULTILINE)
    found = {int(index): (VERDICT_OF_MARK[mark], float(ratio)) for mark, ratio, index in rows}
    if len(found) != count:
        raise RuntimeError(f"asv compared {len(found)} of {count} cases:\n{table[-2000:]}")
    return [found[index] for index in range(count)]


def asv(context):
    """A peer as in native_peers.py. Its rows are lazy, so that `asv compare` is not counted in its time."""
    if not (importlib.util.find_spec("asv") and importlib.util.find_spec("numpy")):
        raise UnavailableError("asv or NumPy is not installed")
    folder = context.scratch / "asv"
    shutil.rmtree(folder, ignore_errors=True)
    make_project(folder)
    versions = {"numpy": importlib.import_module("numpy").__version__}
    run = set_up(sys.executable, folder, context.cache / "asv", versions)

    def rows(names, table):
        again = run("compare", f"--factor={THRESHOLD}", "main~1", "main")
        for name, own, other in zip(names, _verdicts(table, len(names)), _verdicts(again, len(names))):
            yield {"case": name, "ratio": own[1], "verdict": own[0], "verdict_at_threshold": other[0]}

    def measure(names, seconds):
        shutil.rmtree(folder / "results", ignore_errors=True)
        shutil.rmtree(folder / "benchmarks" / "__pycache__", ignore_errors=True)
        (folder / "benchmarks" / "work.py").write_text(
            "from bench_kernels import make\nfrom bench_side import PLANTED\n"
            + "".join(BENCHMARK.format(index=index, name=name) for index, name in enumerate(names))
        )
        options = []
        if seconds:
            # By default asv starts an interpreter for every case and round, which would use up its time.
            options.append("--launch-method=forkserver")
            for key in ("sample_time", "warmup_time"):
                options.append(f"--attribute={key}={seconds / SAMPLES_PER_CASE:.6f}")
        return rows(names, run("continuous", "--no-only-changed", *options, "main~1", "main", allowed=(0, 1)))

    return measure
