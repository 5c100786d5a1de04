"""Renders a folder of results as Markdown."""

import math
import statistics

import cases
from results import Results
from targets import CHANGED, TARGETS, holds_truth, share, swap_edges

BY_KIND = ("identical", "unrelated", "planted", "gate-slow")
BY_KIND += ("python-identical", "python-unrelated", "python-planted")


def _table(title, header, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)]
    return [f"## {title}\n\n" + "\n".join(lines) + "\n"] if len(lines) > 2 else []


def _grouped(items, key):
    groups = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _targets(loads):
    def cell(figure):
        return f"{figure[0]}: {'met' if figure[1] else '**missed**'}" if figure else "not measured"

    rows = [(name, target, *(cell(figure(results)) for results in loads)) for name, target, figure in TARGETS]
    return _table("Targets", ("", "Target", *(results.load.capitalize() for results in loads)), rows)


def _peer_cells(rows, key):
    by_plant = _grouped(rows, lambda row: cases.plant_of(row["case"]))
    cells, wrong = [], 0
    for plant in cases.PEER_PLANTS:
        verdicts = [row[key] for row in by_plant[plant]]
        flagged = sum(verdict in (CHANGED if plant == cases.NONE else ("slower",)) for verdict in verdicts)
        wrong += flagged if plant == cases.NONE else len(verdicts) - flagged
        cells.append(f"{flagged} / {len(verdicts)}")
    return (*cells, share(wrong, len(rows)))


def _peers(results):
    records = results.records("peers", "peers-defaults", "python-peers")
    records.sort(key=lambda one: (one["language"], one["tool"] != "matrixd", one["tool"], one["setting"]))
    lines = []
    for (language, tool, setting), group in _grouped(
        records, lambda one: (one["language"], one["tool"], one["setting"])
    ).items():
        rows = [row for record in group for row in record.get("cases", [])]
        if not rows:
            lines.append(
                (language, tool, setting, "skipped: " + group[0]["skipped"].splitlines()[0], *"–" * 5)
            )
            continue
        seconds = f"{sum(record.get('seconds', 0) for record in group) / len(rows):.3f}"
        lines.append((language, tool, setting, *_peer_cells(rows, "verdict"), seconds))
        if setting == "equal time":
            cells = _peer_cells(rows, "verdict_at_threshold")
            lines.append((language, tool, "equal time, 2% threshold", *cells, seconds))
    header = ("Workloads", "Tool", "Setting", "False alarms", "3% found", "5% found", "15% found")
    return _table(f"Peers, {results.load}", (*header, "Wrong", "Seconds a case"), lines)


def _swaps(results):
    rows = []
    for (language, trait), edges in swap_edges(results).items():
        error = f"{statistics.stdev(edges) / math.sqrt(len(edges)):.2%}" if len(edges) > 1 else "–"
        rows.append((language, trait, len(edges), f"{statistics.mean(edges):+.2%}", error))
    header = ("Workloads", "Trait", "Pairs of jobs", "Effect on that side's time", "Standard error")
    return _table(f"Swaps, {results.load}", header, rows)


def _kind_cells(rows):
    verdicts = [row["verdict"] for row in rows]
    errors = [math.log(row["ratio"] / cases.true_ratio(row["case"])) for row in rows]
    return (
        len(rows),
        *(verdicts.count(verdict) for verdict in ("faster", "slower", "same", "unsure")),
        sum(not holds_truth(row) for row in rows),
        f"{statistics.median(errors):+.2%}",
        f"{statistics.mean(row['rounds'] for row in rows):.1f}",
        f"{statistics.median(row['baseline_ns'] for row in rows) / 1e3:.1f}",
    )


def _kinds(results):
    lines = []
    for experiment in BY_KIND:
        groups = _grouped(
            results.cases(experiment), lambda row: (cases.plant_of(row["case"]), cases.kind_of(row["case"]))
        )
        lines += [(experiment, *key, *_kind_cells(groups[key])) for key in sorted(groups)]
    header = ("Experiment", "Plant", "Kind", "Cases", "`faster`", "`slower`", "`same`", "`unsure`")
    header += ("Intervals that miss", "Median error", "Mean rounds", "Call, µs")
    return _table(f"By kind of workload, {results.load}", header, lines)


def _runs(loads):
    keys = ("experiment", "load", "seed", "scale", "time", "version", "machine")
    rows = [
        (
            *(run[key] for key in keys),
            f"{run['background']:.0%}",
            f"{run['seconds']:.0f}",
            run["incomplete"] or "",
        )
        for results in loads
        for run in results.runs
    ]
    return _table(
        "Runs", (*(key.capitalize() for key in keys), "CPU in use before", "Seconds", "Cut short by"), rows
    )


def render(folder):
    loads = [results for results in (Results(folder, "idle"), Results(folder, "busy")) if results.runs]
    if not loads:
        raise RuntimeError(f"there are no results in {folder}: run an experiment first")
    parts = _targets(loads)
    for section in (_peers, _swaps, _kinds):
        for results in loads:
            parts += section(results)
    return "\n".join(parts + _runs(loads))
