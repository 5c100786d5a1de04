"""Puts one section into the comment that several jobs share.

Neither service can make a write depend on what was read. So a job reads, writes, waits for the writes of
those that read before it, and reads again, until it finds its section standing in a single comment. A write
is never sent twice: after any wait, what it was made from may be out of date.
"""

from __future__ import annotations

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


class Publisher:
    def __init__(self, forge: Forge, section: Section, cut: Cut) -> None:
        self._forge = forge
        self._section = section
        self._cut = cut
        self._max_bytes = forge.max_bytes
        self._author = ""

    def publish(self, seconds: float) -> bool:
        """False if a later run's section stands instead. No wait is begun that would end after `seconds`."""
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
        self._author = self._author or self._forge.identify()
        head = self._head()
        comments = self._own_comments()
        found = [section for comment in reversed(comments) for section in sections.parse(comment.text)]
        merged = sections.merge([*found, self._section], head)
        standing = merged[self._section.key]
        present = sections.merge(found, head).get(self._section.key)
        if len(comments) == 1 and present and present.digest == standing.digest:
            return standing is self._section
        text = sections.render(merged.values(), head, self._max_bytes, self._cut)
        if all(section.key != standing.key for section in sections.parse(text)):
            return False  # It is among the oldest of many that are out of date.
        self._write(comments, text)
        return None

    def _head(self) -> str | None:
        """If the token may not read it, the runs' numbers say which push is the latest, or else this is."""
        try:
            return self._forge.head()
        except Refused:
            return None if self._section.run else self._section.commit

    def _own_comments(self) -> list[Comment]:
        """Oldest first. Anyone can quote or copy the marker, so the author must match too."""
        pages = self._forge.pages()
        own = {
            comment.id: comment
            for page in pages
            for comment in page
            if comment.author == self._author and comment.text.startswith(sections.MARKER)
        }
        comments = sorted(own.values())
        if comments and comments[0] not in pages[-1]:
            try:
                comments[0] = self._forge.fetch(comments[0])
            except Refused as refusal:
                raise Unavailable(str(refusal)) from None
        return comments

    def _write(self, comments: list[Comment], text: str) -> None:
        """Jobs that start together may each have made a comment. The oldest takes in the others."""
        try:
            if comments:
                self._forge.edit(comments[0], text)
            else:
                self._author = self._forge.create(text).author
            for duplicate in comments[1:]:
                self._forge.delete(duplicate)
        except Refused as refusal:
            size = len(text.encode())
            if refusal.status in TOO_LONG and size > LEAST_BYTES:
                self._max_bytes = min(size, self._max_bytes) // 2
                if self._max_bytes >= LEAST_BYTES // 2:
                    return
            # GitHub also answers 404 where a token may not write.
            if refusal.status != 404 or not comments or self._own_comments() == comments:
                raise
