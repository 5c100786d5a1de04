"""The folder of raw results: a JSON file for each experiment, load and seed."""

import json


def save(folder, result):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "{experiment}.{load}.{seed}.json".format(**result)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(result) + "\n")
    partial.replace(path)


class Results:
    """Everything that was measured under one load. Runs with different seeds are pooled."""

    def __init__(self, folder, load):
        self.load = load
        self.runs = [json.loads(path.read_text()) for path in sorted(folder.glob(f"*.{load}.*.json"))]

    def records(self, *experiments):
        return [record for run in self.runs if run["experiment"] in experiments for record in run["records"]]

    def cases(self, *experiments):
        return [row for job in self.records(*experiments) for row in job["cases"]]
