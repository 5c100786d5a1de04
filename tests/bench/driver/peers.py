"""matrixd and its peers on the same cases. Each experiment yields a record for each tool and setting."""

import time

import asv_peer
import cases
import native_peers
import specs
from tools import UnavailableError, say
from verdicts import run_job

TOLERANCE, ATTEMPTS = 0.15, 3
PEERS = {
    "Google Benchmark": native_peers.google,
    "hyperfine": native_peers.hyperfine,
    "plain rule": native_peers.plain,
    "asv continuous": asv_peer.asv,
}


def _names(context, language, per_plant):
    return cases.make(language, len(cases.PEER_PLANTS) * context.count(per_plant), cases.PEER_PLANTS)


def _matrixd(context, language, names):
    record = {"language": language, "tool": "matrixd", "setting": "defaults", "seconds": 0, "cases": []}
    for index, batch in enumerate(cases.in_jobs(language, names)):
        spec = specs.FOR_LANGUAGE[language](context, batch, index)
        context.daemon.prepare(spec)
        job = run_job(context, spec)
        record["seconds"] += job["seconds"]
        record["cases"] += job["cases"]
    return record


def _timed(measure, names, allowance_s):
    started = time.monotonic()
    rows = measure(names, allowance_s)
    seconds = time.monotonic() - started
    return {"seconds": seconds, "allowance_s": allowance_s, "cases": list(rows)}


def _at_equal_time(measure, names, target_s):
    """Adjusts the peer's allowance until its wall time is near the target. Verdicts play no part in that."""
    attempts, allowance_s = [], 0.7 * target_s / len(names)
    # A peer whose fixed costs exceed the target overruns it, and is not starved of samples.
    least_s = 0.25 * target_s / len(names)
    for _ in range(ATTEMPTS):
        attempts.append(_timed(measure, names, allowance_s))
        seconds = attempts[-1]["seconds"]
        if abs(seconds / target_s - 1) <= TOLERANCE or (seconds > target_s and allowance_s == least_s):
            break
        # Part of the time is fixed, so the allowance must change by more than the time should.
        allowance_s = max(least_s, allowance_s * (target_s / seconds) ** 1.3)
    return min(attempts, key=lambda attempt: abs(attempt["seconds"] - target_s))


def _peer(context, language, tool, names, target_s=None):
    record = {"language": language, "tool": tool, "setting": "equal time" if target_s else "defaults"}
    try:
        measure = PEERS[tool](context)
    except UnavailableError as error:
        say(f"skipped {tool}: {error}")
        return {**record, "skipped": str(error)}
    return {
        **record,
        **(_at_equal_time(measure, names, target_s) if target_s else _timed(measure, names, None)),
    }


def native(context):
    names = _names(context, "native", 50)
    own = _matrixd(context, "native", names)
    yield own
    yield _peer(context, "native", "plain rule", names)
    for tool in ("Google Benchmark", "hyperfine", "plain rule"):
        yield _peer(context, "native", tool, names, own["seconds"])


def native_defaults(context):
    yield _peer(context, "native", "Google Benchmark", _names(context, "native", 2))
    yield _peer(context, "native", "hyperfine", _names(context, "native", 2))


def python(context):
    names = _names(context, "python", 24)
    own = _matrixd(context, "python", names)
    yield own
    yield _peer(context, "python", "asv continuous", names, own["seconds"])
    yield _peer(context, "python", "asv continuous", _names(context, "python", 6))
