"""Slow, obvious twins for the chip: a RANC interpreter, and a network evaluated neuron by neuron."""

import json
from collections import Counter, defaultdict

import numpy as np

import volleylab as vl


def run_ranc(folder, ticks):
    """Run exported files by RANC's rules. Returns output rows, and a log of (tick, kind, core, amount)."""
    config = json.loads((folder / "config.json").read_text())
    design = json.loads((folder / "input.json").read_text())
    bus = tuple(design["output_bus"]["coordinates"])
    places = [tuple(core["coordinates"]) for core in design["cores"]]
    assert max(Counter([bus, *places]).values()) == 1
    assert all(0 <= x < config["num_cores_x"] and 0 <= y < config["num_cores_y"] for x, y in [bus, *places])
    due = defaultdict(lambda: np.zeros(config["num_axons"], int))
    for tick, packets in enumerate(design["packets"]):
        for packet in packets:
            due[tick + packet["destination_tick"], tuple(packet["destination_core"])][
                packet["destination_axon"]
            ] = 1
    rows, log = np.zeros((ticks + 1, design["output_bus"]["num_outputs"]), int), []
    crossbars = [np.array(core["connections"]) for core in design["cores"]]
    for tick in range(ticks):
        for (x, y), core, crossbar in zip(places, design["cores"], crossbars, strict=True):
            hits = crossbar * due[tick, (x, y)][: len(core["axons"])]
            log.append((tick, "synaptic_events", (x, y), hits.sum()))
            by_type = hits @ np.equal.outer(core["axons"], range(config["num_weights"]))
            for neuron, counts in zip(core["neurons"], by_type.tolist(), strict=True):
                potential = neuron["current_potential"] + neuron["leak"]
                potential += sum(
                    count * weight for count, weight in zip(counts, neuron["weights"], strict=True)
                )
                fires = potential >= neuron["positive_threshold"]
                resets = fires or potential < neuron["negative_threshold"]
                neuron["current_potential"] = neuron["reset_potential"] if resets else potential
                if not fires:
                    continue
                dx, dy = neuron["destination_core_offset"]
                assert max(abs(dx), abs(dy)) <= 255 and neuron["destination_tick"] < 15
                log.append((tick, "spikes", (x, y), 1))
                if (x + dx, y + dy) == bus:
                    rows[tick + 1, neuron["destination_axon"]] = 1
                else:
                    log.append((tick, "hops", (x, y), abs(dx) + abs(dy)))
                    due[tick + neuron["destination_tick"] + 1, (x + dx, y + dy)][
                        neuron["destination_axon"]
                    ] = 1
    return rows[:ticks], log


def random_network(seed, side=12):
    """A legal network with odd sizes, padding, strides past the kernel, and features that cast no vote."""
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(3, side + 1, 2).tolist(), int(rng.choice([1, 3])))
    classes = int(rng.integers(2, 6))
    layers = [(int(rng.choice([1, 2, 3, 6, 8, 12])), 3, 1, 1, 1)]
    depth = rng.integers(2, 6)
    while len(layers) < depth:
        kernel, groups = int(rng.choice([1, 1, 2, 3, 3, 4, 5, 7])), int(rng.choice([1, 2, 3, 4, 6, 8]))
        features = groups * int(rng.choice([1, 2, 5, 8, 21, 64, 128]))
        layer = (features, kernel, int(rng.choice([1, 1, 1, 2, 2, 3])), int(rng.integers(kernel)), groups)
        try:
            vl.eedn.check([*layers, layer], shape, classes)
        except vl.InputError:
            depth -= len(layers) > 1 and rng.random() < 0.02  # Some feature counts admit no further layer.
        else:
            layers.append(layer)
    network = vl.eedn.Network.random(layers, shape, classes, seed)
    return network, rng.integers(0, 128, (5, *shape), np.uint8)
