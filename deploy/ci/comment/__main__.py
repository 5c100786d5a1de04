"""What `matrix-ci comment` runs, with the report in Markdown on standard input."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import forges
import sections
from api import Failure, Refused
from publish import Publisher
from sections import Section

# A job waits for the first of these before it is even queued.
STARTING_SECONDS, ENDING_SECONDS = 30, 150
# The end of a secret's name. `max_tokens` and `key_type` are settings, which may be all that jobs differ in.
SECRET_SETTING = re.compile(
    r"(?i)(token|secret|passw(or)?d|_pass|_pat|auth|(api|access|secret|private).?key)="
)


def _cut(report: str, max_bytes: int) -> str:
    command = ["matrix-ci", "summary", f"--max-bytes={max_bytes}", "-"]
    return (
        subprocess.run(command, input=report.encode(), stdout=subprocess.PIPE, check=True)
        .stdout.decode()
        .strip()
    )


def _read_outcome(path: Path) -> tuple[str, bool]:
    """The section's state, and whether the report has anything that a reviewer should see."""
    if not path.exists():
        return "none", False
    # Rows are nearly all of a report, so each is dropped as it is read.
    report = json.loads(
        path.read_bytes(), object_hook=lambda each: None if "baseline_parity" in each else each
    )
    counts = report.get("summary") or {}
    is_eventful = any(counts.get(result) for result in ("slower", "faster", "accepted"))
    return report.get("gate") or "none", is_eventful or report.get("gate") != "pass"


def _make_section(arguments: argparse.Namespace, forge: forges.Forge) -> Section:
    run = forge.run
    state, is_open, report = "running", False, ""
    if not arguments.running:
        state, is_open = _read_outcome(Path(arguments.artifacts, "report.json"))
        report = sections.defuse(forge.api.withhold(sys.stdin.buffer.read().decode(errors="replace")))
    # A secret may change with each run, and a digest could be used to guess it.
    words = [word for word in arguments.words if not SECRET_SETTING.search(word)]
    key = sections.digest(run.workflow, run.job, arguments.spec, arguments.section, *words)
    name = ", ".join(filter(None, [run.job, arguments.spec, arguments.section]))
    title = sections.title(forge.api.withhold(name), run.url, arguments.commit)
    digest = sections.digest(arguments.commit, str(run), state, report)
    return Section(key, arguments.commit, run.number, run.attempt, state, digest, title, is_open, report)


def _say(text: str) -> None:
    """On one line, since a runner takes commands from the starts of a log's lines."""
    print("".join(c if c.isprintable() else " " for c in text), file=sys.stderr)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser()
    for option in ("--artifacts", "--commit", "--spec", "--section"):
        parser.add_argument(option, default="")
    parser.add_argument("--pull-request", type=int)
    parser.add_argument("--running", action="store_true")
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args(argv)
    forge = None
    try:
        forge = forges.of_runner(os.environ, arguments.pull_request)
        publisher = Publisher(forge, _make_section(arguments, forge), _cut)
        stands = publisher.publish(STARTING_SECONDS if arguments.running else ENDING_SECONDS)
    except Failure as failure:
        _say(f"warning: cannot comment on the pull request: {failure}")
        if forge and isinstance(failure, Refused) and failure.status in (401, 403, 404):
            _say(f"hint: {forge.permission}")
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        # What was read is not quoted, since a server may have sent the token back.
        _say(f"warning: cannot comment: an answer or the report is malformed ({type(error).__name__})")
    else:
        _say(
            "the pull request's comment is up to date"
            if stands
            else "this section of the comment is a later run's, or has a worse result of this one"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
