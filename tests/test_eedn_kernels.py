"""The fast path against the reference module, which states the algorithms line by line."""

import dataclasses

import numpy as np
import pytest

import volleylab as vl
from volleylab import eedn
from volleylab.eedn import backward, learner, optimiser, reference
from volleylab.eedn.architecture import as_layers
from volleylab.eedn.freezing import freeze
from volleylab.eedn.parameters import initialise
from volleylab.eedn.planes import pack

FULL_CORES = as_layers([(8, 3, 1, 1, 1), (128, 4, 2, 1, 1), (256, 1, 1, 0, 2), (512, 1, 1, 0, 2)])


def random_layers(rng, shape, classes):
    """A small architecture that fits, with awkward sizes: odd groups, gaps between strides, ragged edges."""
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


def twin_of(p):
    """The reference's parameters, with the random draws and the biases of the library's."""
    inputs, on_chip = p.hidden.shape[1] * p.layer.groups, p.permutation is not None
    Wh = reference.as_matrix(p.hidden, p.layer)
    P, W = (p.permutation, np.round(Wh)) if on_chip else (np.arange(inputs), Wh)
    M = reference.create_mask(inputs, p.layer)
    return reference.Parameters(p.layer, on_chip, P, Wh, W, M, p.biases.astype(float))


def first_parameters(layers, schema, seed):
    stack, feature_classes = initialise(layers, schema, seed)
    return [p.working_copy() for p in stack], feature_classes


def case(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(4, 10, 2).tolist(), int(rng.choice([1, 3])))
    schema = vl.datasets.Schema(shape, tuple(range(rng.integers(2, 6))))
    layers = random_layers(rng, shape, len(schema.classes)) if seed else FULL_CORES
    return rng, schema, layers


def assert_close(fast, slow):
    # The floor is float32's noise in a gradient that normalisation cancels, as for a filter of one weight.
    np.testing.assert_allclose(fast, slow, rtol=1e-3, atol=2e-4 * np.abs(slow).max() + 2e-6)


@pytest.mark.parametrize("seed", range(30))
def test_outputs_gradients_and_updates_match_over_several_steps(seed, monkeypatch):
    monkeypatch.setattr(learner, "GRAIN", 1 << 9)  # So that even these small layers are split among threads.
    rng, schema, layers = case(seed)
    batch = int(rng.choice([7, 32, 45, 96]))
    training = eedn.Training(gain=8, sparsity=seed % 2 * 0.05, decay=1e-3, hysteresis=0.05 * (1 + seed % 3))
    white, rate = None, 10.0
    if seed >= 24:
        training, rate = training.replace(optimiser="normalised"), 500.0
        white = optimiser.whitening(rng.integers(128, size=(50, *schema.shape)).cumsum(1), layers[0])
    stack, feature_classes = first_parameters(layers, schema, seed)
    # At a bias of nearly 0, rounding alone decides a constant response's spike.
    for p in stack if seed else ():
        p.biases[:] = rng.normal(0, 0.3, len(p.biases))
    fast = learner.Learner(stack, feature_classes, schema.shape, batch)
    fast.stages[0].whitening = white
    slow = [twin_of(parameters) for parameters in stack]
    flips = 0
    for _ in range(4):
        pixels = rng.integers(256, size=(batch, *schema.shape), dtype=np.uint8)
        labels = rng.integers(len(schema.classes), size=batch)
        kept, planes = 1, None
        if seed % 4 == 3:
            kept = rng.random((batch, *eedn.check(layers, schema.shape)[-2])) > 0.3
            planes = pack(kept.view(np.uint8))[1].view(bool)
        before = [twin.W for twin in slow]
        loss = fast.differentiate(pixels, labels, training, planes)
        counts = fast.update(training, rate)
        found = reference.iterate(slow, pixels, feature_classes, labels, training, rate, kept, white)
        assert loss == pytest.approx(found.L)
        for stage, twin, p, X, dW, dB in zip(fast.stages, slow, stack, *found[1:], strict=True):
            np.testing.assert_array_equal(stage.grid.unpack(stage.spikes, batch), X)
            assert_close(stage.rates, X.mean((0, 1, 2)))
            assert_close(reference.as_matrix(stage.weight_gradients.reshape(p.hidden.shape), p.layer), dW)
            assert_close(stage.bias_gradients, dB)
            assert_close(reference.as_matrix(p.hidden, p.layer), twin.Wh)
            assert_close(p.biases, twin.B)
        for row, twin, old, p in zip(counts, slow[1:], before[1:], stack[1:], strict=True):
            np.testing.assert_array_equal(reference.as_matrix(p.ternary, p.layer), twin.W)
            assert row.tolist() == [np.sum(old != twin.W), np.sum(twin.W < 0), np.sum(twin.W > 0)]
        flips += counts[:, 0].sum()
    assert flips


@pytest.mark.parametrize("seed", range(12))
def test_the_deployed_network_matches(seed):
    rng, schema, layers = case(seed)
    network = eedn.Network.untrained(layers, schema, seed)
    pixels = rng.integers(256, size=(rng.choice([1, 33, 600]), *schema.shape), dtype=np.uint8)
    slow = reference.deployed_spikes(network, pixels)
    for fast, spikes in zip(network.spikes(pixels), slow, strict=True):
        np.testing.assert_array_equal(fast, spikes)
    votes = slow[-1].sum((1, 2)) @ (network.feature_classes[:, None] == np.arange(len(schema.classes)))
    np.testing.assert_array_equal(network.votes(pixels), votes)
    np.testing.assert_array_equal(network.classify(pixels), votes.argmax(1))


@pytest.mark.parametrize("weight", [-1, 0, 1])
def test_counts_reach_both_ends_of_their_range(weight):
    network = eedn.Network.random([(128,), (256,)], (1, 1, 1), 2)
    first = eedn.Transduction(
        network.transduction.layer, np.ones((128, 1, 1, 1), "f4"), -np.arange(1, 129, dtype="f4")
    )
    leaks = np.r_[-255, -129:-3, 0, 1, 4:130, 255].astype(np.int16)
    last = dataclasses.replace(
        network.layers[0], weights=np.full((256, 128, 1, 1), weight, np.int8), leaks=leaks
    )
    network = dataclasses.replace(network, transduction=first, layers=(last,))
    inputs = np.arange(129, dtype=np.uint8)
    spikes = network.spikes(inputs.reshape(-1, 1, 1, 1))[1][:, 0, 0]
    np.testing.assert_array_equal(spikes, weight * inputs[:, None].astype(int) + leaks >= 1)


@pytest.mark.parametrize("seed", range(6))
def test_frozen_leaks_fire_as_normalisation_over_the_whole_set(seed):
    rng, schema, layers = case(seed)
    stack, feature_classes = first_parameters(layers, schema, seed)
    pixels = rng.integers(256, size=(700, *schema.shape), dtype=np.uint8)
    rows = np.arange(3, 600)
    for p in stack:
        p.biases[:] = rng.normal(size=len(p.biases))
    stack[-1].biases[:2] = -1000, 1000
    *_, network = freeze(schema, stack, feature_classes, pixels, rows)
    spikes = network.spikes(pixels[rows])
    for p, inputs, fast in zip(stack, [pixels[rows], *spikes], spikes, strict=False):
        twin = twin_of(p)
        # Only the transduction is rounded, to 15 bits.
        assert np.mean(reference.forward(inputs[..., twin.P], twin) != fast) <= (0 if twin.on_chip else 1e-3)
    weights = network.transduction.weights
    assert (weights == weights.round()).all() and 255 * np.abs(weights).sum((1, 2, 3)).max() < 2**24


def test_the_cast_holds_its_value_inside_the_hysteresis_bands():
    hidden = np.float32([-1.5, -0.75, -0.5, -0.5, -0.25, 0, 0.25, 0.5, 0.5, 0.75, 2])
    ternary = np.int8([0, 0, 0, -1, -1, 1, 1, 1, 0, 0, -1])
    assert backward.cast(hidden, ternary, 0.25) == (7, 3, 3)
    assert ternary.tolist() == [-1, -1, 0, -1, 0, 0, 0, 1, 0, 1, 1]
    assert hidden[[0, -1]].tolist() == [-1, 1]


def test_algorithm_1_refuses_what_the_library_refuses():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(200):
        groups = int(rng.choice([1, 2, 4]))
        inputs, layer = (
            groups * int(rng.integers(1, 60)),
            eedn.Layer(rng.integers(1, 300), rng.integers(1, 4), groups=groups),
        )
        try:
            fits = (
                reference.create_parameters(inputs, layer, rng).M.sum()
                == inputs * layer.kernel**2 * layer.features / groups
            )
        except AssertionError:
            fits = False
        assert fits == (groups in eedn.fitting_groups(layer, inputs))
        verdicts.add(bool(fits))
    assert verdicts == {True, False}


@pytest.mark.parametrize("seed", range(12))
def test_one_image_alone_spikes_as_the_reference_does(seed):
    rng = np.random.default_rng(seed)
    kernel = (1, 1, 2, 3, 5, 11)[seed % 6]
    width = 128 // kernel**2 - (seed > 5 and kernel < 11)  # Taps that fill both words, or straddle them.
    layers = [(2 * width, 1), (24, kernel, 1 + seed % 2, kernel // 2, 2), (12, 2, 1, 1, 1)]
    network = eedn.Network.random(layers, (11, 7, 2), seed=seed)
    pixels = rng.integers(256, size=(1, 11, 7, 2), dtype=np.uint8)
    alone, together = network.spikes(pixels), network.spikes(pixels.repeat(2, axis=0))
    for fast, batched, slow in zip(alone, together, reference.deployed_spikes(network, pixels), strict=True):
        assert 0 < fast.mean() < 1
        np.testing.assert_array_equal(fast, batched[:1])
        np.testing.assert_array_equal(fast, slow)
