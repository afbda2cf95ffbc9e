"""What limits Eedn on CIFAR-10: the layers, the ternary weights or the spikes? Needs PyTorch.

python benchmarks/eedn_twin.py [EPOCHS]

The same layers, which take 947 cores, are trained three ways, and scored on validation images.
"""

import sys

import eedn_peer as peer
import numpy as np
import torch
import torch.nn.functional as F
from eedn_accuracy import load
from torch import nn

import volleylab as vl

LAYERS = [(56, 4, 2, 1, 1), (224, 3, 2, 1, 4), (448, 3, 2, 1, 16), (448, 2, 1, 0, 14), (896, 2, 1, 0, 14)]


class Twin(nn.Module):
    """The same convolutions, permutations and votes, with real weights."""

    def __init__(self, start, neuron):
        super().__init__()
        self.geometry, self.neuron = [peer.geometry(part) for part in start.stack], neuron
        self.weights = nn.ParameterList(peer.tensor(part.hidden) for part in start.stack)
        self.biases = nn.ParameterList(peer.tensor(part.biases) for part in start.stack)
        self.ballots = peer.ballots(start.feature_classes)
        self.ballots *= start.training.gain / self.ballots[:, 0].sum()

    def forward(self, x):
        for wiring, weights, bias in zip(self.geometry, self.weights, self.biases, strict=True):
            s = peer.convolve(x, *wiring, weights)
            x = self.neuron(F.batch_norm(s, None, None, torch.ones_like(bias), bias, training=True))
        return x.mean((2, 3)) @ self.ballots


def twin_accuracy(run, train, validation, neuron):
    model, rng = Twin(run.checkpoint(), neuron), np.random.default_rng(0)
    optimiser = torch.optim.Adam(model.parameters(), 0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, run.batches)
    pixels, targets = run.schema.pixels(train), torch.tensor(run.schema.targets(train)).long()
    for _ in range(run.training.epochs):
        for rows in rng.permutation(len(train))[: len(train) // 128 * 128].reshape(-1, 128):
            optimiser.zero_grad()
            F.cross_entropy(model(peer.images(pixels[rows])), targets[rows]).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        answers = [model(part).argmax(1) for part in peer.images(run.schema.pixels(validation)).split(1000)]
    return np.mean(torch.cat(answers).numpy() == run.schema.targets(validation))


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    train, validation = load("cifar10-jpeg")[0].split(0.1)
    epochs = int(sys.argv[1]) if sys.argv[1:] else 3
    training = vl.eedn.preset("quick", (32, 32, 3), cores=1024).training
    run = vl.eedn.train(train, LAYERS, epochs, training=training, validation=validation)
    for name, neuron in ("spikes", peer.Neuron.apply), ("ReLU", F.relu):
        print(f"Real weights, {name}: {twin_accuracy(run, train, validation, neuron):.1%}", flush=True)
    *_, last = run
    print(f"Ternary weights, spikes: {last.validation_accuracy:.1%}")
