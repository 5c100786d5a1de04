"""Measures the daemon at scale, each figure beside a peer or a smaller size in the same run.

Build first. The peers are found on PATH: `tsp` (task-spooler), `pueue` with `pueued`, and `jq`.
Prints Markdown tables, and exits with 0 whether or not the targets are met.
"""

import argparse
import os
import tempfile
from pathlib import Path

import archives
import globs
import history
import imports
import queues
import reports
import sweeps

parser = argparse.ArgumentParser(prog="python3 tests/bench/scale", description=__doc__)
parser.add_argument("--programs", type=Path, default=Path(__file__).resolve().parents[3] / "build")
parts = parser.add_subparsers(required=True, dest="part")
part = parts.add_parser("queue", help="submit, start and idle costs, beside task-spooler and pueue")
part.add_argument("--history", type=int, default=100_000, help="finished jobs in the long history")
part.add_argument("--jobs", type=int, default=10_000, help="jobs to watch the daemon's memory over")
part.set_defaults(run=queues.run)
part = parts.add_parser("history", help="queries on a small database and on a large one")
part.add_argument("--rows", type=int, default=10_000_000)
part.set_defaults(run=history.run)
part = parts.add_parser("import", help="importing a checkout of Ginkgo's data, beside `jq empty`")
part.add_argument("checkout", type=Path)
part.set_defaults(run=imports.run)
part = parts.add_parser("asv", help="importing an asv results folder, beside `jq empty`")
part.add_argument("--files", type=int, default=20_000)
part.set_defaults(run=imports.run_asv)
part = parts.add_parser("archives", help="exporting a long history as an archive, and importing it")
part.add_argument("--jobs", type=int, default=1000)
part.add_argument("--cases", type=int, default=100, help="in each job")
part.set_defaults(run=archives.run)
part = parts.add_parser("globs", help="selecting among 100,000 cases with 1,000 globs")
part.set_defaults(run=globs.run)
part = parts.add_parser("reports", help="the daemon's memory over reports of many cases")
part.add_argument("--cases", type=int, default=100_000)
part.set_defaults(run=reports.run)
part = parts.add_parser("slurm", help="handing a sweep to Slurm, beside sbatch; under tests/with-slurm")
part.set_defaults(run=sweeps.run)

arguments = parser.parse_args()
os.environ["PATH"] = f"{arguments.programs.resolve()}:{os.environ['PATH']}"
with tempfile.TemporaryDirectory(prefix="matrix-scale-") as scratch:
    os.environ["XDG_CONFIG_HOME"] = scratch
    arguments.run(arguments, Path(scratch))
