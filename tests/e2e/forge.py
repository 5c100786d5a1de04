"""GitHub Enterprise's and GitLab's APIs for one pull request's comments, on loopback.

It follows the operations on issue comments in GitHub's OpenAPI description, and the services' REST
references: "pagination" and "rate limits" of GitHub's, and "Notes API", "pagination" and "user and IP rate
limits" of GitLab's. GitHub describes no limit on a body, so that one is from the error that it answers with.

Usage: forge.py FOLDER. It writes its address to FOLDER/url, reads the head commit from FOLDER/head, and keeps
FOLDER/state.json up to date with the comments and every text that was written.
"""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

# By token: whose it is, and whether it may write. Those of GitHub's apps end in [bot].
TOKENS = {
    "workflow-0123": ("github-actions[bot]", True),
    "fork-0123": ("github-actions[bot]", False),
    "app-0123": ("bench[bot]", True),
    "personal-0123": ("bench", True),
    "reader-0123": ("bench", False),
}
ROUTES = {
    "github": {
        "user": "/api/v3/user",
        "viewer": "/api/graphql",
        "pull": "/api/v3/repos/acme/lib/pulls/7",
        "comments": "/api/v3/repos/acme/lib/issues/7/comments",
        "comment": r"/api/v3/repos/acme/lib/issues/comments/(\d+)",
    },
    "gitlab": {
        "user": "/gitlab/api/v4/user",
        "pull": "/gitlab/api/v4/projects/5/merge_requests/7",
        "comments": "/gitlab/api/v4/projects/5/merge_requests/7/notes",
        "comment": r"/gitlab/api/v4/projects/5/merge_requests/7/notes/(\d+)",
    },
}


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        forge = self.server
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        forge.requests.append((self.command, self.path))
        answer = forge.intercept(self.command, self.path)
        with forge.lock:
            status, body, headers = answer or forge.answer(self, json.loads(sent or "{}"))
            forge.changed()
        status, body, headers = forge.after(self.command) or (status, body, headers)
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"Date": self.date_time_string(), **headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve


class Forge(ThreadingHTTPServer):
    """A test may replace `intercept` and `after`, to answer before or after a request takes effect."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.reset()

    def reset(self):
        self.comments, self.requests, self.written, self.quick_actions = {}, [], [], []
        self.last_id, self.head = 100, "a" * 40
        self.limits = {"github": 65536, "gitlab": 1000000}
        self.intercept = lambda method, path: None
        self.after = lambda method: None

    def changed(self):
        pass

    def add(self, author, body, hidden=False):
        self.last_id += 1
        self.comments[self.last_id] = {"id": self.last_id, "author": author, "body": body, "hidden": hidden}
        return self.comments[self.last_id]

    def answer(self, request, sent):
        url, method = urlsplit(request.path), request.command
        kind = "gitlab" if url.path.startswith("/gitlab/") else "github"
        bearer = request.headers.get("Authorization", "")[len("Bearer ") :]
        token = request.headers.get("PRIVATE-TOKEN") if kind == "gitlab" else bearer
        if token not in TOKENS:
            return 401, {"message": "401 Unauthorized" if kind == "gitlab" else "Bad credentials"}, {}
        author, may_write = TOKENS[token]
        matches = {name: re.fullmatch(path, url.path) for name, path in ROUTES[kind].items()}
        route = next((name for name in matches if matches[name]), None)
        comment = self.comments.get(int(matches["comment"][1])) if route == "comment" else None
        forbidden = {"message": "Resource not accessible by integration"}
        if (method, route) == ("GET", "user") and kind == "gitlab":
            return 200, {"username": author}, {}
        if (method, route) == ("GET", "user"):
            return (403, forbidden, {}) if author.endswith("[bot]") else (200, {"login": author}, {})
        if (method, route) == ("POST", "viewer"):
            return 200, {"data": {"viewer": {"login": author}}}, {}
        if (method, route) == ("GET", "pull"):
            return 200, {"sha": self.head} if kind == "gitlab" else {"head": {"sha": self.head}}, {}
        if (method, route) == ("GET", "comments"):
            return self.page(kind, url.path, dict(parse_qsl(url.query)))
        if method == "GET" and comment:
            return 200, self.show(kind, comment), {}
        edit = "PUT" if kind == "gitlab" else "PATCH"
        if (method, route) != ("POST", "comments") and not (comment and method in (edit, "DELETE")):
            return 404, {"message": "Not Found"}, {}
        if not may_write:
            return 403, {"error": "insufficient_scope"} if kind == "gitlab" else forbidden, {}
        if method == "DELETE":
            del self.comments[comment["id"]]
            return 204, None, {}
        return self.write(kind, comment, author, sent["body"])

    def write(self, kind, comment, author, body):
        if len(body) > self.limits[kind] and kind == "gitlab":
            return 400, {"message": "400 Bad request - Note {:note=>[is too long]}"}, {}
        if len(body) > self.limits[kind]:
            return 422, {"message": "Validation Failed", "errors": [{"message": "Body is too long"}]}, {}
        self.written.append(body)
        self.quick_actions += re.findall(r"^/\w+", body.replace("\r", ""), re.MULTILINE)
        if comment:
            comment["body"] = body
        return 200 if comment else 201, self.show(kind, comment or self.add(author, body)), {}

    def show(self, kind, comment):
        shown = {"id": comment["id"], "body": comment["body"]}
        if kind == "gitlab":
            return {**shown, "system": False, "author": {"username": comment["author"]}}
        login = comment["author"]
        return {**shown, "user": login and {"login": login, "type": "Bot" if "[bot]" in login else "User"}}

    def page(self, kind, path, query):
        """GitLab takes out the notes that the user may not see only after it has made a page of them."""
        size = min(int(query.get("per_page", 20 if kind == "gitlab" else 30)), 100)
        number = int(query.get("page", 1))
        ids = sorted(self.comments, reverse=kind == "gitlab" and query.get("sort") != "asc")
        page = [self.comments[each] for each in ids[(number - 1) * size : number * size]]
        headers = {"X-Next-Page": ""} if kind == "gitlab" else {}
        if number * size < len(ids):
            headers = {name: number + 1 for name in headers}
            headers["Link"] = f'<{self.url}{path}?per_page={size}&page={number + 1}>; rel="next"'
        return 200, [self.show(kind, each) for each in page if not each["hidden"]], headers


if __name__ == "__main__":
    folder, forge = Path(sys.argv[1]), Forge()

    def read_head(method, path):
        forge.head = (folder / "head").read_text().strip()

    def save():
        state = {
            "comments": list(forge.comments.values()),
            "written": forge.written,
            "requests": forge.requests,
        }
        (folder / "state.json").write_text(json.dumps(state))

    forge.intercept, forge.changed = read_head, save
    save()
    (folder / "url").write_text(forge.url)
    forge.serve_forever()
