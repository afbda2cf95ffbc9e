"""Eedn training and prediction beside PyTorch at its best, in one run. Needs PyTorch and a C++ compiler.

python benchmarks/eedn_speed.py [CASE ...]      cases: benchmark, batch-32, quick, one-chip (default: all)

PyTorch gets torch.compile, channels-last, flushed denormals and raised malloc thresholds. For prediction it
gets the faster of float32 and bfloat16. Its first run compiles for some minutes; later runs use its cache.
Our training figure is that of the public loop, with its shuffling and reports.
"""

import os
import subprocess
import sys

import eedn_peer as peer
import numba
import numpy as np
import torch
from clock import Clock

import volleylab as vl

# Name: preset, batch, and the targets for training and for prediction. One image has a target of 5.
CASES = {
    "benchmark": ("benchmark", 128, 4, 10),
    "batch-32": ("benchmark", 32, 3, 1),
    "quick": ("quick", 128, 1, 1),
    "one-chip": ("one-chip", 128, 1, 1),
}
MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**32)}


def rate(work, images, seconds=0.4):
    """Images a second: the best of three spells, after two calls to warm up."""
    work(), work()
    rates = []
    for _ in range(3):
        clock, calls = Clock(), 0
        while (elapsed := clock.seconds) < seconds:
            work()
            calls += 1
        rates.append(calls * images / elapsed)
    return max(rates)


def report(what, ours, theirs, target):
    figures = f"{ours:9,.0f} images/s, PyTorch {theirs:7,.0f}: {ours / theirs:5.1f}x"
    print(f"  {what:24}{figures} (target: {target}x)", flush=True)


def training_rates(preset, data, batch):
    run = vl.eedn.train(data, preset, batch=batch, epochs=10_000, validation=0)
    trainer = peer.Trainer(run.checkpoint())
    loss, update = torch.compile(trainer.loss, dynamic=False), torch.compile(trainer.update, dynamic=False)
    pixels, targets = run.schema.pixels(data), torch.tensor(run.schema.targets(data)).long()
    rng = np.random.default_rng(0)

    def step():
        rows = rng.integers(len(pixels), size=batch)
        update(torch.autograd.grad(loss(peer.images(pixels[rows]), targets[rows]), trainer.learned))

    return rate(lambda: next(s for s in run if s.phase == "train"), batch), rate(step, batch)


@torch.no_grad()
def prediction_rates(network, pixels, batch):
    batches = [pixels[start : start + batch] for start in range(0, len(pixels), batch)]
    theirs = []
    for dtype in torch.float32, torch.bfloat16:
        votes = torch.compile(peer.Predictor(network, dtype), dynamic=False)
        assert (votes(peer.images(batches[0])).numpy() == network.votes(batches[0])).all()
        theirs.append(rate(lambda f=votes: [f(peer.images(b)).argmax(1) for b in batches], len(pixels)))
    return rate(lambda: network.classify(pixels), len(pixels)), max(theirs)


def main(names):
    torch.set_flush_denormal(True)
    torch.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    torch._inductor.config.freezing = True
    train, _ = vl.datasets.load()
    print(f"{torch.get_num_threads()} threads each, PyTorch {torch.__version__}, {train.name}")
    for name in names:
        preset, batch, training_target, prediction_target = CASES[name]
        data = train[:2048]
        if (
            preset == "one-chip"
        ):  # Digits padded to 32x32 and repeated in three channels stand in for photographs.
            colour = np.pad(data.images[:512], ((0, 0), (2, 2), (2, 2)))[..., None].repeat(3, axis=3)
            data = vl.Dataset(colour, data.labels[:512])
        torch.compiler.reset()
        print(f"{preset}, batch {batch}")
        report("training", *training_rates(preset, data, batch), training_target)
        network = vl.eedn.fit(data, preset, epochs=1)
        pixels = network.schema.pixels(data)
        if name == "batch-32":
            report("prediction, 32 images", *prediction_rates(network, pixels[:32], 32), prediction_target)
            report("prediction, one image", *prediction_rates(network, pixels[:1], 1), 5)
        else:
            report("prediction", *prediction_rates(network, pixels, batch), prediction_target)


if __name__ == "__main__":
    if MALLOC.keys() <= os.environ.keys():
        main(sys.argv[1:] or CASES)
    else:  # glibc reads these only as a process starts.
        sys.exit(subprocess.run([sys.executable, *sys.argv], env=os.environ | MALLOC).returncode)
