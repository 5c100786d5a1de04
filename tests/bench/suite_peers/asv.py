"""An asv suite, beside `asv continuous`. Half of its cases are a function's, and half have a `setup`.

asv's environment is made outside the timing. It builds nothing: a commit is two modules to copy.
"""

import json
import shutil

import asv_peer
from tools import output_of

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
    folder = context.scratch / "project"
    if folder.exists():
        return folder
    (folder / "benchmarks").mkdir(parents=True)
    half = len(names) // 2
    (folder / "benchmarks" / "work.py").write_text(SUITE.format(plain=names[:half], prepared=names[half:]))
    asv_peer.make_project(folder)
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
    folder = _make_project(context, names)
    numpy = output_of(python_with("numpy"), "-c", "import numpy; print(numpy.__version__)").strip()
    versions = {"numpy": numpy, "asv_runner": ASV[1].partition("==")[2]}
    asv = asv_peer.set_up(python_with(*ASV), folder, context.cache / "asv-suite", versions)
    shutil.rmtree(folder / "results", ignore_errors=True)
    # It exits with 1 if anything is slower.
    seconds = seconds_of(lambda: asv("continuous", "main~1", "main", allowed=(0, 1)))
    results = [json.loads(path.read_text())["results"] for path in folder.glob("results/*/*-*.json")]
    times = [time for result in results for columns in result.values() for time in columns[0] or () if time]
    if len(times) != 2 * len(names):
        raise RuntimeError(f"asv measured {len(times)} cases on the two commits, of {2 * len(names)}")
    return seconds
