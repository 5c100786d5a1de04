"""Runs the shipped CI files as a runner would, as far as they use its features.

Usage: runner.py (github ACTION CONTEXT_JSON | gitlab JOB) [WRAPPER...]

The current folder is the checkout. Scripts run under WRAPPER, as to become another user. In $RUNNER_TEMP it
leaves `pid` (of the latest script), `summary.md`, `outputs.json` and `uploaded/`.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

TEMP = Path(os.environ["RUNNER_TEMP"])
CHECKOUT = Path.cwd()


def shared_file(name):
    path = TEMP / name
    path.write_text("")
    path.chmod(0o666)
    return path


def run_script(script, folder, variables, wrapper):
    command = [*wrapper, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    process = subprocess.Popen(command, cwd=CHECKOUT / folder, env={**os.environ, **variables})
    (TEMP / "pid").write_text(str(process.pid))
    status = process.wait()
    return status if status >= 0 else 128 - status


def evaluate(expression, context):
    """Handles names and toJSON(), joined by || or by &&. As on GitHub, those yield the deciding operand."""
    for term in re.split(r"\|\||&&", expression):
        value = context
        as_json = re.fullmatch(r"toJSON\((\w+)\)", term.strip())
        for name in term.strip().split("."):
            value = value.get(name, "") if value else ""
        if as_json:
            value = json.dumps(context.get(as_json[1]), indent=2)
        if bool(value) == ("||" in expression):
            break
    return value


def github(action, context, *wrapper):
    context = {**json.loads(context), "runner": {"temp": str(TEMP)}, "steps": {}, "always()": True}

    def fill(text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], context)), text)

    for name, declared in action["inputs"].items():
        context["inputs"].setdefault(name, fill(declared.get("default", "")))
    summary, status = shared_file("summary.md"), 0
    for step in action["runs"]["steps"]:
        if not (evaluate(step["if"], context) if "if" in step else status == 0):
            continue
        if step.get("uses", "").startswith("actions/upload-artifact@"):
            shutil.copytree(fill(step["with"]["path"]), TEMP / "uploaded" / fill(step["with"]["name"]))
            continue
        outputs = shared_file("step-outputs")
        variables = {name: fill(value) for name, value in step["env"].items()}
        variables.update(GITHUB_OUTPUT=str(outputs), GITHUB_STEP_SUMMARY=str(summary))
        status = run_script(fill(step["run"]), fill(step["working-directory"]), variables, wrapper) or status
        pairs = (line.split("=", 1) for line in outputs.read_text().splitlines())
        context["steps"][step["id"]] = {"outputs": dict(pairs)}
    outputs = {name: fill(declared["value"]) for name, declared in action["outputs"].items()}
    (TEMP / "outputs.json").write_text(json.dumps(outputs))
    return status


def gitlab(pipeline, *wrapper):
    (job,) = pipeline.values()
    status = run_script("\n".join(job["script"]), ".", {}, wrapper)
    run_script("\n".join(job["after_script"]), ".", {}, wrapper)
    if status == 0 or job["artifacts"].get("when") == "always":
        for path in job["artifacts"]["paths"]:
            shutil.copytree(path, TEMP / "uploaded" / path)
    return status


if __name__ == "__main__":
    # A shell starts background commands with this ignored, and their children would inherit that.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    kind, file, *rest = sys.argv[1:]
    sys.exit({"github": github, "gitlab": gitlab}[kind](YAML(typ="safe").load(Path(file)), *rest))
