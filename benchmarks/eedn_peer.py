"""Eedn in PyTorch: the peer that eedn_speed.py times and the judge that eedn_gradients.py asks."""

import torch
import torch.nn.functional as F

EPSILON = 1e-4


class Neuron(torch.autograd.Function):
    @staticmethod
    def forward(ctx, r):
        ctx.save_for_backward(r)
        return (r >= 0).to(r.dtype)

    @staticmethod
    def backward(ctx, gradient):
        return gradient * (1 - ctx.saved_tensors[0].abs()).clamp(min=0)


class Permute(torch.autograd.Function):
    """Gathers both ways, where autograd would scatter on the way back."""

    @staticmethod
    def forward(ctx, x, permutation, inverse):
        ctx.save_for_backward(inverse)
        return x[:, permutation].contiguous(memory_format=torch.channels_last)

    @staticmethod
    def backward(ctx, gradient):
        return gradient[:, ctx.saved_tensors[0]].contiguous(memory_format=torch.channels_last), None, None


def tensor(array, dtype=torch.float32):
    made = torch.tensor(array, dtype=dtype)
    return made.contiguous(memory_format=torch.channels_last) if made.ndim == 4 else made


def images(pixels, dtype=torch.float32):
    """Bytes (N, H, W, C) as a channels-last tensor."""
    return torch.from_numpy(pixels).permute(0, 3, 1, 2).to(dtype)


def ballots(feature_classes, dtype=torch.float32):
    return F.one_hot(torch.tensor(feature_classes).long() + 1)[:, 1:].to(dtype)


def convolve(x, layer, permutation, weights, bias=None):
    if permutation is not None:
        x = Permute.apply(x, *permutation)
    return F.conv2d(x, weights, bias, layer[0], layer[1], 1, layer[2])


def geometry(part):
    """A layer's stride, padding and groups, and its permutation, which is left out where it changes nothing."""
    layer = part.layer
    permutation = None
    if layer.groups > 1:
        permutation = tensor(part.permutation, torch.long), tensor(part.permutation.argsort(), torch.long)
    return (layer.stride, layer.padding, layer.groups), permutation


def unpermuted(part, weights):
    """Weights for ``geometry``: with one group, the permutation is folded into them."""
    permutation = getattr(part, "permutation", None)
    return weights if permutation is None or part.layer.groups > 1 else weights[:, permutation.argsort()]


class Trainer:
    """Algorithm 2, from the parameters in one of volleylab's checkpoints."""

    def __init__(self, checkpoint, dtype=torch.float32):
        stack, self.training = checkpoint.stack, checkpoint.training
        self.geometry = [geometry(p) for p in stack]
        self.hidden = [tensor(unpermuted(p, p.hidden), dtype) for p in stack]
        self.weights = [self.hidden[0]] + [tensor(unpermuted(p, p.ternary), dtype) for p in stack[1:]]
        self.biases = [tensor(p.biases, dtype) for p in stack]
        self.learned = [leaf.requires_grad_() for leaf in self.weights + self.biases]
        self.velocities = [torch.zeros_like(leaf) for leaf in self.learned]
        self.ballots = ballots(checkpoint.feature_classes, dtype)

    def loss(self, x, labels):
        penalty = 0
        for index, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            s = convolve(x, *self.geometry[index], weights)
            mean = s.mean((0, 2, 3), keepdim=True)
            variance = (s.square().mean((0, 2, 3), keepdim=True) - mean.square()).clamp(min=0)
            x = Neuron.apply((s - mean) / ((variance + 1e-30).sqrt() + EPSILON) + bias[:, None, None])
            if index and self.training.sparsity:
                penalty = penalty + self.training.sparsity / 2 * x.mean((0, 2, 3)).square().sum()
        logits = x.mean((2, 3)) @ self.ballots * (self.training.gain / self.ballots[:, 0].sum())
        return F.cross_entropy(logits, labels) + penalty

    @torch.no_grad()
    def update(self, gradients):
        t, count = self.training, len(self.weights)
        for index, (leaf, velocity, gradient) in enumerate(
            zip(self.learned, self.velocities, gradients, strict=True)
        ):
            velocity.mul_(t.momentum).add_(gradient)
            if index < count:
                velocity.add_(self.hidden[index], alpha=t.decay)
            if 0 < index < count:
                hidden = self.hidden[index].sub_(velocity, alpha=t.rate).clamp_(-1, 1)
                held = torch.where(hidden.abs() <= 0.5 - t.hysteresis, 0, leaf)
                leaf.copy_(torch.where(hidden.abs() >= 0.5 + t.hysteresis, hidden.sign(), held))
            else:
                leaf.sub_(velocity, alpha=t.rate * t.real_rate)


class Predictor(torch.nn.Module):
    """The deployed network, from images to votes. Its chip layers are exact in bfloat16 too.

    The weights are a module's parameters, so that torch.compile can freeze and prepack them.
    """

    def __init__(self, network, dtype):
        super().__init__()
        first, chip = network.transduction, network.layers
        self.dtype, self.ballots = dtype, ballots(network.feature_classes)
        self.geometry = [geometry(part) for part in (first, *chip)]
        weights = [tensor(first.weights), *(tensor(unpermuted(part, part.weights), dtype) for part in chip)]
        biases = [tensor(first.biases), *(tensor(part.leaks - 1, dtype) for part in chip)]
        self.weights, self.biases = torch.nn.ParameterList(weights), torch.nn.ParameterList(biases)

    def forward(self, x):
        for wiring, weights, bias in zip(self.geometry, self.weights, self.biases, strict=True):
            x = (convolve(x, *wiring, weights, bias) >= 0).to(self.dtype)
        return x.float().sum((2, 3)) @ self.ballots
