"""The training and chip pages in Chromium: opening, the buttons' delays, and what watching costs.

python benchmarks/truenorth_pages.py
"""

import statistics
import sys
import time
from pathlib import Path

import volleylab as vl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import browsing

SECONDS = 5
ROUNDS = 3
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
    page, start = browsing.new_page(browser, demo.address), time.perf_counter()
    page.goto(f"{demo.address}voila/render/{name}.ipynb?{query}")
    browsing.settle(page)
    return page, time.perf_counter() - start


def unwatched(train):
    """Updates a second of the page's run, in a plain loop."""
    run, start = vl.eedn.train("quick", train, epochs=100), time.perf_counter()
    step = next(step for step in run if time.perf_counter() - start > SECONDS)
    return step.batch / (time.perf_counter() - start)


def watched(page, delays):
    """Updates a second with the page drawing, between the presses of Start and Pause."""
    start = time.perf_counter()
    delays["Start"].append(page.evaluate(PRESS, ["Start", "^[1-9].*training"]))
    time.sleep(SECONDS)
    seconds = time.perf_counter() - start
    delays["Pause"].append(page.evaluate(PRESS, ["Pause", "paused"]))
    updates = int(page.locator(".vl-progress b").first.inner_text().replace(",", ""))
    delays["Step"].append(page.evaluate(PRESS, ["Step", f"^{updates + 1:,}of"]))
    delays["Reset"].append(page.evaluate(PRESS, ["Reset", "^0of"]))
    time.sleep(1)
    return updates / seconds


def main():
    train, _ = vl.datasets.load("mnist")
    vl.eedn.fit("quick", train[:256], epochs=1)
    with browsing.Demo() as demo, browsing.chromium() as browser:
        for name in ("chip", "training"):
            browsing.leave(visit(browser, demo, name)[0])
            page, seconds = visit(browser, demo, name)
            print(f"{name} page, warm: opens in {seconds:.1f} s (target: about 5 s)")
            browsing.leave(page)
        page, _ = visit(browser, demo, "training", "data=mnist&epochs=100")
        time.sleep(1)
        delays = {name: [] for name in ("Start", "Pause", "Step", "Reset")}
        pairs = [(unwatched(train), watched(page, delays)) for _ in range(ROUNDS)]
        browsing.leave(page)
    for name, seconds in delays.items():
        print(f"{name}: at worst {max(seconds):.2f} s from click to page (target: 0.5 s)")
    plain, shown = map(statistics.median, zip(*pairs, strict=True))
    cost = 1 - shown / plain
    print(f"Watching: {shown:.1f} updates a second, not {plain:.1f}: a cost of {cost:.0%} (target: 15%)")


if __name__ == "__main__":
    main()
