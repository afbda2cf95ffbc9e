"""Export to NIR, the Neuromorphic Intermediate Representation."""

import io

import nir
import numpy as np

from ..eedn.network import Network, TernaryLayer
from ..errors import InputError
from ..files import StrPath, atomic
from .allocation import require_eedn

MAX_DENSE_WEIGHTS = 1 << 28
# Frameworks refuse a bare threshold, so a neuron is an LIF that forgets within snnTorch's step of this many seconds.
# With a threshold of 0, its first step gives the same spikes however long that is.
TAU = 1e-4


def _dense(layer: TernaryLayer) -> np.ndarray:
    """The kernel over all input features: NIR has no permutation, and its type check refuses groups."""
    features, groups = layer.layer.features, layer.layer.groups
    kernel = np.zeros((features, len(layer.permutation), *layer.weights.shape[2:]), np.float32)
    inputs = layer.permutation.reshape(groups, -1).repeat(features // groups, axis=0)
    kernel[np.arange(features)[:, None], inputs] = layer.weights
    return kernel


def to_nir(network: Network) -> nir.NIRGraph:
    """An Eedn ``network`` as a NIR graph, from pixels (C, H, W), as ``schema.pixels`` scales them, to votes.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> list(vl.truenorth.to_nir(network).nodes)
    ['input', 'conv0', 'spike0', 'conv1', 'spike1', 'pool', 'votes', 'output']
    """
    require_eedn(network)
    size = sum(layer.weights.size * layer.layer.groups for layer in network.layers)
    if size > MAX_DENSE_WEIGHTS:
        raise InputError(
            f"Without groups, NIR needs {size:,} weights, but the limit is {MAX_DENSE_WEIGHTS:,}."
        )
    first = network.transduction
    # NIR fires above its threshold, here 0. The transduction fires from 0, and a core's neuron from 1.
    stages = [(first.weights, first.biases + np.finfo(np.float32).tiny)]
    stages += [(_dense(layer), layer.leaks - 0.5) for layer in network.layers]
    shapes = [network.input_shape, *network.shapes]
    nodes: dict[str, nir.NIRNode] = {"input": nir.Input(np.roll(shapes[0], 1))}
    for index, (layer, (kernel, bias)) in enumerate(zip(network.architecture, stages, strict=True)):
        nodes[f"conv{index}"] = nir.Conv2d(
            input_shape=shapes[index][:2],
            weight=kernel.astype(np.float32),
            stride=layer.stride,
            padding=layer.padding,
            dilation=1,
            groups=1,
            bias=bias.astype(np.float32),
        )
        zeros = np.zeros(np.roll(shapes[index + 1], 1), np.float32)
        nodes[f"spike{index}"] = nir.LIF(tau=zeros + TAU, r=zeros + 1, v_leak=zeros, v_threshold=zeros)
    height, width, _ = shapes[-1]
    classes = len(network.schema.classes)
    ballot = (np.arange(classes)[:, None] == network.feature_classes).astype(np.float32)
    # Pooling and a 1x1 convolution work with or without a batch axis, which Flatten does not.
    nodes["pool"] = nir.SumPool2d(np.array([height, width]), np.array([height, width]), np.zeros(2, int))
    nodes["votes"] = nir.Conv2d((1, 1), ballot[..., None, None], 1, 0, 1, 1, np.zeros(classes, np.float32))
    nodes["output"] = nir.Output(np.array([classes, 1, 1]))
    return nir.NIRGraph(nodes, list(zip(nodes, list(nodes)[1:], strict=False)))


def nir_bytes(network: Network) -> bytes:
    """The HDF5 file that ``write_nir`` writes for an Eedn ``network``.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> vl.truenorth.nir_bytes(network)[1:4]
    b'HDF'
    """
    file = io.BytesIO()
    nir.write(file, to_nir(network))
    return file.getvalue()


def write_nir(network: Network, path: StrPath) -> None:
    """Write the graph that ``to_nir`` makes of an Eedn ``network`` to ``path``.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> vl.truenorth.write_nir(network, "network.nir")
    """
    content = nir_bytes(network)
    with atomic(path) as file:
        file.write(content)
