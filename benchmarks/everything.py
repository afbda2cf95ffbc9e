"""Each feature, through each interface, on small and large inputs, beside its floor. The worst gaps come first.

python benchmarks/everything.py [PART ...]      parts: starting, models, times, streams, studies, files, pages

The floor of a model in Python is a float32 matrix product with as many multiply-adds. The floor of any other
interface is the same job in Python, plus Python's own start where there is one. It runs on Fashion-MNIST or,
if that is not on disk, on MNIST.
"""

import contextlib
import io
import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import browser
import numpy as np
import pandas as pd
from clock import Clock, timed
from matplotlib.figure import Figure
from PIL import Image

import volleylab as vl

ROWS = []
IMAGES = "fashion" if vl.datasets.on_disk("fashion") else "mnist"
NOTICEABLE = 0.25  # Seconds. A smaller loss is listed last, whatever its ratio.


def warm(job):
    """The second run's time, unless the first was too long for compilation or caches to matter."""
    return seconds if (seconds := timed(job)) > 20 else timed(job)


def record(feature, interface, data, seconds, floor, floor_seconds):
    ROWS.append((feature, interface, data, seconds, floor, floor_seconds))
    print(f"{feature}, {interface}, {data}: {seconds:.3f} s", file=sys.stderr, flush=True)
    return seconds


def python(*arguments, **variables):
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, check=True, capture_output=True, env=os.environ | variables)


def volleylab(line, **variables):
    return python("-m", "volleylab", *line.split(), **variables)


@cache
def numba_start():
    return warm(python("-c", "import numba; numba.njit(lambda: 0)()"))


@cache
def multiply_add():
    square = np.ones((2048, 2048), np.float32)
    return warm(lambda: square @ square) / 2048**3


def inputs():
    """Only MNIST itself had a part in choosing the kernels' designs."""
    fashion, rng = vl.datasets.load(IMAGES)[0], np.random.default_rng(0)
    large = fashion.images[:3000].repeat(2, 1).repeat(2, 2)
    colour = np.pad(large, ((0, 0), (4, 4), (4, 4)))[..., None] * rng.uniform(0.4, 1, (3000, 1, 1, 3))
    yield "8x8 digits", vl.datasets.load("digits")[0]
    yield IMAGES, fashion
    yield "64x64 colour", vl.Dataset(colour.astype(np.uint8), fashion.labels[:3000])
    brightness = fashion.images[:20_000].mean(axis=(1, 2)).argsort().argsort() * 5 // 20_000
    yield "47 classes", vl.Dataset(fashion.images[:20_000], (fashion.labels[:20_000] * 5 + brightness) % 47)
    yield "600,000 images", fashion[np.arange(600_000) % len(fashion)]


def multiply_adds(network):
    if isinstance(network, vl.temporal.Network):
        layers = zip(network.units, network.shapes[1:], strict=True)
        columns = (
            math.prod(shape) * unit.column.bank.shape[2] for unit, shape in layers if hasattr(unit, "column")
        )
        scans = (getattr(unit, "synapses", 0) * network.shapes[0][1] for unit in network.units)
        return sum(columns) + sum(scans)
    layers = network.transduction, *network.layers
    return sum(layer.weights.size * h * w for layer, (h, w, _) in zip(layers, network.shapes, strict=True))


def starting():
    bare = warm(python("-c", "pass"))
    record("import", "Python", "", warm(python("-c", "import volleylab")), "Python's start", bare)
    record("--help", "command line", "", warm(volleylab("--help")), "Python's start", bare)
    for line in "study", "train temporal --epochs 1 --out t.volley", "train eedn --epochs 1 --out e.volley":
        with tempfile.TemporaryDirectory() as empty:
            job = volleylab(f"{line} --data mnist-sample", NUMBA_CACHE_DIR=empty)
            name = line.partition(" --")[0]
            record(f"first {name}", "command line", "sample", timed(job), "a warm run", warm(job))


def study(name, data):
    study = vl.FieldStudy.split(data)
    thresholds = iter(study.neuron.threshold * np.linspace(1, 1.1, 9))
    products = study.bank(study.neuron).weights.size * len(study.score) * multiply_add()
    move = warm(lambda: study.run(study.neuron.replace(threshold=next(thresholds))))
    record("study, one move", "Python", name, move, "matrix product", products)
    whole = warm(lambda: vl.FieldStudy.split(data).run())
    record(
        "study", "command line", name, warm(volleylab("study --data d.npz")), "Python", whole + numba_start()
    )
    panel = vl.widgets.FieldExplorer(study).wait()
    seconds = warm(lambda: (panel.set(threshold=next(thresholds)), panel.wait().shown))
    record("study, one move", "panel", name, seconds, "Python", move)
    panel.close()


def model(kind, name, data):
    fit = {
        "temporal": partial(vl.temporal.fit, data, "quick", 1),
        "eedn": partial(vl.eedn.fit, data, "quick", epochs=1, validation=0),
    }[kind]
    made = []
    training, network = warm(lambda: made.append(fit())), made[-1]
    one = multiply_adds(network) * multiply_add()
    passes = 3 if kind == "eedn" else 1  # Forward, and the two gradients.
    record(f"train {kind}", "Python", name, training, "matrix product", passes * one * len(data))
    answering = warm(lambda: network.classify(data))
    record(f"predict {kind}", "Python", name, answering, "matrix product", one * len(data))
    vl.save(network, "m.volley")
    seconds = warm(volleylab("predict m.volley --data d.npz --out p.csv"))
    record(f"predict {kind}", "command line", name, seconds, "Python", answering + numba_start())
    if len(data) > 60_000:
        return network
    record(
        f"predict {kind}",
        "Python",
        f"one of {name}",
        warm(lambda: network.predict(data[0])),
        "matrix product",
        one,
    )
    seconds = warm(volleylab(f"train {kind} --data d.npz --epochs 1 --out m.volley"))
    record(f"train {kind}", "command line", name, seconds, "Python", training + numba_start())
    estimator = {"temporal": vl.TemporalClassifier, "eedn": vl.EednClassifier}[kind](epochs=1)
    record(
        f"train {kind}",
        "estimator",
        name,
        warm(lambda: estimator.fit(data.images, data.labels)),
        "Python",
        training,
    )
    record(
        f"predict {kind}",
        "estimator",
        name,
        warm(lambda: estimator.predict(data.images)),
        "Python",
        answering,
    )
    return network


def one_input(name, data):
    np.savez("d.npz", x=data.images, y=data.labels)
    study(name, data)
    temporal, eedn = model("temporal", name, data), model("eedn", name, data)
    if len(data) > 60_000:
        return
    answer = warm(lambda: temporal.classify(data[0]))
    record("trace", "Python", f"one of {name}", warm(lambda: temporal.trace(data[0])), "its answer", answer)
    mapping = warm(lambda: vl.truenorth.simulate(vl.truenorth.allocate(eedn), eedn.transduce(data[:100])))
    vl.save(eedn, "m.volley")
    seconds = warm(volleylab("map m.volley --data d.npz --images 100"))
    record("map and simulate", "command line", name, seconds, "Python", mapping + numba_start())


def models():
    for name, data in inputs():
        one_input(name, data)


def recordings():
    rng = np.random.default_rng(0)
    for count, channels, length in (40, 1, 60), (3000, 1, 700), (300, 12, 3000):
        labels = np.arange(count) % 4
        waves = np.sin(
            (1 + labels[:, None, None]) * np.arange(length) / 9 + rng.uniform(0, 7, (count, channels, 1))
        )
        yield (
            f"{count:,} series of {channels}x{length:,}",
            "series",
            waves + rng.normal(0, 0.5, waves.shape),
            labels,
        )
    for count, lines in (200, 6), (20_000, 150):
        labels = np.arange(count) % 7
        spikes = rng.uniform(0, 50, (7, lines))[labels] + rng.normal(0, 3, (count, lines))
        yield f"{count:,} volleys of {lines}", "spikes", spikes, labels


def one_recording(name, layout, values, labels):
    data, made = vl.Dataset(values, labels, layout=layout), []
    np.savez("d.npz", x=values, y=labels)
    training, network = warm(lambda: made.append(vl.temporal.fit(data, epochs=1))), made[-1]
    products = multiply_adds(network) * multiply_add() * len(data)
    record("train temporal", "Python", name, training, "matrix product", products)
    record(
        "predict temporal", "Python", name, warm(lambda: network.classify(data)), "matrix product", products
    )
    record("timing measures", "Python", name, warm(lambda: network.timing(data)), "matrix product", products)
    seconds = warm(volleylab(f"train temporal --data d.npz --layout {layout} --epochs 1 --out m.volley"))
    record("train temporal", "command line", name, seconds, "Python", training + numba_start())
    seconds = warm(lambda: vl.TemporalClassifier(epochs=1, layout=layout).fit(values, labels))
    record("train temporal", "estimator", name, seconds, "Python", training)
    if layout == "series":
        record(
            "cluster",
            "estimator",
            name,
            warm(lambda: vl.TemporalClusterer(4).fit(values)),
            "training",
            training,
        )


def times():
    for recording in recordings():
        one_recording(*recording)


def one_stream(name, data):
    first, rest, classes = data[:600], data[600:1400], np.unique(data.labels)
    learner = vl.temporal.Online.start(first, classes=classes).learn(first)[0]
    model = vl.TemporalClassifier().partial_fit(first.images, first.labels, classes)
    seconds = warm(lambda: learner.learn(rest))
    record(
        "learn online", "Python", name, seconds, "predicting", warm(lambda: learner.network.classify(rest))
    )
    fitting = warm(lambda: model.partial_fit(rest.images, rest.labels))
    record("learn online", "estimator", name, fitting, "Python", seconds)
    panel = vl.widgets.LearningExplorer((data[:3000], data[:600])).wait()
    seconds = warm(lambda: (panel.step(300), panel.wait().shown))
    record("300 steps of a stream", "panel", name, seconds, "Python", warm(lambda: panel.study.run(300)))
    panel.close()


def streams():
    for name, data in itertools.islice(inputs(), 4):
        one_stream(name, data)


def studies():
    for shape, classes, cores in ((9, 9, 1), 3, 12), ((50, 70, 3), 47, 3000), ((200, 200, 3), 100, 60_000):
        seconds = timed(partial(vl.eedn.design, shape, classes, cores))
        counting = timed(partial(vl.truenorth.count_cores, vl.eedn.design(shape, classes, cores), shape))
        record("design", "Python", f"{cores:,} cores", seconds, "counting its cores", counting)
    data = vl.datasets.load(IMAGES)[0]
    field = vl.studies.FieldTask(vl.FieldStudy.split(data[:8000]))
    network = vl.studies.TemporalTask(data[:1500], data[1500:3000])
    for name, task in ("the field study", field), ("a network", network):
        floor = 6 * warm(partial(task.measure, {"seed": 0})) if task is network else 6 * next_move(field)
        seconds = warm(partial(vl.studies.tune, task, trials=6, progress=False))
        record("tune, 6 trials", "Python", name, seconds, "its runs", floor)


def next_move(task):
    thresholds = itertools.count(30)
    return warm(lambda: task.measure({"threshold": next(thresholds)}))


def files():
    data = vl.datasets.load(IMAGES)[0]
    np.savez("d.npz", x=data.images, y=data.labels)
    pd.DataFrame(data.images[:20_000].reshape(20_000, -1)).assign(label=data.labels[:20_000]).to_csv(
        "d.csv", index=False
    )
    rows = pd.DataFrame(data.images[:2000, 14]).add_prefix("x").assign(label=data.labels[:2000])
    rows.to_excel("d.xlsx", index=False)
    for index in range(3000):
        Path(f"set/{data.labels[index]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(data.images[index]).save(f"set/{data.labels[index]}/{index}.png")
    for path, peer, plain in (
        ("d.npz", "NumPy", lambda: np.load("d.npz")["x"]),
        ("d.csv", "pandas", lambda: pd.read_csv("d.csv")),
        ("d.xlsx", "pandas", lambda: pd.read_excel("d.xlsx")),
        ("set", "Pillow", lambda: [np.asarray(Image.open(file)) for file in Path("set").rglob("*.png")]),
    ):
        record("read", "Python", path, warm(partial(vl.datasets.read, path)), peer, warm(plain))
    network = vl.eedn.Network.random("one-chip")
    arrays = [layer.weights for layer in network.layers]
    record(
        "save",
        "Python",
        "one-chip",
        warm(lambda: vl.save(network, "m.volley")),
        "NumPy",
        warm(lambda: np.savez_compressed("m.npz", *arrays)),
    )
    record(
        "load",
        "Python",
        "one-chip",
        warm(lambda: vl.load("m.volley")),
        "NumPy",
        warm(lambda: dict(np.load("m.npz"))),
    )
    network = vl.eedn.Network.random("quick")
    seconds = warm(
        partial(vl.truenorth.write_ranc, vl.truenorth.allocate(network), network.transduce(data[:10]), "ranc")
    )
    written = json.loads(Path("ranc/input.json").read_bytes())
    record("export RANC", "Python", "quick", seconds, "json.dumps", warm(lambda: json.dumps(written)))
    seconds = warm(partial(vl.truenorth.write_nir, network, "m.nir"))
    record("export NIR", "Python", "quick", seconds, "saving it", warm(lambda: vl.save(network, "m.volley")))

    def one_image(kind):
        figure = Figure(layout="constrained")
        figure.subplots().imshow(data.images[0])
        figure.savefig(io.BytesIO(), format=kind)

    for page in "Neuron", "Field", "Network", "Learning", "Training", "Chip":
        panel = getattr(vl.widgets, f"{page}Explorer")().wait()
        for kind in "png", "pdf":
            seconds = warm(partial(panel.export, kind))
            record(
                f"plot as {kind}",
                "panel",
                page,
                seconds,
                "one matplotlib image",
                warm(partial(one_image, kind)),
            )
        panel.close()


def pages():
    floor = warm(python("-c", "import ipykernel.kernelapp, ipywidgets, numba; numba.njit(lambda: 0)()"))
    with browser.browsing.chromium() as chromium, browser.browsing.Demo() as demo:
        for name in browser.PAGES:
            for _ in range(2):
                clock = Clock()
                page = browser.finish(browser.begin(chromium, demo, name))
                seconds = clock.seconds
                browser.browsing.leave(page)
                browser.psutil.wait_procs(demo.kernels(), timeout=10)
            record("page load", "browser", name, seconds, "a kernel's imports", floor)


PARTS = {part.__name__: part for part in (starting, models, times, streams, studies, files, pages)}


def main(parts):
    warnings.simplefilter("ignore")  # One epoch leaves some models near chance.
    if "VOLLEYLAB_DATA" in os.environ:
        os.environ["VOLLEYLAB_DATA"] = os.path.abspath(os.environ["VOLLEYLAB_DATA"])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in parts:
            PARTS[part]()
    table = pd.DataFrame(ROWS, columns=["feature", "interface", "input", "seconds", "floor", "floor_seconds"])
    table["ratio"] = table.seconds / table.floor_seconds
    table["noticeable"] = table.seconds - table.floor_seconds > NOTICEABLE
    print(
        table.sort_values(["noticeable", "ratio"], ascending=False).to_string(
            index=False, float_format="{:.3g}".format
        )
    )


if __name__ == "__main__":
    main(sys.argv[1:] or PARTS)
