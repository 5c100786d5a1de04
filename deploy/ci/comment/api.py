"""Requests to a forge's JSON API. The token goes to that API's address and nowhere else."""

from __future__ import annotations

import json
import time
import urllib.error
import urllib.request
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPException
from typing import Any

REQUEST_SECONDS = 20
PAGE_SIZE = 100
# What GitHub asks for, after a limit that names no time.
UNTIMED_LIMIT_SECONDS = 60


class Failure(Exception):
    """The comment cannot be posted."""


class Refused(Failure):
    """The same request would be refused again."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(Failure):
    """No answer, or a server's error. A write may have been carried out even so."""


class Limited(Failure):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(f"{message}; it asks for a wait of {seconds:.0f} s")
        self.seconds = seconds


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


def _epoch(text: str) -> float | None:
    if text.isdecimal():
        return float(text)
    date = parsedate_tz(text)
    return mktime_tz(date) if date else None


def _seconds_to_wait(status: int, headers: Message, message: str) -> float | None:
    """None unless the answer is a rate limit, or names a time to come back."""
    after = headers.get("Retry-After", "")
    if after.isdecimal():
        return float(after)
    # The runner's clock need not agree with the server's.
    now = _epoch(headers.get("Date", "")) or time.time()
    ends = [_epoch(after)]
    if status in (403, 429):
        prefixes = [each for each in ("X-RateLimit", "RateLimit") if headers.get(f"{each}-Remaining") == "0"]
        ends += [_epoch(headers.get(f"{prefix}-Reset", "")) for prefix in prefixes]
    for end in filter(None, ends):
        return max(end - now, 0) + 1
    # Only its words tell GitHub's secondary limit from a lack of permission.
    is_limit = status == 429 or (status == 403 and "rate limit" in message.lower())
    return UNTIMED_LIMIT_SECONDS if is_limit else None


def _explanation(error: urllib.error.HTTPError) -> str:
    try:
        body = json.load(error)
        return str(body.get("message") or body.get("error") or error.reason)
    except (OSError, HTTPException, ValueError, AttributeError):
        return str(error.reason)


class Api:
    def __init__(self, token: str, headers: dict[str, str]) -> None:
        self._token = token
        self._headers = {"Content-Type": "application/json", "User-Agent": "matrix-ci", **headers}
        self._opener = urllib.request.build_opener(_NoRedirects)

    def withhold(self, text: str) -> str:
        return text.replace(self._token, "(withheld)")

    def ask(self, method: str, url: str, body: object = None) -> tuple[Any, Message]:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url, data, self._headers, method=method)
        try:
            with self._opener.open(request, timeout=REQUEST_SECONDS) as response:
                return json.loads(response.read() or "null"), response.headers
        except urllib.error.HTTPError as error:
            with error:
                raise self._failure(f"{method} {url}", error) from None
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(self.withhold(f"{method} {url}: {error}")) from None

    def get(self, url: str) -> Any:
        return self.ask("GET", url)[0]

    def pages(self, url: str) -> list[list[Any]]:
        """`url` ends in ? or &. A short page need not be the last, and a link may name another host."""
        pages: list[list[Any]] = []
        while True:
            page, headers = self.ask("GET", f"{url}per_page={PAGE_SIZE}&page={len(pages) + 1}")
            if page and page in pages:
                return pages
            pages.append(page)
            names_next = 'rel="next"' in headers.get("Link", "") or headers.get("X-Next-Page")
            if not names_next and len(page) != PAGE_SIZE:
                return pages

    def _failure(self, request: str, error: urllib.error.HTTPError) -> Failure:
        if 300 <= error.code < 400:
            return Refused(
                f"{request}: {error.code}, a redirect, which the token does not follow", error.code
            )
        explanation = self.withhold(_explanation(error))
        message = f"{request}: {error.code} {explanation:.200}"
        seconds = _seconds_to_wait(error.code, error.headers, explanation)
        if seconds is not None:
            return Limited(message, seconds)
        is_outage = error.code >= 500 and error.code != HTTPStatus.NOT_IMPLEMENTED
        return Unavailable(message) if is_outage else Refused(message, error.code)
