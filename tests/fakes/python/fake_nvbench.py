"""nvbench's command line and result file, around benchmarks that only say how long they would take.

It follows option_parser.cu and json_printer.cu as of three dates, which FAKE_NVBENCH_RELEASE chooses among:
2022, 2025 and, by default, 2026. FAKE_NVBENCH_LOG names a file that gets a line for each state that is run.
"""

import itertools
import json
import os
import re
import sys

RELEASE = int(os.environ.get("FAKE_NVBENCH_RELEASE", "2026"))
SCOPED = {"-a", "--axis", "-d", "--devices", "--timeout", "--min-samples", "--skip-time", "--min-time"}
SCOPED |= {"--stopping-criterion"} if RELEASE >= 2025 else set()


class SkipError(Exception):
    pass


class IllegalAccessError(Exception):
    """Spoils the CUDA context, and so every state that follows."""


def axis(name, kind, values, flags=""):
    return {"name": name, "type": kind, "flags": flags, "inputs": list(values), "active": list(values)}


def benchmark(name, function, *axes, **settings):
    """`function` takes a state's values and the benchmark's settings, and returns seconds."""
    usual = {"min_samples": 10, "timeout": 15.0, "min_time": 0.5, "criterion": "stdrel", "once": False}
    return {"name": name, "function": function, "axes": axes, **usual, **settings}


def refuse(message):
    sys.exit(f"\nNVBench encountered an error:\n\n{message}")


def set_axis(bench, text):
    name, flags, values = re.search(r"\s*([^\[:]+?)\s*(?:\[\s*([^\]]*?)\s*\])?\s*=\s*(.+?)\s*$", text).groups(
        ""
    )
    found = [one for one in bench["axes"] if one["name"] == name] or refuse(f"Axis '{name}' not found.")
    several = re.search(r"^\[\s*([^\]]+?,[^\]]+?)\s*\]$", values)
    single = re.search(r"^\[?\s*([^,\]:]+?)\s*\]?$", values)
    if not (several or single):
        refuse(f"Invalid axis value spec: {values}")
    inputs = [word.strip() for word in (several or single)[1].split(",")]
    inputs = list(map({"int64": int, "float64": float}.get(found[0]["type"], str), inputs))
    found[0].update(
        {"active": inputs} if found[0]["type"] == "type" else {"inputs": inputs, "active": inputs}
    )
    found[0]["flags"] = flags


def set_option(bench, flag, value):
    if flag in ("-a", "--axis"):
        set_axis(bench, value)
    elif flag == "--profile":
        bench["once"] = True
    elif flag == "--stopping-criterion":
        bench["criterion"] = value
    elif flag == "--min-time" and bench["criterion"] != "stdrel":
        refuse(f"--min-time is not valid for the active stopping criterion '{bench['criterion']}'.")
    elif flag not in ("-d", "--devices"):
        bench[flag[2:].replace("-", "_")] = float(value)


def clone(bench, options):
    copy = {**bench, "axes": [dict(one) for one in bench["axes"]]}
    for option in options:
        set_option(copy, *option)
    return copy


def find(benchmarks, word):
    number = re.match(r"\s*\+?\d+", word)
    found = (
        benchmarks[int(number[0]) :] if number else [bench for bench in benchmarks if bench["name"] == word]
    )
    return found[0] if found else refuse(f"No benchmark named '{word}'.")


def value_of(one, given):
    return 2**given if one["flags"] == "pow2" else given


def describe(bench, index):
    def values(one):
        for given in one["inputs"]:
            native = {} if one["type"] == "type" else {"value": value_of(one, given)}
            yield {"input_string": str(given), "description": "", **native}

    axes = [{key: one[key] for key in ("name", "type", "flags")} for one in bench["axes"]]
    axes = [{**shown, "values": list(values(one))} for shown, one in zip(axes, bench["axes"])]
    return {"name": bench["name"], "index": index, "axes": axes}


def parse(benchmarks, words):
    chosen, options, outputs = [], [], []
    while words:
        flag = words.pop(0)
        if flag == "--jsonlist-benches" and RELEASE > 2022:
            print(json.dumps({"benchmarks": [describe(b, i) for i, b in enumerate(benchmarks)]}, indent=2))
            sys.exit()
        elif flag in ("--json", "--jsonbin", "--md"):
            outputs.append((flag, open(words.pop(0), "w")))  # noqa: SIM115
        elif flag in ("-b", "--benchmark"):
            chosen.append(clone(find(benchmarks, words.pop(0)), options))
        elif flag in SCOPED or flag == "--profile":
            option = (flag, None if flag == "--profile" else words.pop(0))
            set_option(chosen[-1], *option) if chosen else options.append(option)
        else:
            refuse(f"Unrecognized command-line argument: `{flag}`.")
    return chosen or [clone(bench, options) for bench in benchmarks], outputs


def summary(tag, hint, value):
    return {"tag": tag, "hint": hint, "data": [{"name": "value", "type": "float64", "value": str(value)}]}


def log(bench, values):
    """With the seconds that the single launches and the batch would have taken."""
    batch = bench["min_time"] if bench["criterion"] == "stdrel" else 0.5
    batch = min(0.5, bench["timeout"]) if RELEASE >= 2026 else batch
    lengths = "once" if bench["once"] else f"{min(bench['min_time'], bench['timeout']):g}+{batch:g}"
    with open(os.environ.get("FAKE_NVBENCH_LOG", os.devnull), "a") as file:
        print(os.getpid(), bench["name"], *values.values(), lengths, file=file)


def run_state(bench, values, spoiled):
    types = {one["name"]: one["type"].replace("type", "string") for one in bench["axes"]}
    state = {key: bench[key] for key in ("min_samples", "timeout")}
    state["axis_values"] = [{"name": n, "type": types[n], "value": str(v)} for n, v in values.items()] or None
    state.update(device=0, summaries=None, is_skipped=True)
    log(bench, values)
    try:
        if spoiled:
            raise spoiled[0]
        seconds = bench["function"](values, bench)
    except SkipError as skip:
        return {**state, "skip_reason": str(skip)}
    except IllegalAccessError as error:
        spoiled.append(error)
        return {**state, "skip_reason": f"Unexpected error: {error}"}
    summaries = [summary("nv/cold/walltime", "duration", 0.001)]
    if seconds:
        summaries.append(summary("nv/cold/time/gpu/mean", "duration", seconds))
        summaries.append(summary("nv/cold/bw/item_rate", "item_rate", 1 / seconds))
    return {**state, "is_skipped": False, "summaries": summaries}


def run(*benchmarks):
    chosen, outputs = parse(benchmarks, sys.argv[1:])
    results, spoiled = [], []
    for index, bench in enumerate(chosen):
        active = [
            [value_of(a, given) for given in a["inputs"] if given in a["active"]] for a in bench["axes"]
        ]
        names = [one["name"] for one in bench["axes"]]
        states = [run_state(bench, dict(zip(names, row)), spoiled) for row in itertools.product(*active)]
        dated = {2022: {"min_time": bench["min_time"]}, 2025: {}, 2026: {"batch_target_time": 0.5}}[RELEASE]
        results.append({**describe(bench, index), **dated, "states": states})
    root = {"meta": {"argv": sys.argv}, "devices": [{"id": 0, "name": "card"}], "benchmarks": results}
    for flag, file in outputs:
        with file:
            file.write("# Results\n" if flag == "--md" else json.dumps(root))
        if flag == "--jsonbin":
            write_samples(file.name, root)


def write_samples(path, root):
    os.mkdir(path + "-bin")
    states = [state for bench in root["benchmarks"] for state in bench["states"] if state["summaries"]]
    for number, state in enumerate(states):
        name = f"{os.path.basename(path)}-bin/{number}.bin"
        with open(f"{path}-bin/{number}.bin", "wb") as file:
            file.write(bytes(4))
        data = [
            {"name": "filename", "type": "string", "value": name},
            {"name": "size", "type": "int64", "value": "1"},
        ]
        state["summaries"].append({"tag": "nv/json/bin:nv/cold/sample_times", "data": data})
    with open(path, "w") as file:
        json.dump(root, file)
