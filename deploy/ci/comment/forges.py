"""The comments of one pull request, on GitHub or GitLab, as the runner's variables describe them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import Any, Mapping, NamedTuple
from urllib.parse import quote

from api import Api, Failure, Refused


class Comment(NamedTuple):
    id: int
    author: str
    text: str
    is_by_person: bool = False  # As far as the service says


class Run(NamedTuple):
    """The CI job that this program is a step of. Later runs, and later attempts, have higher numbers."""

    number: int
    attempt: int
    workflow: str
    job: str
    url: str


def _required(variables: Mapping[str, str], name: str) -> str:
    value = variables.get(name, "").strip()
    if not value:
        raise Failure(f"{name} is not set")
    # An HTTP library would quote such a value in its complaint.
    if not re.fullmatch(r"[!-~]+", value):
        raise Failure(f"{name} holds a space, or a character that is not ASCII")
    return value


def _address(variables: Mapping[str, str], name: str) -> str:
    url = _required(variables, name)
    if not re.match(r"https?://[^/@]+(/|$)", url):
        raise Failure(f"{name} must start with https:// or http://, and hold no credentials")
    return url.rstrip("/")


def _number(variables: Mapping[str, str], name: str) -> int:
    value = variables.get(name, "")
    return int(value) if value.isdecimal() else 0


class Forge(ABC):
    api: Api
    run: Run
    max_bytes: int  # The services count characters, which are never more.
    permission: str  # What lets a token comment
    usual_author = ""  # The best guess, where the service does not say whose the token is
    _comments: str
    _listing: str
    _comment: str  # It is followed by a comment's id.
    _edit: str

    @abstractmethod
    def identify(self) -> str | None:
        """The author of what this token writes, if the service says."""

    @abstractmethod
    def head(self) -> str | None:
        """The pull request's latest commit, if the token may read that."""

    @abstractmethod
    def _read(self, entry: Any) -> Comment: ...

    def _look_up(self, url: str, *members: str, query: object = None) -> str | None:
        """Commenting can do without what this asks for."""
        try:
            found, _ = self.api.ask("POST" if query else "GET", url, query)
        except Refused:
            return None
        for member in members:
            found = found.get(member) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None

    def pages(self) -> list[list[Comment]]:
        return [[self._read(entry) for entry in page] for page in self.api.pages(self._listing)]

    def fetch(self, comment: Comment) -> Comment:
        return self._read(self.api.get(f"{self._comment}/{comment.id}"))

    def create(self, text: str) -> Comment:
        return self._read(self.api.ask("POST", self._comments, {"body": text})[0])

    def edit(self, comment: Comment, text: str) -> None:
        self.api.ask(self._edit, f"{self._comment}/{comment.id}", {"body": text})

    def delete(self, comment: Comment) -> None:
        self.api.ask("DELETE", f"{self._comment}/{comment.id}")


class GitHub(Forge):
    max_bytes = 65536
    permission = "give the workflow `pull-requests: write`; a fork's token cannot have that"
    usual_author = "github-actions[bot]"
    _edit = "PATCH"

    def __init__(self, variables: Mapping[str, str], number: int) -> None:
        token, name = _required(variables, "GITHUB_TOKEN"), _required(variables, "GITHUB_REPOSITORY")
        self.api = Api(token, {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"})
        self._root = _address(variables, "GITHUB_API_URL")
        self._graphql = variables.get("GITHUB_GRAPHQL_URL") and _address(variables, "GITHUB_GRAPHQL_URL")
        repository = f"{self._root}/repos/{quote(name)}"
        self._pull = f"{repository}/pulls/{number}"
        self._comments = f"{repository}/issues/{number}/comments"
        self._listing = f"{self._comments}?"
        self._comment = f"{repository}/issues/comments"
        run, server = _number(variables, "GITHUB_RUN_ID"), variables.get("GITHUB_SERVER_URL")
        self.run = Run(
            number=run,
            attempt=_number(variables, "GITHUB_RUN_ATTEMPT"),
            workflow=variables.get("GITHUB_WORKFLOW", ""),
            job=variables.get("GITHUB_JOB", ""),
            url=f"{server}/{name}/actions/runs/{run}" if server and run else "",
        )

    def identify(self) -> str | None:
        """An app's token, such as a workflow's own, is no user's. Only GraphQL says whose it is."""
        login = self._look_up(f"{self._root}/user", "login")
        if login or not self._graphql:
            return login
        return self._look_up(self._graphql, "data", "viewer", "login", query={"query": "{viewer{login}}"})

    def head(self) -> str | None:
        return self._look_up(self._pull, "head", "sha")

    def _read(self, entry: Any) -> Comment:
        # A deleted account's comments have no user.
        number, user = int(entry["id"]), entry.get("user") or {}
        return Comment(number, user.get("login", ""), entry.get("body") or "", user.get("type") == "User")


class GitLab(Forge):
    max_bytes = 1000000
    permission = "GITLAB_TOKEN needs the scope `api`; CI_JOB_TOKEN cannot write notes"
    _edit = "PUT"

    def __init__(self, variables: Mapping[str, str], number: int) -> None:
        token = _required(variables, "GITLAB_TOKEN")
        self.api = Api(token, {"PRIVATE-TOKEN": token})
        self._root = _address(variables, "CI_API_V4_URL")
        # A fork's pipeline runs in another project than the merge request's.
        project = variables.get("CI_MERGE_REQUEST_PROJECT_ID") or _required(variables, "CI_PROJECT_ID")
        self._request = f"{self._root}/projects/{quote(project, safe='')}/merge_requests/{number}"
        self._comments = self._comment = f"{self._request}/notes"
        # With the newest first, each new note would move the others between pages.
        self._listing = f"{self._comments}?order_by=created_at&sort=asc&"
        self.run = Run(
            number=_number(variables, "CI_PIPELINE_ID"),
            attempt=_number(variables, "CI_JOB_ID"),
            workflow="",
            job=variables.get("CI_JOB_NAME", ""),
            url=variables.get("CI_JOB_URL", ""),
        )

    def identify(self) -> str | None:
        return self._look_up(f"{self._root}/user", "username")

    def head(self) -> str | None:
        return self._look_up(self._request, "sha")

    def _read(self, entry: Any) -> Comment:
        number, author = int(entry["id"]), (entry.get("author") or {}).get("username", "")
        return Comment(number, author, "" if entry.get("system") else entry.get("body") or "")


def of_runner(variables: Mapping[str, str], number: int) -> Forge:
    if variables.get("GITHUB_API_URL"):
        return GitHub(variables, number)
    if variables.get("CI_API_V4_URL"):
        return GitLab(variables, number)
    raise Failure("neither GITHUB_API_URL nor CI_API_V4_URL is set")
