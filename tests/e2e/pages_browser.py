"""Usage: pages_browser.py PAGE [STEP...]

Opens a file or URL in headless Chromium, takes the steps in order, and prints what they found as JSON.
Fails if a page logs an error, opens a dialog, or requests anything but the pages that the steps went to.

  text:KEY=SELECTOR   the text of each element that matches
  eval:KEY=SCRIPT     a script's value
  click:SELECTOR      clicks with the mouse; follow:SELECTOR also waits for the page that this leads to
  hover:SELECTOR      moves the mouse to the middle of an element
  type:TEXT           replaces what the filter box holds
  key:KEY             presses Enter, Escape or an arrow, such as ArrowDown
  enter               presses Enter, and waits for the page that this leads to
  expand              opens every <details>, and those that then appear
  open:PAGE   reload   scheme:light|dark   width:PIXELS   scripts:off   shot:FILE.png[,HEIGHT]
"""

import base64
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PATIENCE_S = 120

SETTLE = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
EXPAND = f"""(async () => {{
  for (let closed; (closed = document.querySelectorAll("details:not([open])")).length; await {SETTLE})
    closed.forEach((node) => (node.open = true));
}})()"""


class Browser:
    """Speaks the DevTools protocol over a pair of pipes, which Chromium expects as descriptors 3 and 4."""

    def __init__(self, profile):
        (their_input, commands), (replies, their_output) = os.pipe(), os.pipe()
        theirs = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in (their_input, their_output)]
        self.process = subprocess.Popen(
            [
                *("timeout", str(PATIENCE_S), "bash", "-c", 'exec "$@" 3<&{} 4>&{}'.format(*theirs), "-"),
                shutil.which("chromium") or shutil.which("chromium-browser"),
                *("--headless", "--remote-debugging-pipe", f"--user-data-dir={profile}"),
                # Its sandbox cannot start as root, or in most containers.
                *("--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars"),
                # The browser's own services stay off the network too.
                *("--no-first-run", "--disable-background-networking", "--disable-component-update"),
                *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
                "about:blank",
            ],
            pass_fds=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for fd in (their_input, their_output, *theirs):
            os.close(fd)
        self.commands, self.replies = os.fdopen(commands, "wb"), replies
        self.unread, self.sent, self.session = b"", 0, {}
        self.problems, self.loads, self.scripts = [], 0, True

    def open_tab(self):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.width("1200")

    def close(self):
        self.commands.close()  # which ends the browser
        self.process.wait()

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.replies, 1 << 20)
            if not more:
                sys.exit(f"the browser went away; before that: {self.problems}")
            self.unread += more
        line, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(line)
        self.notice(message.get("method"), message.get("params"))
        return message

    def notice(self, event, about):
        if event == "Page.loadEventFired":
            self.loads += 1
        elif event == "Page.javascriptDialogOpening":
            sys.exit(f"a dialog opened: {about['message']}")
        elif event == "Network.requestWillBeSent":
            url = about["request"]["url"]
            is_page = about["type"] == "Document" and url.startswith(("file:", "http://127.0.0.1:"))
            if not is_page and not url.startswith("data:"):
                self.problems.append(f"requested {url}")
        elif event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(f"{event}: {json.dumps(about)[:700]}")

    def call(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(request).encode() + b"\0")
        self.commands.flush()
        while (message := self.receive()).get("id") != self.sent:
            pass
        if "error" in message:
            sys.exit(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            sys.exit(f"{script}: {reply['result'].get('description')}; before that: {self.problems}")
        return reply["result"].get("value")

    def loading(self, action):
        before = self.loads
        action()
        while self.loads == before:
            self.receive()

    def width(self, pixels):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=int(pixels),
            height=900,
            deviceScaleFactor=1,
            mobile=False,
        )

    def mouse(self, selector, *events):
        x, y = self.evaluate(f"""(() => {{
          const node = document.querySelector({json.dumps(selector)});
          node.scrollIntoView({{ block: "center" }});
          const box = node.getClientRects()[0];
          return [box.x + box.width / 2, box.y + box.height / 2];
        }})()""")
        for event in events:
            self.call("Input.dispatchMouseEvent", type=event, x=x, y=y, button="left", clickCount=1)

    def click(self, selector):
        self.mouse(selector, "mousePressed", "mouseReleased")

    def type(self, text):
        self.evaluate('document.querySelector(".filter").focus(); document.activeElement.select()')
        self.call("Input.insertText", text=text)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text="\r" if key == "Enter" else "")
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def shot(self, argument):
        path, _, height = argument.partition(",")
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {**size, "height": int(height or size["height"]), "scale": 1}
        image = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(image["data"]))

    def switch_scripts(self, state):
        self.scripts = state != "off"
        self.call("Emulation.setScriptExecutionDisabled", value=not self.scripts)

    def take(self, step, found):
        verb, _, argument = step.partition(":")
        key, _, source = argument.partition("=")
        texts = f"[...document.querySelectorAll({json.dumps(source)})].map((node) => node.textContent)"
        scheme = [{"name": "prefers-color-scheme", "value": argument}]
        {
            "text": lambda: found.update({key: self.evaluate(texts)}),
            "eval": lambda: found.update({key: self.evaluate(source)}),
            "click": lambda: self.click(argument),
            "follow": lambda: self.loading(lambda: self.click(argument)),
            "hover": lambda: self.mouse(argument, "mouseMoved"),
            "type": lambda: self.type(argument),
            "key": lambda: self.press(argument),
            "enter": lambda: self.loading(lambda: self.press("Enter")),
            "expand": lambda: self.evaluate(EXPAND),
            "scheme": lambda: self.call("Emulation.setEmulatedMedia", features=scheme),
            "width": lambda: self.width(argument),
            "scripts": lambda: self.switch_scripts(argument),
            "reload": lambda: self.loading(lambda: self.call("Page.reload")),
            "open": lambda: self.loading(lambda: self.call("Page.navigate", url=address_of(argument))),
            "shot": lambda: self.shot(argument),
        }[verb]()
        if self.scripts and verb not in ("text", "eval"):
            self.evaluate(SETTLE)


def address_of(page):
    path, mark, fragment = page.partition("#")
    return page if "://" in page else Path(path).resolve(strict=True).as_uri() + mark + fragment


def main(page, *steps):
    found = {}
    with tempfile.TemporaryDirectory() as profile:
        browser = Browser(profile)
        try:
            browser.open_tab()
            for step in (f"open:{page}", *steps):
                browser.take(step, found)
        finally:
            browser.close()
    print(json.dumps(found, ensure_ascii=False))
    sys.exit("\n".join(browser.problems) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
