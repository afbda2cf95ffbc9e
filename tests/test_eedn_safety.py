"""Eedn networks and chips cannot be edited, and no public call reaches a kernel unchecked."""

import copy
import dataclasses
import inspect
import pickle

import numpy as np
import pytest

import volleylab as vl
from volleylab import eedn, storage
from volleylab import truenorth as tn
from volleylab.eedn import reference

LAYERS = [(4, 3), (24, 2, 2, 0, 2), (20, 2)]
IMAGES = np.random.default_rng(0).integers(256, size=(40, 8, 8, 1), dtype=np.uint8)
DATA = vl.Dataset(IMAGES, np.arange(40) % 4)


@pytest.fixture(scope="module")
def network():
    return eedn.fit(DATA, LAYERS, epochs=2)


@pytest.fixture(scope="module")
def chip(network):
    return tn.allocate(network)


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from arrays_in(item)
    elif dataclasses.is_dataclass(value):
        yield from arrays_in([getattr(value, field.name) for field in dataclasses.fields(value)])


def test_no_array_of_a_model_or_of_its_copies_can_be_written(network, chip):
    network.votes(IMAGES)
    run = eedn.train(DATA, LAYERS)
    models = [network, chip, run.checkpoint()]
    models += [copy.deepcopy(models), pickle.loads(pickle.dumps(models)), vl.load(storage.to_bytes(network))]
    models += [run.hidden, run.ternary, run.permutations, tn.simulate(chip, IMAGES, network.transduce)]
    arrays = list(arrays_in(models))
    assert len(arrays) > 100 and not any(array.flags.writeable for array in arrays)


def test_a_changed_copy_acts_and_saves_as_changed(network):
    before, weights = network.votes(IMAGES), -network.layers[0].weights.astype(float)
    changed = network.with_layer(1, weights=weights).with_layer(0, biases=0.5)
    weights[:] = 0
    expected = reference.deployed_spikes(changed, changed.schema.pixels(IMAGES))[-1]
    assert np.array_equal(changed.layers[0].weights, -network.layers[0].weights)
    for one in changed, vl.load(storage.to_bytes(changed)):
        assert np.array_equal(one.spikes(IMAGES)[-1], expected)
    assert np.array_equal(network.votes(IMAGES), before) and (changed.votes(IMAGES) != before).any()


@pytest.mark.parametrize(
    ("index", "arrays", "message"),
    [
        (1, {"weights": 0.5}, "whole numbers"),
        (1, {"weights": 257}, "whole numbers that fit int8"),
        (1, {"weights": 2}, "must lie from -1 to 1"),
        (1, {"leaks": [1, 2]}, r"shape \(24,\)"),
        (1, {"biases": 0}, "biases is not a setting of TernaryLayer"),
        (3, {"leaks": 0}, "index is 3"),
    ],
)
def test_a_bad_change_is_refused(network, index, arrays, message):
    with pytest.raises(vl.InputError, match=message):
        network.with_layer(index, **arrays)


def test_mean_spikes_counts_every_layer(network):
    assert network.mean_spikes(IMAGES) == sum(int(spikes.sum()) for spikes in network.spikes(IMAGES)) / 40


def test_a_temporal_network_is_refused_by_name(tmp_path):
    temporal = vl.temporal.fit(DATA, epochs=1)
    for call in tn.to_nir, tn.nir_bytes, tn.allocate, lambda model: tn.write_nir(model, tmp_path / "a.nir"):
        with pytest.raises(vl.InputError, match=r"temporal\.Network.* only an Eedn network"):
            call(temporal)
    assert list(tmp_path.iterdir()) == []


def test_spikes_for_other_images_than_were_given_are_refused(network, chip):
    with pytest.raises(vl.InputError, match="spikes for 40 images, but was given 2"):
        tn.simulate(chip, IMAGES[:2], lambda _: network.transduce(IMAGES))


def test_the_activity_of_another_placement_is_refused(network, chip):
    with pytest.raises(vl.InputError, match="another placement"):
        tn.layer_usage(tn.row_order(chip), tn.simulate(chip, IMAGES, network.transduce))


def spoiled(value, rng):
    """``value`` with one thing changed, somewhere inside it, as a slip of the hand might."""
    if isinstance(value, np.ndarray):
        extreme = value.copy()
        if value.dtype.kind in "iu":
            limits = np.iinfo(value.dtype)
            extreme.flat[rng.integers(value.size)] = rng.choice([limits.min, limits.max, 2, 100])
        elif value.dtype.kind == "f":
            extreme.flat[rng.integers(value.size)] = rng.choice([np.nan, np.inf, -1e20])
        options = [extreme, extreme, value[1:], value[:0], value[::-1], value.T, value[..., 1:], value[None]]
        options += [np.concatenate([value, value]), value.astype(float), np.asfortranarray(value), []]
    elif isinstance(value, tuple | list):
        index = rng.integers(len(value))
        inner = type(value)([*value[:index], spoiled(value[index], rng), *value[index + 1 :]])
        options = [inner, inner, inner, value[1:], value[::-1], value * 2]
    elif isinstance(value, vl.datasets.Schema):
        options = [vl.datasets.Schema(shape, (0, 1)) for shape in [(9, 8, 1), (8, 8, 3), (2, 2, 1)]] + [None]
    elif isinstance(value, vl.Dataset):
        options = [value[:1], value[:0], vl.Dataset(IMAGES[:, 3:], value.labels), None, "digits"]
    elif dataclasses.is_dataclass(value) and rng.random() < 0.9:
        name = rng.choice([field.name for field in dataclasses.fields(value)])
        return dataclasses.replace(value, **{name: spoiled(getattr(value, name), rng)})
    else:
        options = [-1, 0, 1, 3, 1.5, np.nan, None, "text"]
    return options[rng.integers(len(options))]


def test_every_public_call_works_or_refuses_with_a_spoiled_argument(network, chip, tmp_path):
    """Whatever is accepted must also be right: the kernels agree with the reference on it."""
    spikes, schema = network.transduce(IMAGES), network.schema
    run = eedn.train(DATA, LAYERS, epochs=1)
    calls = {
        eedn.check: (LAYERS, (8, 8, 1), 4),
        eedn.fitting_groups: (eedn.Layer(8), 8),
        eedn.input_shape: (schema,),
        eedn.funnel: ((8, 8, 1), 4, 32),
        eedn.design: ((8, 8, 1), 4, 40),
        eedn.preset: ("quick", (8, 8, 1), 4, 40),
        eedn.preset_for: ("quick", schema, 40),
        eedn.fit: (DATA, LAYERS, 1, 0),
        eedn.train: (DATA, LAYERS, 1, 0),
        lambda state: eedn.fit(DATA, LAYERS, resume=state): (run.checkpoint(),),
        run.network: (run.checkpoint(),),
        eedn.replay: (eedn.train(DATA, LAYERS, epochs=1), 1, {0: {"rate": 5}}),
        eedn.Network.random: (LAYERS, (8, 8, 1), 4, 0),
        eedn.Network.untrained: (LAYERS, schema, 0),
        eedn.Network: (schema, network.transduction, network.layers, network.feature_classes),
        lambda index, weights: network.with_layer(index, weights=weights): (1, network.layers[0].weights),
        **dict.fromkeys([network.votes, network.spikes, network.mean_spikes], (IMAGES,)),
        **dict.fromkeys([network.classify, network.transduce, network.faults], (IMAGES,)),
        tn.count_cores: (LAYERS, (8, 8, 1)),
        tn.allocate: (network,),
        tn.place: (chip, spikes, 0),
        tn.simulate: (chip, spikes),
        tn.write_ranc: (chip, spikes[:2], tmp_path),
        tn.write_nir: (network, tmp_path / "a.nir"),
        **dict.fromkeys([tn.validate, tn.row_order, tn.core_usage, tn.layer_usage], (chip,)),
        **dict.fromkeys([tn.to_nir, tn.nir_bytes], (network,)),
    }
    public = [getattr(package, name) for package in (eedn, tn) for name in package.__all__]
    compute = [one for one in public if inspect.isfunction(one) and one.__name__ != "history"]
    assert [one.__name__ for one in compute if one not in calls] == []

    rng, refused = np.random.default_rng(0), []
    for call, good in calls.items():
        for _ in range(40):
            arguments = list(good)
            index = rng.choice([n for n, one in enumerate(good) if not hasattr(one, "parent")])  # Not a path.
            try:
                arguments[index] = spoiled(good[index], rng)
                result = call(*arguments)
                if inspect.isgenerator(result):
                    list(result)
            except vl.InputError:
                refused.append(True)
                continue
            refused.append(False)
            if isinstance(result, eedn.Network):
                pixels = rng.integers(256, size=(3, *result.input_shape), dtype=np.uint8)
                expected = reference.deployed_spikes(result, result.schema.pixels(pixels))
                assert np.array_equal(result.spikes(pixels)[-1], expected[-1])
    assert 0.5 < np.mean(refused) < 0.95
