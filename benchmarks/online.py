"""Learning online: answer each image and then learn from it, once through MNIST's 70,000.

python benchmarks/online.py [PART ...]      parts: voting, ours, single, memory, page (default: all)
"""

import sys
import tracemalloc
from functools import partial

import numba
import numpy as np
from clock import Clock, timed

import volleylab as vl
from volleylab.temporal import Online, voting_design

CLASSES = range(10)


def stream(drift=False):
    return vl.studies.standard_stream(*vl.datasets.load("mnist"), drift)


def errors(data, design=None):
    """Which answers were wrong, and the seconds and CPU seconds that the stream took."""
    Online.start(data[:1], design, CLASSES).learn(data[:50])  # Compile.
    clock = Clock()
    _, answers = Online.start(data[:1], design, CLASSES).learn(data)
    return answers != data.labels, clock.seconds, clock.cpu


@numba.njit
def plain_loop(images, labels):
    """The voting network, as one would first write it."""
    weights = np.full((26, 26, 12, 18), 3.5, np.float32)
    counters = np.full((26, 26, 12, 3, 2, 10), 3.5, np.float32)
    wrong, spiking = np.zeros(len(images), np.bool_), np.zeros(18, np.bool_)
    for number, image in enumerate(images):
        votes, cut = np.zeros(10), image.max() / 2
        for row in range(26):
            for column in range(26):
                for cell in range(9):
                    bright = image[row + cell // 3, column + cell % 3] > cut
                    spiking[2 * cell], spiking[2 * cell + 1] = bright, not bright
                own, winner, best, step = weights[row, column], -1, 0.0, -1
                while winner < 0 and step < 6:
                    step += 1
                    for neuron in range(12):
                        potential = 0.0
                        for line in range(18):
                            if spiking[line]:
                                potential += min(step + 1, own[neuron, line])
                        if potential >= 4 and potential > best:
                            winner, best = neuron, potential
                for neuron in range(12):
                    for line in range(18):
                        weight = own[neuron, line]
                        if neuron != winner:
                            weight += spiking[line] / 1024
                        elif spiking[line]:
                            weight += 1 / 4 if weight >= 3.5 else 1 / 8
                        else:
                            weight -= 1 / 8 if weight >= 3.5 else 1 / 4
                        own[neuron, line] = min(max(weight, 0), 7)
                for voter in range(2 * (winner >= 0)):
                    counts, theta = counters[row, column, winner, min(step, 2), voter], (1 + 14 * voter) / 32
                    for label in range(10):
                        votes[label] += counts[label] >= 3.5
                        counts[label] = min(max(counts[label] + (label == labels[number]) - theta, 0), 7)
        wrong[number] = votes.argmax() != labels[number] or (votes == votes.max()).sum() > 1
    return wrong


def voting():
    data = stream()
    wrong, seconds, cpu = errors(data, voting_design())
    images, labels = data.images[:20_000, :, :, 0].copy(), data.labels[:20_000]
    plain_loop(images[:1], labels[:1])
    clock = Clock()
    plain = plain_loop(images, labels)
    ours, theirs = len(data) / seconds, len(images) / clock.seconds
    print(f"voting network: {ours:,.0f} images a second ({len(data) / cpu:,.0f} a CPU second)")
    print(
        f"  plain Numba loop: {theirs:,.0f}, so {ours / theirs:.1f}x; {np.sum(plain != wrong[:20_000])} outcomes differ"
    )
    print(
        f"  error: {wrong[1000:2000].mean():.1%} on 1,000-2,000; {wrong[-10_000:].mean():.2%} on the last 10,000"
    )


def ours():
    wrong, seconds, cpu = errors(stream())
    print(f"our design: {seconds:.1f} s ({cpu:.1f} CPU s)")
    print(
        f"  error: {wrong[1000:2000].mean():.1%} on 1,000-2,000; {wrong[-10_000:].mean():.2%} on the last 10,000"
    )
    wrong, *_ = errors(stream(drift=True))
    thousands = wrong.reshape(-1, 1000).mean(axis=1)
    print(
        "  with drift:",
        ", ".join(f"{count}k {thousands[count - 1]:.1%}" for count in (20, 21, 22, 50, 51, 52, 53, 60)),
    )
    print(f"  with drift, on the last 10,000: {wrong[-10_000:].mean():.2%}", flush=True)


def single():
    """One image at a time, over whole rounds, so that the changes of the weights are counted."""
    data = stream()[:4048]
    model = vl.TemporalClassifier().partial_fit(data.images[:2000], data.labels[:2000], classes=CLASSES)
    learners = [model.learner_]

    def learn(number):
        learners[0], _ = learners[0].learn(data[number])

    def both(number):
        model.predict(data.images[number : number + 1])
        model.partial_fit(data.images[number : number + 1], data.labels[number : number + 1])

    for name, call in ("Online.learn", learn), ("predict and partial_fit", both):
        times, clock = [], Clock()
        for number in range(2000, len(data)):
            times.append(1000 * timed(partial(call, number)))
        cpu = 1000 * clock.cpu / len(times)
        print(
            f"{name}, one image: mean {np.mean(times):.2f} ms, median {np.median(times):.2f}, most {max(times):.0f}; "
            f"CPU {cpu:.2f}"
        )


def memory():
    data = stream()
    learner, _ = Online.start(data[:1], classes=CLASSES).learn(data[:50])
    tracemalloc.start()
    for start in range(0, 20_000, 500):
        learner, _ = learner.learn(data[start : start + 500])
        if start in (2000, 19_500):
            held, peak = tracemalloc.get_traced_memory()
            print(f"after {learner.seen:,} images: {held / 1e6:.1f} MB held, {peak / 1e6:.1f} MB at the peak")
    tracemalloc.stop()


def page():
    """From a slider's move to the map's new pixels in the browser, at rest and while the stream plays."""
    from pathlib import Path

    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    import browsing

    move = """async (value) => {
      const slider = document.querySelector(".vl-set-t_wta input[type=range]");
      const map = document.querySelector(".vl-plane");
      const began = performance.now();
      slider.value = value;
      slider.dispatchEvent(new Event("input", { bubbles: true }));
      while (!map.ariaLabel.includes(`tWTA ${value} `)) await new Promise(requestAnimationFrame);
      return performance.now() - began;
    }"""
    with browsing.Demo() as demo, browsing.chromium() as browser:
        tab = browsing.new_page(browser, demo.address, offline=False)
        tab.goto(f"{demo.address}voila/render/learning.ipynb")
        browsing.settle(tab)
        for button, name in ("Play", "playing"), ("Pause", "at rest"):
            tab.get_by_role("button", name=button).click()
            tab.wait_for_timeout(3000)
            times = []
            for step in range(1, 21):
                times.append(tab.evaluate(move, step / 100))
                tab.wait_for_timeout(330)
            print(f"slider to map, {name}: median {np.median(times):.0f} ms, most {max(times):.0f} ms")
        browsing.leave(tab)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (voting, ours, single, memory, page)}
    for part in sys.argv[1:] or parts:
        parts[part]()
