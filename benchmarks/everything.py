"""Each feature, through each interface, on small and large inputs, beside its floor. The worst gaps come first.

python benchmarks/everything.py [PART ...]      parts: starting, models, files, pages (default: all)

The floor of a model in Python is a float32 matrix product with as many multiply-adds. The floor of any other
interface is the same job in Python, plus Python's own start where there is one. Needs `fashion` on disk.
"""

import contextlib
import io
import json
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import browser
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import volleylab as vl

ROWS = []
NOTICEABLE = 0.25  # Seconds. A smaller loss is listed last, whatever its ratio.


def timed(job):
    """The second run's time, unless the first was too long for compilation or caches to matter."""
    for _ in range(2):
        start = time.perf_counter()
        job()
        if (seconds := time.perf_counter() - start) > 3:
            break
    return seconds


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
    return timed(python("-c", "import numba; numba.njit(lambda: 0)()"))


@cache
def multiply_add():
    square = np.ones((2048, 2048), np.float32)
    return timed(lambda: square @ square) / 2048**3


def inputs():
    """None of these had any part in choosing the kernels' designs."""
    fashion, rng = vl.datasets.load("fashion")[0], np.random.default_rng(0)
    large = fashion.images[:3000].repeat(2, 1).repeat(2, 2)
    colour = np.pad(large, ((0, 0), (4, 4), (4, 4)))[..., None] * rng.uniform(0.4, 1, (3000, 1, 1, 3))
    yield "8x8 digits", vl.datasets.load("digits")[0]
    yield "Fashion-MNIST", fashion
    yield "64x64 colour", vl.Dataset(colour.astype(np.uint8), fashion.labels[:3000])
    brightness = fashion.images[:20_000].mean(axis=(1, 2)).argsort().argsort() * 5 // 20_000
    yield "47 classes", vl.Dataset(fashion.images[:20_000], (fashion.labels[:20_000] * 5 + brightness) % 47)
    yield "600,000 images", fashion[np.arange(600_000) % len(fashion)]


def multiply_adds(network):
    if isinstance(network, vl.temporal.Network):
        layers = zip(network.units, network.shapes[1:], strict=True)
        return sum(
            math.prod(shape) * unit.column.bank.shape[2] for unit, shape in layers if hasattr(unit, "column")
        )
    layers = network.transduction, *network.layers
    return sum(layer.weights.size * h * w for layer, (h, w, _) in zip(layers, network.shapes, strict=True))


def starting():
    bare = timed(python("-c", "pass"))
    record("import", "Python", "", timed(python("-c", "import volleylab")), "Python's start", bare)
    record("--help", "command line", "", timed(volleylab("--help")), "Python's start", bare)
    for line in "study", "train temporal --epochs 1 --out t.volley", "train eedn --epochs 1 --out e.volley":
        with tempfile.TemporaryDirectory() as empty:
            job = volleylab(f"{line} --data mnist-sample", NUMBA_CACHE_DIR=empty)
            name = line.partition(" --")[0]
            record(f"first {name}", "command line", "sample", timed(job), "a warm run", timed(job))


def study(name, data):
    study = vl.FieldStudy.split(data)
    thresholds = iter(study.neuron.threshold * np.linspace(1, 1.1, 9))
    products = study.bank(study.neuron).weights.size * len(study.score) * multiply_add()
    move = timed(lambda: study.run(study.neuron.replace(threshold=next(thresholds))))
    record("study, one move", "Python", name, move, "matrix product", products)
    whole = timed(lambda: vl.FieldStudy.split(data).run())
    record(
        "study", "command line", name, timed(volleylab("study --data d.npz")), "Python", whole + numba_start()
    )
    panel = vl.widgets.FieldExplorer(study).wait()
    seconds = timed(lambda: (panel.set(threshold=next(thresholds)), panel.wait().require_result()))
    record("study, one move", "panel", name, seconds, "Python", move)
    panel.close()


def model(kind, name, data):
    fit = {
        "temporal": partial(vl.temporal.fit, data, "quick", 1),
        "eedn": partial(vl.eedn.fit, data, "quick", epochs=1, validation=0),
    }[kind]
    made = []
    training, network = timed(lambda: made.append(fit())), made[-1]
    one = multiply_adds(network) * multiply_add()
    passes = 3 if kind == "eedn" else 1  # Forward, and the two gradients.
    record(f"train {kind}", "Python", name, training, "matrix product", passes * one * len(data))
    answering = timed(lambda: network.classify(data))
    record(f"predict {kind}", "Python", name, answering, "matrix product", one * len(data))
    vl.save(network, "m.volley")
    seconds = timed(volleylab("predict m.volley --data d.npz --out p.csv"))
    record(f"predict {kind}", "command line", name, seconds, "Python", answering + numba_start())
    if len(data) > 60_000:
        return network
    record(
        f"predict {kind}",
        "Python",
        f"one of {name}",
        timed(lambda: network.predict(data[0])),
        "matrix product",
        one,
    )
    seconds = timed(volleylab(f"train {kind} --data d.npz --epochs 1 --out m.volley"))
    record(f"train {kind}", "command line", name, seconds, "Python", training + numba_start())
    estimator = {"temporal": vl.TemporalClassifier, "eedn": vl.EednClassifier}[kind](epochs=1)
    record(
        f"train {kind}",
        "estimator",
        name,
        timed(lambda: estimator.fit(data.images, data.labels)),
        "Python",
        training,
    )
    record(
        f"predict {kind}",
        "estimator",
        name,
        timed(lambda: estimator.predict(data.images)),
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
    answer = timed(lambda: temporal.classify(data[0]))
    record("trace", "Python", f"one of {name}", timed(lambda: temporal.trace(data[0])), "its answer", answer)
    mapping = timed(lambda: vl.truenorth.simulate(vl.truenorth.allocate(eedn), eedn.transduce(data[:100])))
    vl.save(eedn, "m.volley")
    seconds = timed(volleylab("map m.volley --data d.npz --images 100"))
    record("map and simulate", "command line", name, seconds, "Python", mapping + numba_start())


def models():
    for name, data in inputs():
        one_input(name, data)


def files():
    data = vl.datasets.load("fashion")[0]
    np.savez("d.npz", x=data.images, y=data.labels)
    pd.DataFrame(data.images[:20_000].reshape(20_000, -1)).assign(label=data.labels[:20_000]).to_csv(
        "d.csv", index=False
    )
    for index in range(3000):
        Path(f"set/{data.labels[index]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(data.images[index]).save(f"set/{data.labels[index]}/{index}.png")
    for path, peer, plain in (
        ("d.npz", "NumPy", lambda: np.load("d.npz")["x"]),
        ("d.csv", "pandas", lambda: pd.read_csv("d.csv")),
        ("set", "Pillow", lambda: [np.asarray(Image.open(file)) for file in Path("set").rglob("*.png")]),
    ):
        record("read", "Python", path, timed(partial(vl.datasets.read, path)), peer, timed(plain))
    network = vl.eedn.Network.random("one-chip")
    arrays = [layer.weights for layer in network.layers]
    record(
        "save",
        "Python",
        "one-chip",
        timed(lambda: vl.save(network, "m.volley")),
        "NumPy",
        timed(lambda: np.savez_compressed("m.npz", *arrays)),
    )
    record(
        "load",
        "Python",
        "one-chip",
        timed(lambda: vl.load("m.volley")),
        "NumPy",
        timed(lambda: dict(np.load("m.npz"))),
    )
    network = vl.eedn.Network.random("quick")
    seconds = timed(
        partial(vl.truenorth.write_ranc, vl.truenorth.allocate(network), network.transduce(data[:10]), "ranc")
    )
    written = json.loads(Path("ranc/input.json").read_bytes())
    record("export RANC", "Python", "quick", seconds, "json.dumps", timed(lambda: json.dumps(written)))

    def one_image(kind):
        figure = Figure(layout="constrained")
        figure.subplots().imshow(data.images[0])
        figure.savefig(io.BytesIO(), format=kind)

    for page in "Neuron", "Field", "Network", "Training", "Chip":
        panel = getattr(vl.widgets, f"{page}Explorer")().wait()
        for kind in "png", "pdf":
            seconds = timed(partial(panel.export, kind))
            record(
                f"plot as {kind}",
                "panel",
                page,
                seconds,
                "one matplotlib image",
                timed(partial(one_image, kind)),
            )
        panel.close()


def pages():
    floor = timed(python("-c", "import ipykernel.kernelapp, ipywidgets, numba; numba.njit(lambda: 0)()"))
    with browser.browsing.chromium() as chromium, browser.browsing.Demo() as demo:
        for name in browser.PAGES:
            for _ in range(2):
                start = time.perf_counter()
                page = browser.finish(browser.begin(chromium, demo, name))
                seconds = time.perf_counter() - start
                browser.browsing.leave(page)
                browser.psutil.wait_procs(demo.kernels(), timeout=10)
            record("page load", "browser", name, seconds, "a kernel's imports", floor)


def main(parts):
    warnings.simplefilter("ignore")  # One epoch leaves some models near chance.
    if "VOLLEYLAB_DATA" in os.environ:
        os.environ["VOLLEYLAB_DATA"] = os.path.abspath(os.environ["VOLLEYLAB_DATA"])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in parts:
            {"starting": starting, "models": models, "files": files, "pages": pages}[part]()
    table = pd.DataFrame(ROWS, columns=["feature", "interface", "input", "seconds", "floor", "floor_seconds"])
    table["ratio"] = table.seconds / table.floor_seconds
    table["noticeable"] = table.seconds - table.floor_seconds > NOTICEABLE
    print(
        table.sort_values(["noticeable", "ratio"], ascending=False).to_string(
            index=False, float_format="{:.3g}".format
        )
    )


if __name__ == "__main__":
    main(sys.argv[1:] or ["starting", "models", "files", "pages"])
