"""Headless Chromium, driven through its DevTools pipe."""

import base64
import json
import os
import re
import select
import shutil
import subprocess
import zlib

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

_FLAGS = [
    *("--headless", "--disable-gpu", "--hide-scrollbars", "--remote-debugging-pipe", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
]
_PATIENCE = 120  # seconds
_KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27}
_POINT_ON = """(target) => {
    target.scrollIntoView({ block: "center", inline: "center" });
    const [{ x, y, width, height }] = target.getClientRects();
    return { x: x + Math.min(12, width / 2), y: y + Math.min(10, height / 2) };
}"""


def page_data(path):
    """What a page's scripts are given."""
    packed = re.search(r'<script id="data"[^>]*>([^<]*)', path.read_text(encoding="utf-8"))[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)))


class Browser:
    """One tab. `events` has what the browser has said since the page was opened."""

    def __init__(self, profile_folder):
        flags = [*_FLAGS, f"--user-data-dir={profile_folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null', "sh", CHROMIUM, *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._unread, self._last_id, self._session, self.events = b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self._session = {}
        self.send("Browser.close")
        self._process.communicate(timeout=_PATIENCE)

    def send(self, method, **params):
        self._last_id += 1
        message = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._last_id:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has exited"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def open(self, path, *, width=1280, height=900, scheme="light", fragment="", scale=1):
        self.send(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._load("Page.navigate", url="about:blank")
        self._load("Page.navigate", url=path.as_uri() + fragment)
        self._await_start()

    def reload(self):
        self._load("Page.reload")
        self._await_start()

    def _load(self, method, **params):
        self.events.clear()
        self.send(method, **params)
        while not self.heard("Page.loadEventFired"):
            self._receive()

    def _await_start(self):
        while self.evaluate("document.querySelector('[aria-busy=true]') !== null"):
            assert self.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
            self.settle()
        self.settle()

    def heard(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def evaluate(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)")

    def click(self, selector, text=""):
        """Clicks, with the mouse, near the top left of the first match whose text starts with `text`."""
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        found = f"{matches}.find((e) => e.textContent.startsWith({json.dumps(text)}))"
        place = self.evaluate(f"({_POINT_ON})({found})")
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        self.settle()

    def press(self, *keys):
        """Each key is as in `KeyboardEvent.key`, perhaps after `Shift+`."""
        for combination in keys:
            key = combination.removeprefix("Shift+")
            event = {"key": key, "windowsVirtualKeyCode": _KEY_CODES.get(key, 0), "modifiers": 8 * (key != combination)}
            self.send("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)

    def type(self, selector, text, index=0):
        """Replaces what an input holds, as typing does."""
        field = f"document.querySelectorAll({json.dumps(selector)})[{index}]"
        self.evaluate(f"{field}.focus(); {field}.select()")
        self.send("Input.insertText", text=text)

    def focused(self):
        """The label or the text of what has the focus."""
        return self.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")

    def back(self):
        self.evaluate("new Promise((done) => { addEventListener('popstate', () => done()); history.back(); })")
        self.settle()

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])
