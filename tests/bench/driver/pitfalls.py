"""Experiments on what a median of repeated calls would miss. Each yields one record for each job."""

import itertools

import cases
import specs
from verdicts import planted_jobs, run_job

HONEST_FACTORS = ("1.1", "1.5", "2", "10", "100")
FALSE_FACTORS = ("1.5", "2", "10", "100")
JOB_SIZE = 20


def _jobs(context, language, count, kinds, plants):
    pairs = list(itertools.product(plants, kinds))
    context.random.shuffle(pairs)
    chosen = itertools.islice(itertools.cycle(pairs), context.count(count, least=len(kinds)))
    names = [f"{kind}:{index}:{plant}" for index, (plant, kind) in enumerate(chosen)]
    for start in range(0, len(names), JOB_SIZE):
        spec = specs.pitfalls(context, language, names[start : start + JOB_SIZE])
        yield {**run_job(context, spec, timed=False), "language": language}


def rare(context):
    for language in ("native", "python"):
        for job in planted_jobs(context, language, 60, cases.RARE):
            yield {**job, "language": language}
    yield from _jobs(context, "command", 20, ("compute", "sleep"), (cases.ONE_IN_5,))


def wrong(context):
    for language in ("native", "python"):
        yield from _jobs(context, language, 200, ("wrong_in_turn", "wrong_by_chance"), ("1",))
    yield from _jobs(context, "command", 40, ("wrong_by_chance",), ("1",))


def false_gains(context):
    yield from _jobs(context, "native", 80, ("by_address", "in_output"), FALSE_FACTORS)
    yield from _jobs(context, "python", 60, ("by_address", "in_output", "until_read"), FALSE_FACTORS)
    yield from _jobs(context, "command", 8, ("in_output",), FALSE_FACTORS[1:])


def honest_gains(context):
    for language in ("native", "python"):
        yield from _jobs(context, language, 150, ("less", "plan", "by_value"), HONEST_FACTORS)
    yield from _jobs(context, "command", 12, ("compute", "sleep"), HONEST_FACTORS[1:])
