"""Outside judges: Norse and snnTorch read the NIR file, and SANA-FE runs a mapped network.

Run it in an environment of its own, since none is a dependency:

    pip install . norse snntorch sanafe
    python benchmarks/truenorth_judges.py
"""

import sys
import tempfile
from pathlib import Path

import nir
import norse.torch
import numpy as np
import sanafe
import torch
from snntorch.import_nir import import_from_nir

import volleylab as vl
from volleylab import truenorth as tn

# The second layer runs out of neurons, so the chip has inner splitters and delayed direct paths.
SMALL = [(2, 4, 6, 0), (120, 3, 1, 1), (100, 2, 1, 0, 4), (40, 2, 2, 0, 4)]


def judge_nir(network, images):
    """Each framework reads the file with its own importer, and runs one step."""
    with tempfile.TemporaryDirectory() as folder:
        tn.write_nir(network, Path(folder, "network.nir"))
        modules = {
            "Norse": norse.torch.from_nir(nir.read(Path(folder, "network.nir"))),
            "snnTorch": import_from_nir(nir.read(Path(folder, "network.nir"))),
        }
    pixels = torch.from_numpy(network.schema.pixels(images)).permute(0, 3, 1, 2).float()
    agreed = []
    for name, module in modules.items():
        with torch.no_grad():
            votes = torch.cat([module(batch)[0] for batch in pixels.split(100)]).flatten(1).numpy()
        equal = (votes == network.votes(images)).all(1).sum()
        print(f"{name}: the same votes on {equal:,} of {len(images):,} images (target: all)")
        agreed.append(equal == len(images))
    return all(agreed)


def build(chip, spikes):
    """The chip as a SANA-FE network on its TrueNorth architecture, each core at our position."""
    architecture, network = sanafe.load_truenorth(), sanafe.Network()
    soma = {
        "threshold": 1,
        "reset_mode": "hard",
        "reverse_reset_mode": "saturate",
        "leak_towards_zero": False,
    }
    soma |= {"reset": 0, "reverse_threshold": 0, "force_update": True}
    spare = (tile for tile in reversed(architecture.tiles) for _ in range(256))

    def extra(name, count):
        """Neurons that are not ours, on cores that we leave free."""
        group = list(network.create_neuron_group(name, count, soma))
        for neuron in group:
            neuron.map_to_core(next(spare).cores[0])
        return group

    cores = [
        list(network.create_neuron_group(f"c{c}", 256, soma, log_spikes=True)) for c in range(chip.cores)
    ]
    synapses = [chip.synapses(core) for core in range(chip.cores)]

    def drive(source, core, axon):
        for neuron in np.flatnonzero(synapses[core][:, axon]):
            source.connect_to_neuron(cores[core][neuron], {"weight": float(synapses[core][neuron, axon])})

    for core, (x, y) in enumerate(chip.position):
        for index, neuron in enumerate(cores[core]):
            neuron.set_attributes(model_attributes={"leak": float(chip.leak[core, index])})
            neuron.map_to_core(architecture.tiles[64 * x + y].cores[0])
            if chip.target_core[core, index] >= 0:
                # This architecture has no axon delay, so each extra tick is one more relay.
                for wait in range(1, chip.delay[core, index]):
                    (relay,) = extra(f"delay{core}_{index}_{wait}", 1)
                    neuron.connect_to_neuron(relay, {"weight": 1.0})
                    neuron = relay
                drive(neuron, chip.target_core[core, index], chip.target_axon[core, index])

    # Nor has it spike sources. Each link of a chain of neurons fires one image's inputs.
    inputs, clock = extra("inputs", spikes.shape[1]), extra("clock", len(spikes))
    clock[0].set_attributes(model_attributes={"leak": 1.0, "reset": -1e6, "reverse_threshold": -2e6})
    for tick, image in enumerate(spikes):
        for target in [*clock[tick + 1 : tick + 2], *(inputs[line] for line in np.flatnonzero(image))]:
            clock[tick].connect_to_neuron(target, {"weight": 1.0})
    for line in np.flatnonzero(chip.input_core >= 0):
        drive(inputs[line], chip.input_core[line], chip.input_axon[line])
    return architecture, network


def judge_sanafe(network, images):
    chip, spikes = tn.allocate(network), network.transduce(images).reshape(len(images), -1)
    architecture, theirs = build(chip, spikes)
    simulator = sanafe.SpikingChip(architecture)
    simulator.load(theirs)
    lead = 2  # The clock and the input neurons take a tick each.
    trace = simulator.sim(lead + len(images) + chip.latency, "simple", spike_trace=True)["spike_trace"]
    fired = np.zeros((len(images), chip.cores, 256), int)
    for tick, addresses in enumerate(trace):
        for address in addresses:
            core = int(address.group_name[1:])
            if 0 <= (image := tick - lead - chip.stage[core]) < len(images):
                fired[image, core, address.neuron_offset] = 1
    ours = np.array([tn.simulate(chip, image[None]).neuron_spikes for image in spikes])
    print(
        f"SANA-FE: {chip.cores} cores, delays up to {chip.delay.max()}, {len(images)} images: "
        f"{fired.sum():,} spikes against our {ours.sum():,}; {(fired != ours).sum()} differ (target: 0)"
    )
    return ours.any() and np.array_equal(fired, ours)


if __name__ == "__main__":
    train, test = vl.datasets.load("mnist-sample")
    quick, small = (vl.eedn.fit(train, layers, epochs=1) for layers in ("quick", SMALL))
    sys.exit(not all([judge_nir(quick, test), judge_sanafe(small, test[:20])]))
