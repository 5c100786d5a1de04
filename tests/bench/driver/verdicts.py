"""Experiments on matrixd's verdicts and gate. Each yields one record for each job."""

import cases
import specs

GATE_JOBS = GATE_CASES = 50
RACE_CASES, RACE_LIMIT_S = 100, 10


def run_job(context, spec, timed=True):
    return context.daemon.run(spec, context.random.getrandbits(32), timed)


def _gate_jobs(context, slow):
    first = context.random.randrange(GATE_CASES)
    for index in range(context.count(GATE_JOBS)):
        names = cases.make("native", GATE_CASES)
        if slow:
            position = (first + index) % GATE_CASES
            names[position] = cases.replant(names[position], "15")
        yield run_job(context, specs.native(context, names, index))


def identical(context):
    return _gate_jobs(context, slow=False)


def gate_slow(context):
    return _gate_jobs(context, slow=True)


def planted_jobs(context, language, count, plants=(cases.NONE,), unrelated=False):
    names = cases.make(language, context.count(count, least=len(plants)), plants)
    first = context.random.randrange(1000)
    for index, batch in enumerate(cases.in_jobs(language, names), first):
        spec = specs.FOR_LANGUAGE[language](context, batch, index, unrelated)
        job = run_job(context, spec)
        if unrelated and language == "native":
            job["shift_bytes"] = specs.code_shift_bytes(context, spec)
            if not job["shift_bytes"]:
                raise RuntimeError("the unrelated function did not move the measured code")
        yield job


def unrelated(context):
    return planted_jobs(context, "native", 2000, unrelated=True)


def planted(context):
    return planted_jobs(context, "native", 900, ("3", "5", cases.SPIKE))


def python_identical(context):
    return planted_jobs(context, "python", 1000)


def python_unrelated(context):
    return planted_jobs(context, "python", 1000, unrelated=True)


def python_planted(context):
    return planted_jobs(context, "python", 300, ("3", "5", cases.SPIKE))


def throughput(context):
    """Identical cases are the dearest to decide, since `same` needs the most rounds."""
    for index in range(context.count(5)):
        spec = specs.native(context, cases.make("native", RACE_CASES), index)
        context.daemon.prepare(spec)
        yield context.daemon.race(spec, context.random.getrandbits(32), RACE_LIMIT_S)
