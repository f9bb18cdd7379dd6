"""Drives headless Chromium through its DevTools pipe, so that no port is opened."""

import json
import os
import select
import subprocess
from contextlib import suppress

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--window-size=1400,1000"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"),
)
_PATIENCE_S = 120


class Browser:
    def __init__(self, program, profile):
        flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._unread, self._last_id, self._session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        self._process.stdin.close()  # Chromium ends with its pipe
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        self._process.kill()
        self._process.stdout.close()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE_S)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._last_id:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self._load("Page.navigate", url=path.as_uri())

    def reload(self):
        # `Page.reload` can overtake the page's news of a changed address, and then loads the one before.
        self._load("Runtime.evaluate", expression="location.reload()")

    def _load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not self.heard("Page.loadEventFired"):
            self._receive()

    def errors(self):
        """Exceptions, and whatever the page's security policy refused."""
        return self.heard("Runtime.exceptionThrown") + self.heard("Log.entryAdded")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def read(self, selector, attribute="textContent"):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.{attribute})"
        )

    def _middle(self, selector):
        return self.evaluate(
            f"(e => (e.scrollIntoView({{block: 'center', inline: 'center'}}), e = e.getClientRects()[0], "
            f"[e.x + e.width / 2, e.y + e.height / 2]))(document.querySelector({json.dumps(selector)}))"
        )

    def _mouse(self, step, x, y):
        self.call("Input.dispatchMouseEvent", type=step, x=x, y=y, button="left", clickCount=1)

    def click(self, selector):
        x, y = self._middle(selector)
        for step in ("mousePressed", "mouseReleased"):
            self._mouse(step, x, y)

    def drag_across(self, selector):
        x, y = self._middle(selector)
        reach = self.read(selector, "offsetWidth")[0] / 2 - 3
        for step, offset in (("mousePressed", -reach), ("mouseMoved", reach), ("mouseReleased", reach)):
            self._mouse(step, x + offset, y)

    def press_enter(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")
        key = {"key": "Enter", "windowsVirtualKeyCode": 13}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r", **key)
        self.call("Input.dispatchKeyEvent", type="keyUp", **key)

    def type(self, selector, text):
        self.evaluate(f"(e => (e.focus(), e.select()))(document.querySelector({json.dumps(selector)}))")
        self.call("Input.insertText", text=text)
