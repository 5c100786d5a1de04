"""Usage: canned_daemon.py SOCKET

Stands in for a daemon, so that the client can be shown any report. The report is ./report.json, and a request
for one of a job's files, such as `artifacts`, is answered with ./REQUEST-JOB.
"""

import base64
import json
import socketserver
import sys
from pathlib import Path
from typing import Any


def answer(request: "dict[str, Any]") -> "dict[str, Any]":
    if request["op"] in ("report", "status"):
        return {request["op"]: json.loads(Path("report.json").read_text())}
    path = Path(f"{request['op']}-{request['job']}")
    data = path.read_bytes() if path.exists() else b""
    rest = base64.b64encode(data[request.get("offset", 0) :]).decode()
    return {"job": request["job"], "data": rest, "offset": len(data), "finished": True}


class Session(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for line in self.rfile:
            self.wfile.write(json.dumps({"ok": True, **answer(json.loads(line))}).encode() + b"\n")


if __name__ == "__main__":
    socketserver.UnixStreamServer(sys.argv[1], Session).serve_forever()
