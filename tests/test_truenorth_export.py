import dataclasses
import json

import nir
import numpy as np
import pytest
from truenorth_twins import random_network, run_ranc

import volleylab as vl
from volleylab import truenorth as tn
from volleylab.cli import main

# Layer 1 needs more copies than its cores hold, so some go through splitters and the rest wait.
RELAYED = [(2, 3, 3, 1), (120, 3, 1, 1), (100, 2, 1, 0, 4)]


def assert_ranc_agrees(chip, spikes, folder):
    """The simulator against the interpreter of the exported files: votes, and each core's counts."""
    activity = tn.simulate(chip, spikes)
    tn.write_ranc(chip, spikes, folder)
    rows, log = run_ranc(folder, len(spikes) + chip.latency)
    assert np.array_equal(
        rows[chip.latency :] @ np.eye(activity.votes.shape[1])[chip.output_class], activity.votes
    )
    cores = {tuple(place): core for core, place in enumerate(chip.position.tolist())}
    counts = {kind: np.zeros(chip.cores, int) for kind in ("spikes", "synaptic_events", "hops")}
    for tick, kind, place, amount in log:
        if 0 <= tick - chip.stage[cores[place]] < len(spikes):
            counts[kind][cores[place]] += amount
    for kind, expected in counts.items():
        assert expected.any() and np.array_equal(getattr(activity, kind), expected)
    return activity


@pytest.mark.parametrize("seed", range(4))
def test_ranc_files_give_the_networks_votes(seed, tmp_path):
    network, images = random_network(seed, side=4)
    activity = assert_ranc_agrees(tn.allocate(network), network.transduce(images), tmp_path)
    assert np.array_equal(activity.votes, network.votes(images))


def test_the_simulator_follows_any_types_weights_and_delays(tmp_path):
    rng = np.random.default_rng(0)
    network = vl.eedn.Network.random(RELAYED, (8, 8, 1))
    chip = tn.allocate(network)
    assert set(chip.delay.flat) == {1, 2}
    slower = np.where(chip.layer[:, None] == 0, 15, chip.delay).astype(np.uint8)
    chip = dataclasses.replace(
        chip,
        axon_types=rng.integers(0, 4, chip.axon_types.shape, np.uint8),
        weights=rng.integers(-255, 256, chip.weights.shape, np.int16),
        leak=(rng.integers(-255, 256, chip.leak.shape, np.int16) * (chip.target_core != -1)),
        delay=slower,
        stage=chip.stage + np.int32(14) * (chip.layer > 0),
        latency=chip.latency + 14,
    )
    assert_ranc_agrees(chip, rng.integers(0, 2, (3, len(chip.input_core))), tmp_path)


def test_the_bus_gets_a_cell_beside_a_full_grid(tmp_path):
    network = vl.eedn.Network.random([(2, 3), (10, 3)], (6, 6, 1))
    chip = tn.row_order(tn.allocate(network))
    assert_ranc_agrees(chip, np.ones((1, len(chip.input_core)), bool), tmp_path)


def test_energy_charges_each_crossing_between_chips():
    network, images = random_network(3)
    chip = tn.row_order(tn.allocate(network))
    last = chip.layer == chip.layer.max()
    apart = chip.replace(position=chip.position + np.int32(128) * (last[:, None] & [True, False]))
    near, far = (tn.simulate(one, images, network.transduce) for one in (chip, apart))
    arriving = far.neuron_spikes[~last[:, None] & (chip.target_core >= 0) & last[chip.target_core]].sum()
    assert (near.crossings.sum(), far.crossings.sum()) == (0, 2 * arriving) and arriving
    extra = 830e-12 * 2 * arriving + 2.3e-12 * (far.hops.sum() - near.hops.sum())
    assert far.dynamic_joules - near.dynamic_joules == pytest.approx(extra / len(images))
    assert near.estimated_joules - near.dynamic_joules == pytest.approx(42e-6)


def test_nir_file_gives_the_networks_votes(tmp_path):
    network, images = random_network(3)
    tn.write_nir(network, tmp_path / "network.nir")
    graph = nir.read(tmp_path / "network.nir")
    x = network.schema.pixels(images).transpose(0, 3, 1, 2).astype(float)
    following, name = dict(graph.edges), "input"
    while name in following:
        name = following[name]
        node = graph.nodes[name]
        if isinstance(node, nir.Conv2d):
            (down, across), (p, q) = node.stride, node.padding
            padded = np.pad(x, ((0, 0), (0, 0), (p, p), (q, q)))
            windows = np.lib.stride_tricks.sliding_window_view(padded, node.weight.shape[2:], (2, 3))
            x = np.einsum("ncyxij,fcij->nfyx", windows[:, :, ::down, ::across], node.weight)
            x += node.bias[:, None, None]
        elif isinstance(node, nir.LIF):
            x = x > node.v_threshold
        elif isinstance(node, nir.SumPool2d):
            assert tuple(node.kernel_size) == x.shape[2:]
            x = x.sum((2, 3), keepdims=True)
    assert np.array_equal(x[:, :, 0, 0], network.votes(images))


def test_map_command_exports_a_saved_model(digits, tmp_path, capsys):
    names = np.array(list("abcdefghij"))
    train, test = (vl.Dataset(part.images, names[part.labels]) for part in digits)
    np.savez(
        tmp_path / "d.npz", x_train=train.images, y_train=train.labels, x_test=test.images, y_test=test.labels
    )
    network = dataclasses.replace(
        vl.eedn.Network.random(RELAYED, (8, 8, 1)), schema=vl.datasets.Schema.learn(train)
    )
    vl.save(network, tmp_path / "model.volley")
    options = [
        "--ranc",
        tmp_path / "ranc",
        "--data",
        tmp_path / "d.npz",
        "--images",
        3,
        "--nir",
        tmp_path / "n.nir",
    ]
    assert main(["map", *map(str, [tmp_path / "model.volley", *options]), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    rows, _ = run_ranc(tmp_path / "ranc", 3 + report["latency"])
    votes = rows[report["latency"] :] @ np.equal.outer(report["output_classes"], names)
    assert np.array_equal(votes, network.votes(test[:3]))
    assert report["cores"] == sum(tn.count_cores(RELAYED, (8, 8, 1))) and report["votes_equal"]
    assert report["accuracy"] == network.score(test[:3])
    assert nir.read(tmp_path / "n.nir").nodes["conv2"].weight.shape == (100, 120, 2, 2)


def test_map_command_prices_a_preset(capsys):
    assert main(["map", "--preset", "quick"]) == 0
    layers, _, shape = vl.eedn.preset("quick")
    assert f"{sum(tn.count_cores(layers, shape)):,} cores on 1 chip " in capsys.readouterr().out
    assert main(["map", "--preset", "quick", "--images", "0"]) == 2
    assert "--images is 0" in capsys.readouterr().err
