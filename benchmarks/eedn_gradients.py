"""PyTorch's autograd, in float64, judges the fast path's loss and gradients. Needs PyTorch.

python benchmarks/eedn_gradients.py
"""

import itertools

import eedn_peer as peer
import numpy as np
import torch

import volleylab as vl
from volleylab.eedn.learner import Learner

TOLERANCE = 1e-3


def judge(preset, data, updates):
    """The largest error of any layer's gradients, as a share of that layer's largest gradient."""
    run = vl.eedn.train(data, preset, batch=32, sparsity=1e-3, validation=0)
    for _ in itertools.islice(run, updates):
        pass
    state = run.checkpoint()
    pixels, targets = run.schema.pixels(data[:32]), run.schema.targets(data[:32])
    ours = Learner([p.working_copy() for p in state.stack], state.feature_classes, run.schema.shape, 32)
    ours.differentiate(pixels, targets, state.training)
    found = [
        peer.unpermuted(p, stage.weight_gradients.reshape(p.hidden.shape))
        for p, stage in zip(state.stack, ours.stages, strict=True)
    ] + [stage.bias_gradients for stage in ours.stages]

    trainer = peer.Trainer(state, torch.float64)
    loss = trainer.loss(peer.images(pixels, torch.float64), torch.tensor(targets).long())
    expected = [gradient.numpy() for gradient in torch.autograd.grad(loss, trainer.learned)]
    return max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(found, expected, strict=True))


def main():
    train, _ = vl.datasets.load()
    errors = []
    for preset, updates in itertools.product(vl.eedn.PRESETS, (0, 10)):
        errors.append(judge(preset, train[:1000], updates))
        print(f"{preset}, after {updates} updates: largest error {errors[-1]:.1e} (allowed: {TOLERANCE:.0e})")
    raise SystemExit(not all(error < TOLERANCE for error in errors))


if __name__ == "__main__":
    main()
