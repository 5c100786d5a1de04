"""Google Benchmark, hyperfine and the plain rule on the native workloads.

A peer takes case names and the seconds to spend measuring each, or None for its defaults. It returns, for
each case, the verdict by its own rule and the verdict with matrixd's threshold in that rule.
"""

import importlib
import json
import shlex
import shutil
import statistics

import cases
from tools import WORKLOADS, UnavailableError, output_of

SIDES = (0, 1)
ALPHA, THRESHOLD = 0.05, 1.02
NOMINAL_CALL_S = 10e-6
FLAGS = ("-O2", "-falign-functions=64")  # as matrixd's builds have


def _program(context, name, side):
    """Builds a side's own copy of a program, once."""
    folder = context.scratch / f"peer-{side}"
    program, kernels = folder / name, folder / "kernels.o"
    if not kernels.exists():
        folder.mkdir(exist_ok=True)
        output_of("cc", *FLAGS, "-fPIC", "-c", WORKLOADS / "kernels.c", "-o", kernels)
    if not program.exists() and name == "plain":
        output_of("cc", *FLAGS, kernels, WORKLOADS / "plain.c", "-o", program)
    elif not program.exists():
        try:
            output_of(
                "c++", *FLAGS, kernels, WORKLOADS / "google.cc", "-lbenchmark", "-pthread", "-o", program
            )
        except (OSError, RuntimeError) as error:
            raise UnavailableError("a program with Google Benchmark cannot be built") from error
    return program


def _scipy_stats():
    try:
        return importlib.import_module("scipy.stats")
    except ImportError as error:
        raise UnavailableError("SciPy is not installed") from error


def _verdict(ratio, limit, significant=True):
    if significant and ratio > limit:
        return "slower"
    return "faster" if significant and ratio < 1 / limit else "same"


def _row(name, ratio, own_limit, significant=True):
    return {
        "case": name,
        "ratio": ratio,
        "verdict": _verdict(ratio, own_limit, significant),
        "verdict_at_threshold": _verdict(ratio, THRESHOLD, significant),
    }


def google_samples(context, side, names, options):
    """CPU time for each repetition. compare.py tests wall time too, which suffers more from load."""
    text = output_of(_program(context, "google", side), "--benchmark_format=json", *options, side, *names)
    samples = {name: [] for name in names}
    for run in json.loads(text)["benchmarks"]:
        if run["run_type"] == "iteration":
            samples[run["run_name"]].append(run["cpu_time"])
    return samples


def google(context):
    """compare.py's rule: a two-sided U test on nine repetitions of one program, then of the other."""
    repetitions, stats = 9, _scipy_stats()
    for side in SIDES:
        _program(context, "google", side)

    def measure(names, seconds):
        options = [f"--benchmark_repetitions={repetitions}"]
        if seconds:
            options.append(f"--benchmark_min_time={seconds / 2 / repetitions:.6f}")
            options.append("--benchmark_enable_random_interleaving=true")
        for batch in cases.in_jobs("native", names):
            before, after = (google_samples(context, side, batch, options) for side in SIDES)
            for name in batch:
                p = stats.mannwhitneyu(before[name], after[name], alternative="two-sided").pvalue
                ratio = statistics.median(after[name]) / statistics.median(before[name])
                yield _row(name, ratio, 1, p < ALPHA)

    return lambda names, seconds: list(measure(names, seconds))


def hyperfine(context):
    """hyperfine gives no verdict. The rule here is Welch's t test on the times that it exports."""
    if not shutil.which("hyperfine"):
        raise UnavailableError("hyperfine is not installed")
    stats, export = _scipy_stats(), context.scratch / "hyperfine.json"
    programs = [_program(context, "plain", side) for side in SIDES]

    def measure(names, seconds):
        # Starting a process dilutes the plant, so a short allowance goes to few, long runs.
        runs = 5
        calls = max(10, round(seconds / 2 / runs / NOMINAL_CALL_S)) if seconds else 5000
        options = ["--shell=none", f"--runs={runs}"] if seconds else []
        for name in names:
            commands = [shlex.join(map(str, (programs[side], 1, calls, side, name))) for side in SIDES]
            output_of("hyperfine", "--style=none", "--export-json", export, *options, *commands)
            before, after = (result["times"] for result in json.loads(export.read_text())["results"])
            p = stats.ttest_ind(before, after, equal_var=False).pvalue
            yield _row(name, statistics.mean(after) / statistics.mean(before), 1, p < ALPHA)

    return lambda names, seconds: list(measure(names, seconds))


def plain(context):
    """The median of five samples of 20 calls, after one to warm up; a change is a ratio past 1.10."""
    samples = 1 + 5
    programs = [_program(context, "plain", side) for side in SIDES]

    def medians(side, calls, names):
        lines = output_of(programs[side], samples, calls, side, *names).splitlines()
        return [statistics.median(map(int, line.split()[1:])) for line in lines]

    def measure(names, seconds):
        calls = max(1, round(seconds / 2 / samples / NOMINAL_CALL_S)) if seconds else 20
        for batch in cases.in_jobs("native", names):
            for name, before, after in zip(batch, *(medians(side, calls, batch) for side in SIDES)):
                yield _row(name, after / before, 1.10)

    return lambda names, seconds: list(measure(names, seconds))
