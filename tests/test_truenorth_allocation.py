import dataclasses

import numpy as np
import pytest
from truenorth_twins import random_network

import volleylab as vl
from volleylab import truenorth as tn
from volleylab.eedn.chip import MAX_CORES
from volleylab.eedn.layout import pack
from volleylab.truenorth.allocation import wire
from volleylab.truenorth.chip import BUS
from volleylab.truenorth.placement import cells

SMALL = [(4, 3, 2, 1), (96, 3, 2, 1), (48, 3, 1, 1, 8), (32, 2, 2, 0, 2)]


def assert_exact(network, chip, images):
    """Every output bit agrees, and so do the votes."""
    activity = tn.simulate(chip, network.transduce(images))
    assert np.array_equal(activity.votes, network.votes(images))
    bus = chip.target_core == BUS
    fired = activity.neuron_spikes[bus][np.argsort(chip.target_axon[bus])]
    assert np.array_equal(fired, network.spikes(images)[-1][..., network.feature_classes >= 0].sum(0).ravel())


@pytest.fixture(scope="module")
def small():
    network = vl.eedn.Network.random(SMALL, (28, 28, 1))
    return network, tn.allocate(network)


@pytest.mark.parametrize("seed", range(60))
def test_random_architectures_are_exact(seed):
    network, images = random_network(seed)
    chip = wire(network)
    assert_exact(network, chip, images)
    counted = tn.count_cores(network.architecture, network.schema.shape)
    assert counted == np.bincount(chip.layer, minlength=len(counted)).tolist()


def test_the_largest_fan_out_fits_one_splitter():
    network = vl.eedn.Network.random([(1, 1), (200, 11, 1, 5)], (13, 13, 1))
    chip = tn.allocate(network)
    copies = [chip.connections(c).sum(0) for c in np.flatnonzero(chip.splitter)]
    assert np.max(copies) > 200
    assert_exact(network, chip, np.random.default_rng(0).integers(0, 128, (4, 13, 13), np.uint8))


def test_unread_features_take_no_neuron():
    network = vl.eedn.Network.random([(4, 1), (8, 1), (10, 1, 3)], (7, 7, 1))
    chip = tn.allocate(network)
    assert np.count_nonzero(chip.input_core >= 0) == 9 * 4
    assert tn.layer_usage(chip)["neurons"].tolist() == [9 * 4 * 2, 9 * 8 * 2, 9 * 10]


def test_ibms_network_takes_fewer_cores_than_published():
    layers, _, shape = vl.eedn.preset("one-chip")
    cores = tn.count_cores(layers, shape)
    assert cores[0] == -(-62 * 62 * 12 * 2 // 256)
    assert sum(cores) < 4042


def test_two_chips():
    network = vl.eedn.Network.random([(2, 1), (128, 1), (10, 1)], (46, 46, 1))
    chip = tn.allocate(network)
    assert chip.cores > 4096 and chip.chips == 2
    assert_exact(network, chip, np.random.default_rng(0).integers(0, 128, (2, 46, 46), np.uint8))


def test_sixteen_chips_are_within_reach():
    assert cells(MAX_CORES).max() == 255


def test_a_network_beyond_reach_is_refused():
    with pytest.raises(vl.InputError, match=r"Layer 0 .* 65,535 .* 255 cores"):
        tn.count_cores([(1, 1), (1, 11, 1, 5), (10, 11, 4, 5)], (512, 512, 1))
    with pytest.raises(vl.InputError, match=r"Layer 1 .* limit is 128"):
        tn.count_cores([(16, 1), (10, 3)], (8, 8, 1))
    with pytest.raises(vl.InputError, match="only an Eedn network"):
        tn.allocate(vl.eedn.Layer(1))


def test_packing_never_overlaps():
    sizes = np.random.default_rng(0).choice([1, 2, 18, 60, 100, 130, 256], (2, 300))
    packing = pack(*sizes)
    for starts, lengths in zip(packing[1:], sizes, strict=True):
        taken = np.concatenate(
            [np.arange(start, start + n) for start, n in zip(starts, lengths, strict=True)]
        )
        assert len(set(taken)) == len(taken)
        assert np.array_equal(packing.axon // 256, (starts + lengths - 1) // 256)
    assert packing.cores == packing.axon.max() // 256 + 1 < 300


def test_placement_halves_the_hops_and_keeps_the_votes(small, sample):
    network, images = small[0], sample[1][100:140]
    chip = tn.allocate(network, sample[1])
    placed, rows = (tn.simulate(c, images, network.transduce) for c in (chip, tn.row_order(chip)))
    assert placed.hops.sum() < rows.hops.sum() / 2
    assert np.array_equal(placed.votes, rows.votes)
    assert np.array_equal(tn.allocate(network, sample[1]).position, chip.position)


def test_all_mnist_test_images(small, mnist):
    network, chip = small
    assert np.array_equal(tn.simulate(chip, mnist[1], network.transduce).votes, network.votes(mnist[1]))


def test_bad_spikes_are_refused(small):
    chip = small[1]
    for spikes in (
        np.zeros((0, 784), int),
        np.zeros((2, 783), int),
        np.full((2, 784), 2),
        np.zeros((2, 784)),
    ):
        with pytest.raises(vl.InputError):
            tn.simulate(chip, spikes)


@pytest.mark.parametrize(
    ("field", "index", "value", "message"),
    [
        ("axon_types", (3, 7), 4, "Core 3 .* type 4 on axon 7"),
        ("weights", (3, 7, 1), -256, "weight -256"),
        ("leak", (3, 7), 256, "leak 256"),
        ("delay", (3, 7), 0, "delay 0"),
        ("delay", (3, 7), 16, "delay 16"),
        ("delay", (3, 7), 2, "equal delay"),
        ("target_core", (3, 7), 10**6, "target core"),
        ("target_core", (3, 7), -1, "crossbar reads that axon"),
        ("target_axon", (3, 7), 256, "target axon 256"),
        ("target_axon", 3, 0, "merge"),
        ("target_axon", -1, 0, "one neuron"),
        ("position", (3, 0), 300, "cores away in x"),
        ("position", (3, 1), -1, "starts at 0"),
        ("position", slice(2), 70, "2 cores in its cell"),
        ("stage", 0, 1, "input at stage 1"),
        ("input_axon", 5, 256, "An input"),
        ("output_class", 0, -1, "one class"),
    ],
)
def test_the_validator_finds_each_fault(small, field, index, value, message):
    changed = getattr(small[1], field).copy()
    changed[index] = value
    with pytest.raises(vl.InputError, match=message):
        tn.validate(dataclasses.replace(small[1], **{field: changed}))


def test_the_validator_counts_neurons(small):
    with pytest.raises(vl.InputError, match="256 neurons"):
        tn.validate(dataclasses.replace(small[1], leak=np.zeros((small[1].cores, 257), np.int16)))
