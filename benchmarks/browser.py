"""The dashboards in Chromium: page loads, slider and drawing delays, and a first start.

The browser shares the machine with the server. `viewers.py` measures a class.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from clock import Clock

from volleylab.pages import PAGES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import browsing

# Resolves to the ms from the next key or pointer press to the frame after the element changes.
WATCH = """([event, selector]) => {
  window.delay = new Promise((resolve) => addEventListener(event, ({ timeStamp }) => {
    const element = document.querySelector(selector), before = element.innerHTML;
    const changes = new MutationObserver(() => {
      if (element.innerHTML === before) return;
      changes.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    });
    changes.observe(element, { childList: true, subtree: true });
  }, { once: true, capture: true }));
}"""


def report(what, figure, target=""):
    print(f"{what:<58}{figure:>30}   {target}", flush=True)


def spread(delays):
    return f"median {statistics.median(delays):.0f}, worst {max(delays):.0f} ms"


def begin(browser, demo, name):
    page = browsing.new_page(browser, demo.address, offline=False)
    page.goto(f"{demo.address}voila/render/{name}.ipynb", wait_until="commit")
    return page


def finish(page):
    """Wait until the page is idle and its charts are drawn."""
    page.wait_for_function(
        """document.querySelector(".vl-status")?.textContent === "" &&
        [...document.querySelectorAll(".vl-chart")]
          .every((chart) => !chart.clientWidth || chart.querySelector("svg"))""",
        polling=50,
    )
    assert not page.get_by_role("alert").count(), page.get_by_role("alert").inner_text()
    return page


def nudge(pages, setting):
    """Move a slider one step on each page at once, and return each one's delay until its maps are repainted."""
    for page in pages:
        page.evaluate(WATCH, ["keydown", ".vl-main > .vl-row"])
        browsing.slider(page, setting).focus()
    for page in pages:
        page.keyboard.press("ArrowRight")
    delays = [page.evaluate("window.delay") for page in pages]
    for page in pages:
        finish(page)
    time.sleep(0.2)
    return delays


def drawing_delays(page):
    delays = []
    for step in range(12):
        page.evaluate(WATCH, ["pointerdown", ".vl-card:has(.vl-answer)"])
        page.locator(".vl-pad canvas").click(position={"x": 60 + 8 * step, "y": 30 + 47 * step % 150})
        delays.append(page.evaluate("window.delay"))
        time.sleep(0.2)
    return delays


def one_viewer(browser, demo):
    for name in PAGES:
        page = finish(begin(browser, demo, name))  # The first visit fills the caches.
        if name == "network":
            page.get_by_text("It never abstains").wait_for()
        browsing.leave(page)
        psutil.wait_procs(demo.kernels(), timeout=10)
        clock = Clock()
        page = finish(begin(browser, demo, name))
        report(f"Warm load, {name}", f"{clock.seconds:.1f} s", "1.5 s")
        if name == "field":
            data = page.locator(".vl-set-data select").input_value()
            for setting in "threshold", "t_wta":
                delays = [nudge([page], setting)[0] for _ in range(8)]
                report(f"Slider to repainted maps, {setting}, {data}", spread(delays), "about 250 ms")
        if name == "network":
            report("Drawing to answer", spread(drawing_delays(page)), "100 ms")
        browsing.leave(page)


def first_start(browser, name):
    """With nothing compiled, cached or trained, and only the bundled sample."""
    with tempfile.TemporaryDirectory() as empty:
        fresh = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "VOLLEYLAB_DATA"), empty)
        clock = Clock()
        with browsing.Demo(env=os.environ | fresh) as demo:
            page = finish(begin(browser, demo, name))
            report(f"First start, command to working {name} page", f"{clock.seconds:.1f} s", "6 s")
            browsing.leave(page)


def main(parts):
    with browsing.chromium() as browser:
        with browsing.Demo() as demo:
            if "pages" in parts:
                one_viewer(browser, demo)
        for name in PAGES:
            if f"first-{name}" in parts:
                first_start(browser, name)


if __name__ == "__main__":
    main(sys.argv[1:] or ["pages", "first-field"])
