"""Puts one section into the comment that several jobs share.

Neither service can make a write depend on what was read. So a job reads, writes, waits for the writes of
those that read before it, and reads again, until it finds its section standing in a single comment. A write
is never sent twice: after any wait, what it was made from may be out of date.
"""

from __future__ import annotations

import contextlib
import random
import time

import sections
from api import Failure, Limited, Refused, Unavailable
from forges import Comment, Forge
from sections import Cut, Section

SETTLE_SECONDS = 2.0
MOST_OUTAGES = 3
# Refusals that may be for a comment's length: GitLab's, a proxy's and GitHub's.
TOO_LONG = (400, 413, 422)
LEAST_BYTES = 16384


def _names_author(comment: Comment) -> bool:
    return comment.text.replace("\r", "").startswith(sections.opening(comment.author))


class Publisher:
    def __init__(self, forge: Forge, section: Section, cut: Cut) -> None:
        self._forge = forge
        self._section = section
        self._cut = cut
        self._max_bytes = forge.max_bytes
        self._author: str | None = None
        self._has_created = False

    def publish(self, seconds: float) -> bool:
        """False if another job's section stands instead. No wait is begun that would end after `seconds`."""
        deadline = time.monotonic() + seconds
        outages = turns = 0
        while True:
            started = time.monotonic()
            try:
                stands = self._take_turn()
                if stands is not None:
                    return stands
                # Others' requests are as slow as these were, and those who collided must not do so again.
                wait = SETTLE_SECONDS * random.uniform(1, 1.25 + turns) + 2 * (time.monotonic() - started)
                problem = Failure("other jobs kept changing it, so this section may be missing")
                turns += 1
            except Limited as limit:
                wait, problem = max(limit.seconds, 1), limit
            except Unavailable as outage:
                outages += 1
                if outages > MOST_OUTAGES:
                    raise
                wait, problem = SETTLE_SECONDS * outages, outage
            if time.monotonic() + wait > deadline:
                raise problem
            time.sleep(wait)

    def _take_turn(self) -> bool | None:
        """None if it wrote, and so must look again."""
        if self._author is None:
            self._author = self._forge.identify()
        head = self._forge.head()
        comments = self._own_comments()
        found = [section for comment in reversed(comments) for section in sections.parse(comment.text)]
        head = head or self._latest_commit(found)
        merged = sections.merge([*found, self._section], head)
        standing = merged[self._section.key]
        present = sections.merge(found, head).get(self._section.key)
        if (
            len(comments) == 1
            and _names_author(comments[0])
            and present
            and present.digest == standing.digest
        ):
            return standing is self._section
        author = comments[0].author if comments else self._author or self._forge.usual_author
        text = sections.render(merged.values(), author, head, self._max_bytes, self._cut)
        if all(section.key != standing.key for section in sections.parse(text)):
            return False  # It is among the oldest of many that are out of date.
        self._write(comments, text)
        return None

    def _latest_commit(self, found: list[Section]) -> str:
        """Where the service does not say, it is this job's, unless the runs' numbers show a later push."""
        rivals = found if self._section.run else []
        return max([self._section, *rivals], key=lambda section: section.run).commit

    def _guess_author(self, marked: list[Comment]) -> str | None:
        """A copy names another author than its own. A person could mend that, but a person's token is one
        that the service identifies."""
        if any(each.author == self._forge.usual_author for each in marked):
            return self._forge.usual_author
        return next((each.author for each in marked if _names_author(each) and not each.is_by_person), None)

    def _own_comments(self) -> list[Comment]:
        """Oldest first. Anyone can quote or copy the marker, so the author must match too."""
        pages = self._forge.pages()
        by_id = {comment.id: comment for page in pages for comment in page}
        marked = sorted(comment for comment in by_id.values() if comment.text.startswith(sections.MARKER))
        author = self._guess_author(marked) if self._author is None else self._author
        comments = [comment for comment in marked if comment.author == author]
        # It may have changed while the later pages were read. If it is gone, writing will show that.
        if comments and comments[0] not in pages[-1]:
            with contextlib.suppress(Refused):
                comments[0] = self._forge.fetch(comments[0])
        return comments

    def _write(self, comments: list[Comment], text: str) -> None:
        """Jobs that start together may each have made a comment. The oldest takes in the others."""
        try:
            if comments:
                self._forge.edit(comments[0], text)
            elif self._has_created:
                raise Unavailable("the comment that this job made is not listed")
            else:
                self._author = self._forge.create(text).author
                self._has_created = True
            for duplicate in comments[1:]:
                self._remove(duplicate)
        except Refused as refusal:
            size = len(text.encode())
            if refusal.status in TOO_LONG and size > LEAST_BYTES:
                self._max_bytes = min(size, self._max_bytes) // 2
                if self._max_bytes >= LEAST_BYTES // 2:
                    return
            # GitHub also answers 404 where a token may not write.
            if refusal.status != 404 or not comments or self._own_comments() == comments:
                raise

    def _remove(self, duplicate: Comment) -> None:
        """One that cannot be deleted must not go on showing a gate."""
        try:
            self._forge.delete(duplicate)
        except Refused:
            self._forge.edit(duplicate, "The benchmarks are in an earlier comment.")
