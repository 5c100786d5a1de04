"""Measures how often matrixd's verdicts are right, and what they cost, beside its peers.

Each experiment saves raw results in the output folder, as EXPERIMENT.LOAD.SEED.json. A run with the same seed
replaces that file; runs with other seeds are pooled with it. Markdown tables of all that the folder holds are
printed at the end. The exit status is 0 whether or not targets are met, and 1 if an experiment broke.
"""

import argparse
import contextlib
import os
import random
import re
import signal
import sys
import tempfile
import time
from pathlib import Path

import awkward_job
import harness
import load
import peers
import pitfalls
import results
import swap
import table
import verdicts
from tools import Context, UnavailableError, output_of, say

from daemon import Daemon

EXPERIMENTS = {
    "identical": (verdicts.identical, "50 jobs of 50 identical native cases: false alarms, `same`, the gate"),
    "unrelated": (verdicts.unrelated, "2,000 native cases with an unrelated function on one side"),
    "planted": (verdicts.planted, "300 native cases each of 3% more, 5% more, and one slow call in ten"),
    "gate-slow": (verdicts.gate_slow, "50 jobs of 50 native cases, one of them 15% slower"),
    "throughput": (verdicts.throughput, "5 jobs of 100 native cases against the clock"),
    "awkward": (awkward_job.operations, "3 jobs of 168 Awkward Array operations against the clock"),
    "rare": (pitfalls.rare, "140 cases with one slow call in 100 or 1,000, or one slow run in five"),
    "wrong": (pitfalls.wrong, "440 cases that are wrong on one call in 20"),
    "false-gains": (pitfalls.false_gains, "148 results kept by address, left in the output, or until read"),
    "honest-gains": (pitfalls.honest_gains, "312 speed-ups of 1.1 to 100 times, caches among them"),
    "harness": (harness.native, "an empty function, against Google Benchmark"),
    "swap": (swap.native, "order, name and environment size, given to each side in turn"),
    "peers": (peers.native, "200 native cases: matrixd, the plain rule, and the peers at equal time"),
    "peers-defaults": (
        peers.native_defaults,
        "8 cases each: Google Benchmark and hyperfine at their defaults",
    ),
    "python-identical": (verdicts.python_identical, "1,000 identical Python cases"),
    "python-unrelated": (verdicts.python_unrelated, "1,000 Python cases with an unrelated function"),
    "python-planted": (verdicts.python_planted, "100 Python cases of each plant"),
    "python-harness": (harness.python, "an empty callable, against timeit"),
    "python-swap": (swap.python, "as swap, and the length of the interpreter's path"),
    "python-peers": (peers.python, "96 Python cases: matrixd, and asv at equal time; 24 at its defaults"),
}


def parse_arguments():
    build = Path(__file__).resolve().parents[3] / "build"
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=__doc__,
        epilog="experiments:\n" + "\n".join(f"  {name:18}{text}" for name, (_, text) in EXPERIMENTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    option = parser.add_argument
    option("--load", choices=("idle", "busy", "both"), default="both", help="busy: a process on every core")
    option("--only", metavar="NAME,...", default=",".join(EXPERIMENTS), help="run only these experiments")
    option("--scale", type=float, default=1.0, help="multiply the counts of cases or jobs by this")
    option(
        "--seed", type=int, default=1, help="decides the jobs' seeds and the pairs of installs (default: 1)"
    )
    option("--output", type=Path, metavar="DIR", help="folder of results (default: build/bench/results)")
    option(
        "--programs", type=Path, metavar="DIR", help="use matrixd from here, instead of building in build/"
    )
    option("--table", action="store_true", help="measure nothing; print the tables of the output folder")
    parser.set_defaults(output=build / "bench" / "results", programs=build, cache=build / "bench")
    arguments = parser.parse_args()
    arguments.only = arguments.only.split(",")
    for name in arguments.only:
        if name not in EXPERIMENTS:
            parser.error(f"there is no experiment {name!r}: choose from {', '.join(EXPERIMENTS)}")
    if not 0 < arguments.scale < float("inf"):
        parser.error("--scale must be a positive number")
    if not arguments.table and not (arguments.programs / "matrixd").is_file():
        parser.error(f"there is no matrixd in {arguments.programs}")
    return arguments


def describe_machine():
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def run_experiment(arguments, name, load_name, daemon, scratch):
    """Saves what was measured, even if the experiment is cut short. Returns whether it broke."""
    context = Context(
        daemon, scratch, arguments.cache, arguments.scale, random.Random(f"{arguments.seed} {name}")
    )
    result = {
        "experiment": name,
        "load": load_name,
        "seed": arguments.seed,
        "scale": arguments.scale,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "version": output_of(arguments.programs / "matrixd", "--version").strip(),
        "machine": describe_machine(),
        "background": load.background_share(),
        "incomplete": "an interruption",
        "records": [],
    }
    say(f"{name}, {load_name}")
    started = time.monotonic()
    try:
        with load.applied(load_name):
            for record in EXPERIMENTS[name][0](context):
                result["records"].append(record)
        result["incomplete"] = None
    except UnavailableError as error:
        say(f"skipped {name}: {error}")
        result["incomplete"] = str(error)
    except RuntimeError as error:
        say(f"error: {name}: {error}")
        result["incomplete"] = "an error"
    finally:
        result["seconds"] = time.monotonic() - started
        results.save(arguments.output, result)
    say(f"{name}, {load_name}: {result['seconds']:.1f} s")
    return result["incomplete"] == "an error"


def run_experiments(arguments):
    loads = ("idle", "busy") if arguments.load == "both" else (arguments.load,)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="matrix-bench-")))
        daemon = stack.enter_context(contextlib.closing(Daemon(arguments.programs.resolve(), scratch)))
        return [
            run_experiment(arguments, name, one, daemon, scratch) for one in loads for name in arguments.only
        ]


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        broken = [] if arguments.table else run_experiments(arguments)
        print(table.render(arguments.output), end="")
    except RuntimeError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(any(broken))


if __name__ == "__main__":
    main()
