"""Users' files at scale, refusals and Ctrl-C. Needs full MNIST; with --train it also trains on 600,000 images.

Each job runs in a process of its own, so its peak memory includes Python and the libraries.
"""

import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from clock import Clock, timed
from PIL import Image

import volleylab as vl

COMMAND = [sys.executable, "-m", "volleylab"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# A child's peak memory starts from its parent's, so a small process stands between the two.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


def metered(command):
    done = subprocess.run([sys.executable, "-c", METER, *command], check=True, capture_output=True)
    return map(float, done.stdout.split())


def scale(train):
    shifted = [np.roll(train.images, (n // 3 - 1, n % 3 - 1), (1, 2)) for n in range(10)]
    np.savez("large.npz", x=np.concatenate(shifted), y=np.tile(train.labels, 10))
    np.savez("small.npz", x=train.images, y=train.labels)
    vl.save(vl.eedn.fit(train[:2000], "quick", epochs=1), "eedn.volley")
    vl.save(vl.temporal.fit(train[:2000], vl.temporal.TwoLayer().design()), "temporal.volley")
    jobs = {
        "load and split": [
            sys.executable,
            "-c",
            "import sys, volleylab; volleylab.datasets.load(sys.argv[2])",
        ],
        "predict, two-layer": [*COMMAND, "predict", "temporal.volley", "--out", "out.csv"],
        "predict, Eedn quick": [*COMMAND, "predict", "eedn.volley", "--out", "out.csv"],
    }
    if "--train" in sys.argv:
        for model in "temporal", "eedn":
            jobs[f"train {model}, 1 epoch"] = [*COMMAND, "train", model, "--epochs", "1", "--out", "m.volley"]
    print("60,000 and 600,000 images (targets: at most 10x the time; memory within 3x the images' 470 MB)")
    for name, job in jobs.items():
        (short, _), (long, peak) = (metered([*job, "--data", data]) for data in ("small.npz", "large.npz"))
        size = 10 * train.images.nbytes
        print(
            f"  {name:24}{short:6.1f} s {long:6.1f} s  {long / short:4.1f}x  {peak / 1e6:5.0f} MB  {peak / size:.1f}x"
        )


def readers(train):
    table = pd.DataFrame(train.images[:28_000].reshape(28_000, -1)).add_prefix("pixel")
    text = table.assign(label=train.labels[:28_000]).to_csv(index=False).encode()
    ours, floor = (
        timed(lambda: vl.datasets.read({"a.csv": text})),
        timed(lambda: pd.read_csv(io.BytesIO(text))),
    )
    print(f"A {len(text) / 1e6:.0f} MB CSV upload: {ours:.2f} s (pandas alone {floor:.2f} s)")
    for index in range(5000):
        Path(f"set/{train.labels[index]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(train.images[index]).save(f"set/{train.labels[index]}/{index}.png")
    ours = timed(lambda: vl.datasets.read("set"))
    floor = timed(lambda: [np.asarray(Image.open(path)) for path in Path("set").rglob("*.png")])
    print(f"5,000 PNG files: {ours:.2f} s (Pillow alone {floor:.2f} s)")
    ours, floor = timed(lambda: vl.datasets.read("small.npz")), timed(lambda: np.load("small.npz")["x"])
    print(f"60,000 images in a .npz: {ours:.3f} s (NumPy alone {floor:.3f} s)")
    print(f"MNIST by name, cached: {timed(lambda: vl.datasets.load('mnist')) * 1000:.1f} ms")
    with zipfile.ZipFile("huge.npz", "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "|u1", "fortran_order": False, "shape": (10**8, 28, 28)}
        )
    clock = Clock()
    with contextlib.suppress(vl.InputError):
        vl.datasets.load("huge.npz")
        raise SystemExit("A 78 GB array was not refused.")
    print(f"Refusing a 78 GB array: {(clock.seconds) * 1000:.1f} ms")


def interrupts():
    print("Ctrl-C three seconds into a job (target: it stops within 2 s)")
    for job in (
        "train temporal --preset best --out m.volley",
        "train eedn --preset best --out m.volley",
        "tune --trials 1000",
        "map eedn.volley --data large.npz",
        "study --data large.npz --train 200000 --score 200000 --size 8",
    ):
        process = subprocess.Popen([*COMMAND, *job.split()], **QUIET)
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        seconds = timed(process.wait)
        print(f"  {job:64}{seconds:5.2f} s, exit code {process.returncode}")


if __name__ == "__main__":
    signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # A background job would pass on an ignored Ctrl-C.
    mnist = vl.datasets.load("mnist")[0]
    if "VOLLEYLAB_DATA" in os.environ:
        os.environ["VOLLEYLAB_DATA"] = os.path.abspath(os.environ["VOLLEYLAB_DATA"])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        scale(mnist)
        readers(mnist)
        interrupts()
