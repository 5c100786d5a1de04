"""The targets. Each turns one load's results into a figure and whether it is met, or None if unmeasured."""

import math
import statistics

import cases

CHANGED = ("faster", "slower")
SWAP_LIMIT = 0.005


def share(part, whole):
    return f"{part} / {whole} ({part / whole:.1%})" if whole else "–"


def holds_truth(row):
    return row["low"] is not None and row["low"] <= cases.true_ratio(row["case"]) <= row["high"]


def _rate(experiments, test, plants, least=0.0, most=1.0):
    def figure(results):
        rows = [row for row in results.cases(*experiments) if cases.plant_of(row["case"]) in plants]
        count = sum(map(test, rows))
        return (share(count, len(rows)), least <= count / len(rows) <= most) if rows else None

    return figure


def _false_alarms(experiment):
    return _rate([experiment], lambda row: row["verdict"] in CHANGED, [cases.NONE], most=0.01)


def _called(verdict, experiment, plant, least):
    return _rate([experiment], lambda row: row["verdict"] == verdict, [plant], least)


def _coverage(*experiments):
    return _rate(experiments, holds_truth, ("3", "5", "15"), 0.97)


def _by_language(experiment, test, least=0.0, most=1.0, plants=None):
    """Each kind of workload has to meet the target by itself."""

    def figure(results):
        found = {}
        for job in results.records(experiment):
            for row in job["cases"]:
                if not plants or cases.plant_of(row["case"]) in plants:
                    found.setdefault(job["language"], []).append(test(row))
        text = ", ".join(f"{language} {sum(each)} / {len(each)}" for language, each in found.items())
        is_met = all(least <= statistics.mean(each) <= most for each in found.values())
        return (text, is_met) if found else None

    return figure


def _is(key, value):
    return lambda row: row[key] == value


def _gate(experiment, is_met):
    def figure(results):
        gates = [job["gate"] for job in results.records(experiment)]
        failed, incomplete, jobs = gates.count("fail"), gates.count("incomplete"), len(gates)
        text = f"{failed} / {jobs} fail, {incomplete} / {jobs} incomplete"
        return (text, is_met(failed / jobs, incomplete / jobs)) if jobs else None

    return figure


def _throughput(results):
    jobs = results.records("throughput")
    if not jobs:
        return None
    worst = min(job["decided_in_time"] for job in jobs)
    seconds = statistics.median(job["seconds"] for job in jobs)
    call_us = statistics.median(row["baseline_ns"] for row in results.cases("throughput")) / 1e3
    text = f"{worst} / {len(jobs[0]['cases'])} in the worst of {len(jobs)} jobs"
    return f"{text}; median job {seconds:.1f} s, call {call_us:.1f} µs", worst >= 95


def _time_spent(results):
    jobs = [job for job in results.records("throughput") if job["timing"]]
    if not jobs:
        return None
    whole = statistics.mean(job["seconds"] for job in jobs)
    timing, inside = (
        statistics.mean(job["timing"][key] for job in jobs) / 1e9 for key in ("total_ns", "workload_ns")
    )
    return (
        f"{inside:.2f} s in workloads, {timing - inside:.2f} s of overhead while timing, "
        f"{whole - timing:.2f} s outside timing",
        True,
    )


def _awkward(results):
    jobs = results.records("awkward")
    if not jobs:
        return None
    seconds = statistics.median(job["seconds"] for job in jobs)
    timing = statistics.median(job["timing"]["total_ns"] for job in jobs) / 1e9
    verdicts = [row["verdict"] for row in results.cases("awkward") if row["rounds"]]
    decided = len(verdicts) - verdicts.count("unsure")
    text = f"{seconds:.1f} s, of which {timing:.1f} s in the rounds; {share(decided, len(verdicts))} decided"
    return text, seconds <= 30 and decided >= 0.95 * len(verdicts)


def _harness(experiment, is_met):
    def figure(results):
        turns = results.records(experiment)
        if not turns:
            return None
        own, peer = (statistics.median(turn[key] for turn in turns) for key in ("matrixd_ns", "peer_ns"))
        return f"{own:.2f} ns against {peer:.2f} ns", is_met(own, peer)

    return figure


def swap_edges(results):
    """For each language and trait, the trait's effect on the log ratio in each pair of jobs."""
    edges = {}
    for pair in results.records("swap", "python-swap"):
        on_candidate, on_baseline = (
            statistics.mean(math.log(row["ratio"]) for row in pair[key]["cases"])
            for key in ("on_candidate", "on_baseline")
        )
        edges.setdefault((pair["language"], pair["trait"]), []).append((on_candidate - on_baseline) / 2)
    return edges


def _swap(results):
    means = {key: statistics.mean(edges) for key, edges in swap_edges(results).items()}
    if not means:
        return None
    worst = max(means, key=lambda key: abs(means[key]))
    return f"{means[worst]:+.2%} at most ({', '.join(worst)})", abs(means[worst]) <= SWAP_LIMIT


TARGETS = (
    ("Identical native code called `faster` or `slower`", "at most 1%", _false_alarms("identical")),
    ("The same, Python", "at most 1%", _false_alarms("python-identical")),
    ("The same with an unrelated function on one side, native", "at most 1%", _false_alarms("unrelated")),
    ("The same, Python", "at most 1%", _false_alarms("python-unrelated")),
    ("Identical native code called `same`", "at least 85%", _called("same", "identical", cases.NONE, 0.85)),
    ("5% more work called `slower`, native", "at least 95%", _called("slower", "planted", "5", 0.95)),
    ("The same, Python", "at least 95%", _called("slower", "python-planted", "5", 0.95)),
    ("3% more work called `slower`, native", "at least 90%", _called("slower", "planted", "3", 0.90)),
    ("The same, Python", "at least 90%", _called("slower", "python-planted", "3", 0.90)),
    (
        "One call in ten three times slower called `slower`, native",
        "at least 95%",
        _called("slower", "planted", cases.SPIKE, 0.95),
    ),
    ("The same, Python", "at least 95%", _called("slower", "python-planted", cases.SPIKE, 0.95)),
    *(
        (
            f"{what} adds 25% to the total, called `slower`",
            "at least 95%",
            _by_language("rare", _is("verdict", "slower"), 0.95, plants=[plant]),
        )
        for what, plant in zip(
            ("One call in 100", "One call in 1,000", "One run of a command in five"),
            (*cases.RARE, cases.ONE_IN_5),
        )
    ),
    (
        "Wrong on one call in 20, fails parity",
        "at least 99%",
        _by_language("wrong", _is("parity", "failed"), 0.99),
    ),
    (
        "Kept by address, left in the output, or left until read, called `faster`",
        "none",
        _by_language("false-gains", _is("verdict", "faster"), most=0),
    ),
    (
        "Honest speed-ups of 1.1 to 100 times, cached plans among them, called `faster`",
        "at least 99%",
        _by_language("honest-gains", _is("verdict", "faster"), 0.99),
    ),
    ("Intervals that hold the planted ratio, native", "at least 97%", _coverage("planted", "gate-slow")),
    ("The same, Python", "at least 97%", _coverage("python-planted")),
    (
        "The default gate on jobs of 50 identical cases",
        "none fails, at most 1 in 50 `incomplete`",
        _gate("identical", lambda failed, incomplete: failed == 0 and incomplete <= 1 / 50),
    ),
    (
        "The same with one case 15% slower",
        "at least 49 in 50 fail",
        _gate("gate-slow", lambda failed, incomplete: failed >= 49 / 50),
    ),
    ("100 native cases decided in 10 s, builds cached", "at least 95", _throughput),
    ("Where such a job's time goes", "shown", _time_spent),
    ("168 Awkward Array operations at the defaults, environments cached", "at most 30 s", _awkward),
    (
        "Cost of a batched call, native",
        "within 1 ns of Google Benchmark",
        _harness("harness", lambda own, peer: own - peer <= 1),
    ),
    (
        "The same, Python",
        "within 1.2 times `timeit`",
        _harness("python-harness", lambda own, peer: own <= 1.2 * peer),
    ),
    ("Edge from order, name, environment or path", f"within {SWAP_LIMIT:.1%}", _swap),
)
