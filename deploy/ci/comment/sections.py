"""The comment's text: a marker, and then a section for each spec and CI job.

The comment is the only store, so a section starts with a hidden line of what later writers must know of it.
"""

from __future__ import annotations

import hashlib
import re
from typing import Callable, Iterable, NamedTuple

MARKER = "<!-- matrixd -->"
ZERO_WIDTH_SPACE = "\u200b"
# Sections whose jobs were renamed or removed would otherwise pile up.
MOST_OUTDATED = 20
# The least that `matrix-ci summary` cuts a report to.
LEAST_REPORT_BYTES = 1000

STATES = {
    "fail": "❌ **Gate: fail**",
    "incomplete": "⚠️ **Gate: incomplete**",
    "none": "⚠️ **No gate: the job failed or was cancelled**",
    "running": "⏳ **No result yet**",
    "pass": "✅ **Gate: pass**",
}
OUTDATED = "⚪ **Out of date**"

_START = "<!-- matrixd-section "
_SECTION = re.compile(
    rf"([0-9a-f]+) ([0-9a-f]+) (\d{{1,20}}) (\d{{1,20}}) ({'|'.join(STATES)}) ([0-9a-f]+) -->\n"
    r"(?:[^\n]*? · )?([^\n]*)"
    r"(?:\n<details( open)?><summary>[^\n]*\n\n(.*)\n\n</details>)?",
    re.DOTALL,
)

# Shortens a report to so many bytes.
Cut = Callable[[str, int], str]


class Section(NamedTuple):
    key: str
    commit: str
    run: int
    attempt: int
    state: str
    digest: str  # Of what its job had to say, which stays when another writer cuts the report
    title: str
    is_open: bool
    report: str


def digest(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:8]


def title(name: str, url: str, commit: str) -> str:
    words = "".join(c if c.isprintable() and c != "`" else " " for c in name).split()
    code = f"`{' '.join(words)[:120] or 'matrixd'}`"
    is_plain_url = re.fullmatch(r"https?://[\w.:/~%-]+", url, re.ASCII)
    return f"[{code}]({url}) at {commit[:10]}" if is_plain_url else f"{code} at {commit[:10]}"


def opening(author: str) -> str:
    return f"{MARKER}\n<!-- matrixd-author {digest(author)} -->\n## Benchmarks"


def defuse(report: str) -> str:
    """A report's text is escaped, but its logs are only fenced. No line of theirs may pass for one of our
    markers, or for a quick action: GitLab has looked for those without regard to long fences. A path is
    neither, and stays fit to copy."""
    return re.sub(
        r"(?m)^(?=[ \t]*/[\w-]+(\s|$)|<!-- matrixd)", ZERO_WIDTH_SPACE, report.replace("\r", "").strip()
    )


def parse(text: str) -> list[Section]:
    """One whose hidden line is spoilt is left out. An edit in a browser also changes the ends of lines."""
    matches = (_SECTION.match(part) for part in text.replace("\r", "").split("\n" + _START)[1:])
    return [
        Section(m[1], m[2], int(m[3]), int(m[4]), m[5], m[6], m[7], bool(m[8]), m[9] or "")
        for m in matches
        if m
    ]


def rank(section: Section, head: str) -> tuple[bool, int, int]:
    """Of two sections with one key, the higher stands."""
    return section.commit == head, section.run, section.attempt


def _would_hide(section: Section, present: Section) -> bool:
    """Two results of one attempt are from jobs that nothing tells apart, so the worse must stay."""
    mildest_first = ["running", "pass", "none", "incomplete", "fail"]
    attempts = {(each.commit, each.run, each.attempt) for each in (section, present)}
    is_milder = mildest_first.index(section.state) < mildest_first.index(present.state)
    return section.run > 0 and len(attempts) == 1 and is_milder


def merge(sections: Iterable[Section], head: str) -> dict[str, Section]:
    """By key. Of two with the same rank, the later in `sections` stands."""
    merged: dict[str, Section] = {}
    for section in sorted(sections, key=lambda each: rank(each, head)):
        if not _would_hide(section, merged.get(section.key, section)):
            merged[section.key] = section
    return merged


def _render(section: Section, is_current: bool) -> str:
    text = f"\n\n{_START}{' '.join(map(str, section[:6]))} -->\n"
    outdated = OUTDATED + (f" (was {section.state})" if section.state in ("fail", "incomplete") else "")
    text += f"{STATES[section.state] if is_current else outdated} · {section.title}"
    if section.report:
        tag = "<details open>" if section.is_open and is_current else "<details>"
        summary = "Report" if is_current else "Report of that earlier commit"
        text += f"\n{tag}<summary>{summary}</summary>\n\n{section.report}\n\n</details>"
    return text


def _size(text: str) -> int:
    return len(text.encode())


def _share_room(sections: list[Section], room: int, cut: Cut) -> tuple[list[Section], int]:
    """Each report has an equal share, and the longer get what the shorter leave. Returns the rest too."""
    frame = 100  # The tags around a report
    # Where there is not room for all, the first, which are the worst, keep their reports.
    kept = [section for section in sections if section.report]
    while kept and sum(min(_size(each.report), LEAST_REPORT_BYTES) + frame for each in kept) > room:
        kept.pop()
    reports = {}
    for index, section in enumerate(sorted(kept, key=lambda each: _size(each.report))):
        share = max(room // (len(kept) - index) - frame, LEAST_REPORT_BYTES)
        reports[section.key] = cut(section.report, share) if _size(section.report) > share else section.report
        room -= _size(reports[section.key]) + frame
    return [section._replace(report=reports.get(section.key, "")) for section in sections], room


def render(sections: Iterable[Section], author: str, head: str, max_bytes: int, cut: Cut) -> str:
    """Worst first. Reports give way to the limit, those of earlier commits first, and no gate ever does."""
    newest_first = sorted(sections, key=lambda each: (rank(each, head), each.key), reverse=True)
    current = [section for section in newest_first if section.commit == head]
    current.sort(key=lambda each: (list(STATES).index(each.state), each.title, each.key))
    outdated = [section for section in newest_first if section.commit != head][:MOST_OUTDATED]
    room = max_bytes - _size(opening(author))
    room -= sum(_size(_render(each._replace(report=""), each.commit == head)) for each in current + outdated)
    current, room = _share_room(current, room, cut)
    outdated, room = _share_room(outdated, room, cut)
    parts = [_render(section, True) for section in current] + [
        _render(section, False) for section in outdated
    ]
    return opening(author) + "".join(parts)
