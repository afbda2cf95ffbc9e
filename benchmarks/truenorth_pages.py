"""The training and chip pages in Chromium: opening, the buttons' delays, and what watching costs.

python benchmarks/truenorth_pages.py
"""

import sys
import time
from pathlib import Path

from clock import Clock

import volleylab as vl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import browsing

ROUNDS = 2
# Times a click until the progress line matches. It runs in the page, so that no polling takes the processor.
PRESS = """([name, pattern]) => new Promise((resolve) => {
  const progress = document.querySelector(".vl-progress"), start = performance.now();
  const watcher = new MutationObserver(() => {
    if (!new RegExp(pattern).test(progress.textContent.trim())) return;
    watcher.disconnect();
    resolve((performance.now() - start) / 1000);
  });
  watcher.observe(progress, { childList: true, subtree: true });
  [...document.querySelectorAll("button")].find((button) => button.textContent === name).click();
})"""


def visit(browser, demo, name, query=""):
    page, clock = browsing.new_page(browser, demo.address), Clock()
    page.goto(f"{demo.address}voila/render/{name}.ipynb?{query}")
    browsing.settle(page)
    return page, clock.seconds


def unwatched(train):
    clock = Clock()
    vl.eedn.fit(train, "quick")
    return clock.seconds


def watched(page, delays):
    """Try each button, then time a whole run with the page drawing."""
    delays["Start"].append(page.evaluate(PRESS, ["Start", "^[1-9].*training"]))
    time.sleep(1)
    delays["Pause"].append(page.evaluate(PRESS, ["Pause", "paused"]))
    updates = int(page.locator(".vl-progress b").first.inner_text().replace(",", ""))
    delays["Step"].append(page.evaluate(PRESS, ["Step", f"^{updates + 1:,}of"]))
    delays["Reset"].append(page.evaluate(PRESS, ["Reset", "^0of"]))
    seconds = page.evaluate(PRESS, ["Start", "done"])
    delays["Reset"].append(page.evaluate(PRESS, ["Reset", "^0of"]))
    time.sleep(1)
    return seconds


def main():
    train, _ = vl.datasets.load("mnist")
    vl.eedn.fit(train[:256], "quick", epochs=1)
    with browsing.Demo() as demo, browsing.chromium() as browser:
        for name in ("chip", "training"):
            browsing.leave(visit(browser, demo, name)[0])
            page, seconds = visit(browser, demo, name)
            print(f"{name} page, warm: opens in {seconds:.1f} s (target: about 5 s)")
            browsing.leave(page)
        page, _ = visit(browser, demo, "training", "data=mnist")
        time.sleep(1)
        delays = {name: [] for name in ("Start", "Pause", "Step", "Reset")}
        pairs = [(unwatched(train), watched(page, delays)) for _ in range(ROUNDS)]
        browsing.leave(page)
    for name, seconds in delays.items():
        print(f"{name}: at worst {max(seconds):.2f} s from click to page (target: 0.5 s)")
    plain, shown = map(min, zip(*pairs, strict=True))
    print(f"quick trains in {plain:.1f} s, and in {shown:.1f} s while watched")
    print(f"  watching costs {1 - plain / shown:.0%} of the speed (target: under 15%)")


if __name__ == "__main__":
    main()
