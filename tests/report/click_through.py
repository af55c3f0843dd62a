#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens HTML reports in headless Chromium, and clicks every link and folded section with the mouse.

Usage: click_through.py [--dark] [--pictures FOLDER] REPORT.html...
"""

import argparse
import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

WIDTH, HEIGHT = 1366, 768

# Scrolls the element into view, and gives a point at which a click hits it; null if it is wholly covered.
AIM = """(element => {
    element.scrollIntoView({block: 'center', inline: 'center'});
    const box = element.getClientRects()[0];
    for (const across of [0.5, 0.1, 0.9, 0.02, 0.98])
        for (const down of [0.5, 0.1, 0.9, 0.02, 0.98]) {
            const [x, y] = [box.x + across * box.width, box.y + down * box.height];
            if (element.contains(document.elementFromPoint(x, y))) return [x, y];
        }
    return null;
})"""

# Gives the target's id, if the reader can now see it below the contents.
ARRIVED = """(() => {
    const target = document.querySelector(':target');
    if (!target) return null;
    const box = target.getBoundingClientRect();
    const covered = document.querySelector('nav').getBoundingClientRect().bottom;
    const seen = box.top >= covered - 1 && box.top < innerHeight && box.left < innerWidth && box.right > 0;
    return seen && getComputedStyle(target).opacity > 0 ? target.id : null;
})()"""

SMALLEST_TEXT = """Math.min(99, ...[...document.querySelectorAll('.diagram text')].map(
    text => text.getAttribute('font-size') * text.getScreenCTM().a))"""


class Browser:
    """One tab, driven by the DevTools protocol over a pipe."""

    def __init__(self, profile: str) -> None:
        flags = ["--headless", "--remote-debugging-pipe", "--disable-gpu", f"--user-data-dir={profile}"]
        flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        # Chromium's sandbox does not start for root.
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "chromium", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread = b""
        self.calls = 0
        self.session: dict[str, str] = {}
        self.events: list[str] = []
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]}
        self.call("Page.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=WIDTH, height=HEIGHT, deviceScaleFactor=1, mobile=False)

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read(1 << 16)
            if not chunk:
                sys.exit("chromium ended, or is not installed")
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        self.events.append(message.get("method", ""))
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        assert self.process.stdin
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        if "error" in reply:
            sys.exit(f"{method}: {reply['error']}")
        return reply["result"]

    def open(self, page: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=page.resolve().as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def value(self, script: str) -> Any:
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def click(self, element: str) -> bool:
        point = self.value(f"{AIM}({element})")
        for kind in ("mousePressed", "mouseReleased") if point else ():
            self.call("Input.dispatchMouseEvent", type=kind, x=point[0], y=point[1], button="left", clickCount=1)
        return bool(point)

    def photograph(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


def click_through(browser: Browser, page: Path, pictures: Path | None) -> list[str]:
    """Gives what went wrong."""
    browser.open(page)
    flaws = []
    if browser.value(SMALLEST_TEXT) < 9.99:
        flaws.append("the diagram's text is under 10 px")
    if browser.value("document.documentElement.scrollWidth > innerWidth"):
        flaws.append("the page is wider than the window")
    for index in range(browser.value("document.querySelectorAll('summary').length")):
        summary = f"document.querySelectorAll('summary')[{index}]"
        if not browser.click(summary) or not browser.value(f"{summary}.parentNode.open"):
            flaws.append(f"folded section {index + 1} does not open")
    targets = browser.value("[...document.querySelectorAll('a')].map(link => link.getAttribute('href').slice(1))")
    clicked = 0
    for index, target in enumerate(targets):
        link = f"document.querySelectorAll('a')[{index}]"
        if not browser.click(link):
            # A wire may lie under its own label.
            flaws += [] if browser.value(f"!!{link}.ownerSVGElement") else [f"the link to {target} is covered"]
            continue
        clicked += 1
        if browser.value(ARRIVED) != target:
            flaws.append(f"a link does not bring {target} into view")
        if pictures and targets.index(target) == index:
            browser.photograph(pictures / f"{page.stem}-{target}.png")
    print(f"{page}: {clicked} links clicked, {len(flaws)} flaws")
    return flaws if clicked else [*flaws, "the page has no link"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--dark", action="store_true", help="as a reader who prefers dark pages")
    parser.add_argument("--pictures", type=Path, help="a folder for a screenshot of where each link leads")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            scheme = {"name": "prefers-color-scheme", "value": "dark" if arguments.dark else "light"}
            browser.call("Emulation.setEmulatedMedia", features=[scheme])
            flaws = [
                f"{page}: {flaw}" for page in arguments.pages for flaw in click_through(browser, page, arguments.pictures)
            ]
        finally:
            browser.close()
    for flaw in flaws:
        print(flaw)
    return 1 if flaws else 0


if __name__ == "__main__":
    sys.exit(main())
