"""What a batched call of an empty function costs, under matrixd and under the usual tool, in turns."""

import statistics
import sys

import native_peers
import specs
from tools import WORKLOADS, output_of
from verdicts import run_job

TURNS = 9


def _alternate(context, language, peer_ns):
    spec = specs.empty(context, language, sys.executable)
    for _ in range(context.count(TURNS, least=3)):
        yield {"peer_ns": peer_ns(), "matrixd_ns": run_job(context, spec)["cases"][0]["value_ns"]}


def native(context):
    def google_ns():
        options = ("--benchmark_repetitions=9", "--benchmark_min_time=0.005")
        return statistics.median(native_peers.google_samples(context, 0, ["empty"], options)["empty"])

    return _alternate(context, "native", google_ns)


def python(context):
    return _alternate(context, "python", lambda: float(output_of(sys.executable, WORKLOADS / "empty.py")))
