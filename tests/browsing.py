"""A real server and a real browser, for the browser tests and benchmarks/browser.py."""

import contextlib
import re
import shutil
import socket
import subprocess
import sys

import psutil
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FORKS = sys.platform == "linux"
PATIENCE = 120_000  # ms. A first start compiles kernels, perhaps on a busy machine.


class Demo:
    """``volleylab demo`` in a process of its own, on a free port."""

    def __init__(self, *options, **popen):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        command = [
            sys.executable,
            "-Pm",
            "volleylab",
            "demo",
            "--no-browser",
            f"--port={self.port}",
            *options,
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen)
        self.address = re.search(r"http\S+", self.process.stdout.readline())[0]

    def kernels(self):
        """The server's children or, where kernels are forked, theirs."""
        children = psutil.Process(self.process.pid).children()
        return [kernel for child in children for kernel in child.children()] if FORKS else children

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)


@contextlib.contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def new_page(browser, address, offline=True):
    """A 1366x768 page. Its ``problems`` are its console errors and its requests to any other server."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(PATIENCE)
    page.problems = []

    def refuse(route):
        page.problems.append(route.request.url)
        route.abort()

    if offline:  # Watching requests slows a page's loading.
        page.route(re.compile(f"^(?!{re.escape(address)})http"), refuse)
    page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    return page


def settle(page):
    """Wait until a dashboard is there and no longer busy."""
    expect(page.locator(".vl-status")).to_have_text("")


def leave(page):
    """Close a page as a user would, so that it tells the server."""
    page.goto("about:blank")
    page.context.close()


def slider(page, name):
    """A setting's slider, which takes arrow keys."""
    return page.locator(f".vl-set-{name} input[type=range]")


def number(page, name):
    """The box that shows a setting's number."""
    return page.locator(f".vl-set-{name} input[type=text]")


def type_number(page, name, text):
    number(page, name).fill(text)
    number(page, name).press("Enter")


def drag(page, selector, right):
    """Drag an element this many pixels to the right."""
    box = page.locator(selector).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    _stroke(page, [(x, y), (x + right, y)])


def draw(page, points):
    """Draw one stroke on the pad, through points that run from 0 to 100."""
    box = page.locator(".vl-pad canvas").bounding_box()
    _stroke(
        page, [(box["x"] + x * box["width"] / 100, box["y"] + y * box["height"] / 100) for x, y in points]
    )


def _stroke(page, points):
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point, steps=8)
    page.mouse.up()
