"""The daemon's memory while it stores a job of many cases, reports it, and compares its variants."""

import json
import time

from meters import Daemon, megabytes, ms, print_table, watch

REQUESTS = [
    ["report", "1", "--format", "json"],
    ["report", "1", "--format", "json", "--samples"],
    ["compare", "1", "1", "--variant=baseline", "--variant=candidate", "--unsure=pass", "--format=json"],
]


def write_job(cases, scratch):
    """A harness that has its results ready, so that six rounds of them take seconds."""
    entries = [
        {"name": f"f/{n}", "real_time": n + 1, "cpu_time": n + 1, "time_unit": "ns"} for n in range(cases)
    ]
    (scratch / "results.json").write_text(json.dumps({"context": {}, "benchmarks": entries}))
    spec = {
        "name": "many",
        "variants": {"baseline": {}, "candidate": {}},
        "workload": {"harness": f'cp "{scratch}/results.json" "$MATRIX_OUTPUT"'},
        "measure": {"rounds": 6},
    }
    (scratch / "job.json").write_text(json.dumps(spec))
    return scratch / "job.json"


def run(arguments, scratch):
    submit = ["submit", write_job(arguments.cases, scratch), "--wait"]
    rows = []
    with Daemon(scratch / "state") as daemon:
        for words in [submit, *REQUESTS]:
            seconds, client, waits = watch(daemon, *words)
            time.sleep(1)
            memory = [
                f"{size:.0f} MB" for size in (megabytes(daemon.pid, "VmHWM"), megabytes(daemon.pid), client)
            ]
            label = "submit --wait" if words is submit else " ".join(words)
            rows.append([f"`{label}`", f"{seconds:.1f} s", *memory, ms(max(waits))])
    print_table(
        ["Command", "Time", "Daemon's peak so far", "Afterwards", "Client's peak", "Slowest `status`"], *rows
    )
