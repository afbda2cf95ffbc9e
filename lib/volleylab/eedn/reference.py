"""Algorithms 1 and 2 of Esser et al. 2016, line by line, in plain NumPy and in the paper's own symbols.

This is the model to read. The library's kernels compute the same numbers faster, and are tested against it.
A comment that starts with a number names the algorithm's line.

    s = sum(x * w)                          response (equation 1)
    r = (s - mean) / (std + 1e-4) + b       normalisation over the batch and the locations (equation 2)
    y = 1 if r >= 0 else 0                  neuron (equation 4)
    dy/dr = max(0, 1 - |r|)                 its surrogate gradient (equation 5)

Features X are (images, rows, columns, features). Layer 0, the transduction, runs off chip: it keeps real
weights, so the limits of a core, the permutation, the clip and the cast do not apply to it.

>>> from volleylab.eedn import reference
>>> train, _ = vl.datasets.load("digits")
>>> X0, labels, rng = train.images[:100].reshape(100, 8, 8, 1), train.labels[:100], np.random.default_rng(0)
>>> layers = [
...     reference.create_parameters(1, vl.eedn.Layer(8, 4, 2), rng, on_chip=False),
...     reference.create_parameters(8, vl.eedn.Layer(100, 3), rng),
... ]
>>> F = rng.permutation(100) % 10
>>> losses = [reference.iterate(layers, X0, F, labels, vl.eedn.Training(), rate=20).L for _ in range(30)]
>>> losses[-1] < losses[0] / 2
True
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .network import Network
from .optimiser import HIDDEN_STEP, REAL_STEP
from .settings import Layer, Training

EPSILON = 1e-4
BATCH_AND_LOCATIONS = (0, 1, 2)


@dataclass
class Parameters:
    """One layer. Its matrices are (f_i * r * c, f_o): a row for each input, and a column for each filter."""

    layer: Layer
    on_chip: bool
    P: np.ndarray  # the permuted order of the input features
    Wh: np.ndarray  # the continuous, or hidden, weights
    W: np.ndarray  # the discretised weights: -1, 0 or +1
    M: np.ndarray  # the mask that enforces groups
    B: np.ndarray  # the biases
    Wh_velocity: Any = 0.0  # momentum's memory
    B_velocity: Any = 0.0


class Iteration(NamedTuple):
    """The loss of one iteration, and each layer's spikes and gradients."""

    L: float
    X: list[np.ndarray]
    dW: list[np.ndarray]
    dB: list[np.ndarray]


def create_parameters(f_i: int, layer: Layer, rng: np.random.Generator, on_chip: bool = True) -> Parameters:
    """Algorithm 1: the parameters of a layer that reads ``f_i`` features."""
    r, c, f_o, G = layer.kernel, layer.kernel, layer.features, layer.groups
    assert f_i * r * c % G == 0  # 1: the inputs divide evenly among the groups
    assert f_o % G == 0  # 2: and so do the output features
    if on_chip:
        assert f_i * r * c / G <= 128  # 3: a filter's inputs fit one core
        assert f_o / G <= 128  # 4: and so do a group's outputs
    P = rng.permutation(f_i) if on_chip else np.arange(f_i)  # 5
    B = np.zeros(f_o)  # 6
    Wh = rng.uniform(-1, 1, (r * c * f_i, f_o))  # 7
    M = create_mask(f_i, layer)  # 8
    Wh = Wh * M  # 9
    W = np.round(Wh) if on_chip else Wh  # 10
    return Parameters(layer, on_chip, P, Wh, W, M, B)


def iterate(
    layers: list[Parameters],
    X0: np.ndarray,
    F: np.ndarray,
    labels: np.ndarray,
    training: Training,
    rate: float,
    kept: Any = 1,
    whitening: np.ndarray | None = None,
) -> Iteration:
    """Algorithm 2: one iteration of training, which changes ``layers``.

    ``F`` is each output feature's class, or -1 if it casts no vote. ``kept`` is dropout's mask on the last
    layer's input, and ``whitening`` the matrix with which the normalised optimiser treats the transduction's.
    """
    K = len(layers) - 1
    X = [X0]  # X[k] enters layer k, and X[k + 1] leaves it.
    permuted = []

    # Forward propagation
    for k, p in enumerate(layers):  # 1
        entering = X[k] * kept if k == K else X[k]
        permuted.append(entering[..., p.P])  # 2
        X.append(forward(permuted[k], p))  # 3
    Y = compute_votes(X[-1], F)  # 5

    # Loss. A class's logit is the gain times the share of its votes that are cast.
    most_votes = compute_votes(np.ones_like(X[-1]), F).max()
    L, dY = compute_loss(Y, labels, training.gain / most_votes)  # 6

    # Backward propagation
    dX = backward_compute_votes(dY, F, X[-1].shape)  # 7
    dW, dB = {}, {}
    for k, p in reversed(list(enumerate(layers))):  # 8
        if p.on_chip:  # The gradient of the penalty sparsity / 2 * sum(spike_rates ** 2).
            spike_rates = X[k + 1].mean(BATCH_AND_LOCATIONS)
            dX = dX + training.sparsity * spike_rates / X[k + 1][..., 0].size
        dX, dW[k], dB[k] = backward(dX, permuted[k], p)  # 9
        dX = dX[..., np.argsort(p.P)]  # 10
        if k == K:
            dX = dX * kept

    # Parameter update
    for k, p in enumerate(layers):  # 12
        dW[k] = dW[k] * p.M  # 13
        p.B, p.B_velocity = update(
            p.B, p.B_velocity, dB[k], np.ones_like(p.B), training, rate, real=True
        )  # 14
        gradient, white = dW[k] + training.decay * p.Wh, None if p.on_chip else whitening
        p.Wh, p.Wh_velocity = update(
            p.Wh, p.Wh_velocity, gradient, p.M, training, rate, not p.on_chip, white
        )  # 15
        if p.on_chip:
            p.Wh = np.clip(p.Wh, -1, 1)  # 16
            p.W = cast(p.Wh, p.W, training.hysteresis)  # 17
        else:
            p.W = p.Wh
    return Iteration(L, X[1:], [dW[k] for k in range(K + 1)], [dB[k] for k in range(K + 1)])


def update(
    values: np.ndarray,
    velocity: Any,
    gradient: np.ndarray,
    M: np.ndarray,
    training: Training,
    rate: float,
    real: bool,
    whitening: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The new values and velocity. The paper leaves this step open; "normalised" is our own."""
    rate = rate * training.real_rate if real else rate
    if training.optimiser == "momentum":
        velocity = training.momentum * velocity + gradient
        return values - rate * velocity, velocity
    white = np.eye(len(values)) if whitening is None else whitening
    velocity = training.momentum * velocity + white @ gradient
    step = white @ gradient + training.momentum * velocity
    size = np.sqrt((step**2).sum(0) / M.sum(0))  # Of each filter's step, or of all the biases'.
    return values - rate * (REAL_STEP if real else HIDDEN_STEP) * white @ (step / (size + 1e-12)), velocity


def create_mask(f_i: int, layer: Layer) -> np.ndarray:
    """A block-diagonal matrix, with a block of ones for each group."""
    block = np.ones((f_i * layer.kernel**2 // layer.groups, layer.features // layer.groups))
    return np.kron(np.eye(layer.groups), block)


def forward(X: np.ndarray, p: Parameters) -> np.ndarray:
    """Equations 1, 2 and 4."""
    s = patches(X, p.layer) @ p.W
    r = (s - s.mean(BATCH_AND_LOCATIONS)) / (s.std(BATCH_AND_LOCATIONS) + EPSILON) + p.B
    return np.where(r >= 0, 1.0, 0.0)


def compute_votes(X: np.ndarray, F: np.ndarray) -> np.ndarray:
    """(images, classes): each spike, at any location, is one vote for its feature's class."""
    return X.sum((1, 2)) @ np.equal.outer(F, range(F.max() + 1))


def compute_loss(Y: np.ndarray, labels: np.ndarray, logit_per_vote: float) -> tuple[float, np.ndarray]:
    """The softmax cross entropy, and its gradient with respect to the votes."""
    exponentials = np.exp(Y * logit_per_vote)
    probabilities = exponentials / exponentials.sum(1, keepdims=True)
    right = np.equal.outer(labels, range(Y.shape[1]))
    return float(-np.log(probabilities[right]).mean()), (probabilities - right) * logit_per_vote / len(Y)


def backward_compute_votes(dY: np.ndarray, F: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each output feature, at every location, takes the gradient of its class."""
    by_feature = dY @ np.equal.outer(range(F.max() + 1), F)
    return np.broadcast_to(by_feature[:, None, None], shape)


def backward(dy: np.ndarray, X: np.ndarray, p: Parameters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the gradient of a layer's spikes, those of its input ``X``, its weights and its biases."""
    x = patches(X, p.layer)
    s = x @ p.W
    centred, std = s - s.mean(BATCH_AND_LOCATIONS), s.std(BATCH_AND_LOCATIONS)
    r = centred / (std + EPSILON) + p.B

    dr = dy * np.maximum(0, 1 - np.abs(r))  # equation 5
    dB = dr.sum(BATCH_AND_LOCATIONS)

    # A response acts on r directly, through the mean, and through the standard deviation.
    # One that is constant over the batch passes its gradient on unscaled, not multiplied by 1 / EPSILON.
    divisor = np.where(std > 0, std + EPSILON, 1)
    through_mean = dr.mean(BATCH_AND_LOCATIONS)
    through_std = centred * (dr * centred).mean(BATCH_AND_LOCATIONS) / (divisor * np.where(std > 0, std, 1))
    ds = (dr - through_mean - through_std) / divisor

    dW = np.einsum("nyxi,nyxo->io", x, ds, optimize=True)
    return sum_patches(ds @ p.W.T, X.shape, p.layer), dW, dB


def cast(Wh: np.ndarray, W: np.ndarray, h: float) -> np.ndarray:
    """Equation 6. Within ``h`` of -0.5 or 0.5, a weight keeps the value that it had."""
    return np.select([np.abs(Wh) >= 0.5 + h, np.abs(Wh) <= 0.5 - h], [np.sign(Wh), 0], default=W)


def deployed_spikes(network: Network, pixels: np.ndarray) -> list[np.ndarray]:
    """Each layer's spikes in a trained network, where the normalisation has become a leak."""
    first = network.transduction
    X = [patches(pixels, first.layer) @ as_matrix(first.weights, first.layer) + first.biases >= 0]
    for part in network.layers:
        s = patches(X[-1][..., part.permutation], part.layer) @ as_matrix(part.weights, part.layer)
        X.append(s + part.leaks >= 1)
    return X


def as_matrix(weights: np.ndarray, layer: Layer) -> np.ndarray:
    """The library's weights (features, inputs / groups, kernel, kernel), laid on the mask's blocks."""
    M = create_mask(weights.shape[1] * layer.groups, layer)
    W = np.zeros_like(M)
    W.T[M.T == 1] = weights.ravel()
    return W


def patches(X: np.ndarray, layer: Layer) -> np.ndarray:
    """(images, rows, columns, f_i * r * c): the inputs that a filter sees at each of its locations."""
    images, height, width, f_i = X.shape
    border = (layer.padding, layer.padding)
    padded = np.pad(X, ((0, 0), border, border, (0, 0)))
    x = np.zeros((images, layer.locations(height), layer.locations(width), f_i * layer.kernel**2))
    for row, column, window in _windows(x, layer):
        x[:, row, column] = padded[window].transpose(0, 3, 1, 2).reshape(images, -1)
    return x


def sum_patches(dx: np.ndarray, shape: tuple[int, ...], layer: Layer) -> np.ndarray:
    """The way back through ``patches``: an input's gradient is the sum over the patches that hold it."""
    images, height, width, f_i = shape
    pad, side = layer.padding, layer.kernel
    padded = np.zeros((images, height + 2 * pad, width + 2 * pad, f_i))
    for row, column, window in _windows(dx, layer):
        padded[window] += dx[:, row, column].reshape(images, f_i, side, side).transpose(0, 2, 3, 1)
    return padded[:, pad : pad + height, pad : pad + width]


def _windows(x: np.ndarray, layer: Layer) -> Iterator[tuple[int, int, Any]]:
    """Each location of the patches ``x``, with the slice of the padded input that it reads."""
    for row, column in np.ndindex(x.shape[1:3]):
        top, left = row * layer.stride, column * layer.stride
        yield row, column, np.s_[:, top : top + layer.kernel, left : left + layer.kernel]
