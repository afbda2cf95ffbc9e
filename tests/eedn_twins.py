"""Algorithms 1 and 2 line by line, in float64, with dense masked weights. Images are (N, H, W, features)."""

import numpy as np

EPSILON = 1e-4


def create_mask(inputs, layer):
    """Algorithm 1, line 8: (inputs * kernel * kernel, features), with a block of ones for each group."""
    block = np.ones((inputs * layer.kernel**2 // layer.groups, layer.features // layer.groups))
    return np.kron(np.eye(layer.groups), block)


def dense(blocks, layer):
    """The library's weights (features, inputs / groups, kernel, kernel), laid on the mask."""
    mask = create_mask(blocks.shape[1] * layer.groups, layer)
    weights = np.zeros_like(mask)
    weights.T[mask.T == 1] = blocks.ravel()
    return weights


def windows(shape, layer):
    """Each output location, with the slice of the padded input that it reads."""
    k, s = layer.kernel, layer.stride
    for row, top in enumerate(range(0, shape[1] + 2 * layer.padding - k + 1, s)):
        for column, left in enumerate(range(0, shape[2] + 2 * layer.padding - k + 1, s)):
            yield row, column, np.s_[:, top : top + k, left : left + k]


def patches(x, layer):
    p = layer.padding
    padded = np.pad(x.astype(float), ((0, 0), (p, p), (p, p), (0, 0)))
    places = list(windows(x.shape, layer))
    rows = [padded[window].transpose(0, 3, 1, 2).reshape(len(x), -1) for _, _, window in places]
    return np.stack(rows, 1).reshape(len(x), places[-1][0] + 1, places[-1][1] + 1, -1)


def unpatch(gradients, shape, layer):
    p, k = layer.padding, layer.kernel
    padded = np.zeros((shape[0], shape[1] + 2 * p, shape[2] + 2 * p, shape[3]))
    for row, column, window in windows(shape, layer):
        padded[window] += gradients[:, row, column].reshape(shape[0], -1, k, k).transpose(0, 2, 3, 1)
    return padded[:, p : p + shape[1], p : p + shape[2]]


def cast(hidden, weights, h):
    return np.where(
        np.abs(hidden) >= 0.5 + h, np.sign(hidden), np.where(np.abs(hidden) <= 0.5 - h, 0, weights)
    )


class TwinLayer:
    """Takes the random draws and the biases from the library's parameters, and does the rest itself."""

    def __init__(self, parameters):
        self.layer = layer = parameters.layer
        inputs = parameters.hidden.shape[1] * layer.groups
        self.real = parameters.permutation is None
        self.P = np.arange(inputs) if self.real else parameters.permutation
        self.B = parameters.biases.astype(float)
        self.M = create_mask(inputs, layer)
        self.Wh = dense(parameters.hidden, layer) * self.M
        self.W = self.Wh if self.real else np.round(self.Wh)
        self.velocity, self.bias_velocity = 0, 0

    def forward(self, x):
        self.shape, self.x = x.shape, patches(x[..., self.P], self.layer)
        s = self.x @ self.W
        self.centred, self.std = s - s.mean((0, 1, 2)), s.std((0, 1, 2))
        self.r = self.centred / (self.std + EPSILON) + self.B
        self.y = (self.r >= 0).astype(float)
        return self.y

    def backward(self, dy, sparsity):
        if not self.real:
            dy = dy + sparsity * self.y.mean((0, 1, 2)) / self.y[..., 0].size
        dr = dy * np.maximum(0, 1 - np.abs(self.r))
        self.dB = dr.sum((0, 1, 2))
        # A constant response passes its gradient on unscaled.
        std, divisor = (np.where(self.std > 0, value, 1) for value in (self.std, self.std + EPSILON))
        through_std = self.centred * (dr * self.centred).mean((0, 1, 2)) / (divisor**2 * std)
        ds = (dr - dr.mean((0, 1, 2))) / divisor - through_std
        self.dW = np.tensordot(self.x, ds, [(0, 1, 2)] * 2)
        return unpatch(ds @ self.W.T, self.shape, self.layer)[..., np.argsort(self.P)]

    def update(self, training, rate):
        real_rate = rate * training.real_rate
        self.dW = self.dW * self.M
        self.bias_velocity = training.momentum * self.bias_velocity + self.dB
        self.B = self.B - real_rate * self.bias_velocity
        self.velocity = training.momentum * self.velocity + self.dW + training.decay * self.Wh
        self.Wh = self.Wh - (real_rate if self.real else rate) * self.velocity
        if self.real:
            self.W = self.Wh
        else:
            self.Wh = np.clip(self.Wh, -1, 1)
            self.W = cast(self.Wh, self.W, training.hysteresis)


def iterate(layers, feature_classes, x, labels, training, rate, kept=1):
    """Algorithm 2. ``kept`` is dropout's mask on the last layer's input. Returns the cross entropy."""
    for layer in layers:
        x = layer.forward(x * kept if layer is layers[-1] else x)
    F = feature_classes[:, None] == np.arange(feature_classes.max() + 1)
    scale = training.gain / (F[:, 0].sum() * x.shape[1] * x.shape[2])
    exponentials = np.exp(x.sum((1, 2)) @ F * scale)
    probabilities = exponentials / exponentials.sum(1, keepdims=True)
    loss = -np.log(probabilities[np.arange(len(x)), labels]).mean()
    dY = (probabilities - np.eye(F.shape[1])[labels]) * scale / len(x)
    dx = np.broadcast_to((dY @ F.T)[:, None, None], x.shape)
    for layer in reversed(layers):
        dx = layer.backward(dx, training.sparsity) * (kept if layer is layers[-1] else 1)
    for layer in layers:
        layer.update(training, rate)
    return loss


def deployed_spikes(network, pixels):
    first = network.transduction
    found = [patches(pixels, first.layer) @ dense(first.weights, first.layer) + first.biases >= 0]
    for part in network.layers:
        responses = patches(found[-1][..., part.permutation], part.layer) @ dense(part.weights, part.layer)
        found.append(responses + part.leaks >= 1)
    return found


def random_layers(rng, shape, classes):
    """A small architecture that fits, with awkward sizes: odd groups, gaps between strides, ragged edges."""
    from volleylab import eedn

    while True:
        layers = []
        for index in range(rng.integers(2, 5)):
            kernel = int(rng.integers(1, 4))
            groups = int(rng.choice([1, 2, 3])) if index else 1
            features = 6 * int(rng.integers(1, 9 if index else 3))
            layers.append(
                eedn.Layer(features, kernel, int(rng.integers(1, 4)), int(rng.integers(kernel)), groups)
            )
        try:
            eedn.check(layers, shape, classes)
            return layers
        except ValueError:
            continue
