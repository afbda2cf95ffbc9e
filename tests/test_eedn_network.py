"""Architectures, presets, and the checks on a deployed network."""

import dataclasses
import itertools

import numpy as np
import pytest

import volleylab as vl
from volleylab import eedn
from volleylab.eedn.parameters import initialise

MNIST = 28, 28, 1


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([(32,), (64, 3), (10,)], r"Layer 1 \(64,3,1,0,1\).* 288 inputs.* limit is 128.* fit: 4 or 8\."),
        ([(8,), (256,), (10, 1, 1, 0, 2)], r"Layer 1 .* 256 outputs.* limit is 128.* fit: 2 or 4\."),
        ([(8,), (257,)], "257 outputs.* limit is 256.* No group count fits"),
        ([(8,), (60, 1, 1, 0, 3)], "8 input features do not divide into 3 groups.* fit: 2 or 4"),
        ([(8,), (10, 1, 1, 0, 4)], "10 features do not divide into 4 groups.* fit: 1 or 2"),
        ([(8, 1, 1, 0, 2), (10,)], "transduction must have 1"),
        ([(8, 29), (10,)], "kernel larger than its padded input of 28x28"),
        ([(8, 2, 1, 2), (10,)], "padding 2"),
        ([(8,), (9,)], "one for each of the 10 classes"),
        ([(8,)], "a transduction and one more"),
        ([(0,), (10,)], "features is 0"),
        ([(8, 1, 1, 0, 1, 1), (10,)], "must list"),
        ([(65_536,), (1024, 1, 1, 0, 512)], "neurons; the limit"),
    ],
)
def test_a_bad_architecture_is_named(layers, message):
    with pytest.raises(vl.InputError, match=message):
        eedn.check(layers, MNIST, 10)


def test_the_fixed_presets_are_the_published_ones():
    layers = eedn.preset("benchmark").layers
    shapes = eedn.check(layers, MNIST, 10)
    products = [
        np.prod(shape) * before[2] * layer.kernel**2 // layer.groups
        for layer, shape, before in zip(layers, shapes, (MNIST, *shapes), strict=False)
    ]
    assert round(sum(products) / 1e6, 1) == 6.8
    layers, _, shape = eedn.preset("one-chip")
    assert eedn.check(layers, shape, 10)[-1] == (2, 2, 2040)
    with pytest.raises(vl.InputError, match="'fast', but must be one of quick, best"):
        eedn.preset("fast")


@pytest.mark.parametrize("name", ["quick", "best"])
def test_presets_fit_any_shape_and_class_count(name):
    sides = itertools.product([1, 2, 3, 5, 8, 13, 19, 20, 28, 32, 64, 100, 1024], repeat=2)
    for (height, width), (channels, classes) in zip(sides, itertools.cycle([(1, 2), (3, 47), (64, 1000)])):
        shape = height, width, channels
        rows, columns, features = eedn.check(eedn.preset(name, shape, classes).layers, shape, classes)[-1]
        assert min(rows, columns) == 1 and features >= 16 * classes


def test_best_stays_within_its_cores_on_mnist():
    assert sum(vl.truenorth.count_cores(eedn.preset("best").layers, MNIST)) <= 1024


def test_parameters_start_as_in_algorithm_1():
    stack, classes = initialise(
        eedn.preset("benchmark").layers, vl.datasets.Schema(MNIST, tuple("abcdefg")), 1
    )
    assert np.bincount(classes + 1).tolist() == [6] + [142] * 7
    assert (np.diff(classes) < 0).sum() > 300
    for before, p in itertools.pairwise(stack):
        assert sorted(p.permutation) == list(range(before.layer.features)) != p.permutation.tolist()
        assert np.abs(p.hidden).max() <= 1 and not p.biases.any()
        assert (p.ternary == np.sign(p.hidden) * (np.abs(p.hidden) > 0.5)).all()
        assert np.bincount(p.ternary.ravel() + 1) / p.ternary.size == pytest.approx(
            [0.25, 0.5, 0.25], abs=0.03
        )


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("weights", lambda a: 2 * a, "weights run from -2 to 2"),
        ("weights", lambda a: a[1:], "weights are int8 of shape"),
        ("leaks", lambda a: a.astype(float), "leaks are float64"),
        ("leaks", lambda a: a + 300, "must lie from -255 to 255"),
        ("permutation", lambda a: a + 1, "permutation's entries run"),
        ("permutation", lambda a: a // 2, "repeats a feature"),
        ("permutation", lambda a: None, "are NoneType"),
        ("layer", lambda a: a.replace(kernel=2), "must be int8 of shape"),
    ],
)
def test_a_damaged_network_never_reaches_the_kernels(field, change, message):
    network = eedn.Network.random([(4, 3), (20, 3)])
    part = dataclasses.replace(network.layers[0], **{field: change(getattr(network.layers[0], field))})
    with pytest.raises(vl.InputError, match=f"Layer 1 .*{message}"):
        dataclasses.replace(network, layers=(part,))


def test_an_image_gets_the_same_votes_in_any_company(sample):
    network, images = eedn.Network.random(), sample[1].images
    votes = network.votes(images)
    np.testing.assert_array_equal(network.votes(images[777]), votes[777:778])
    np.testing.assert_array_equal(network.votes(images[::-3]), votes[::-3])
    assert network.votes(images[:0]).shape == (0, 10)
    with pytest.raises(vl.InputError, match="the model takes 28x28"):
        network.votes(images[:, 1:])


def test_faults_name_silence_saturation_and_ties(sample):
    network, images = eedn.Network.random(), sample[1][:200]
    assert network.faults(images) == []
    for leak, words in (-255, "100% of the features are silent"), (255, "100% are saturated"):
        first, second, *rest = network.layers
        second = dataclasses.replace(second, leaks=np.full_like(second.leaks, leak))
        cause = dataclasses.replace(network, layers=(first, second, *rest)).faults(images)[0]
        assert cause.startswith("Layer 2") and words in cause
    assert "votes tie" in eedn.Network.random([(8, 7, 7), (10, 4)]).faults(images)[-1]
