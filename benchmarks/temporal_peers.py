"""Two outside peers of the temporal model: Brian 2 judges spike times, and Spyker sets the pace.

Neither is a dependency, and Brian 2 needs an older NumPy, so give them an environment of their own:

    pip install . "numpy<2.3" brian2==2.9.0 spyker
"""

import brian2 as b2
import numpy as np
import spyker
from clock import timed

import volleylab as vl


def brian_column(weights, volleys, neuron, step):
    """One column for each volley. Each synapse bends its neuron's potential at a start, a peak and an end."""
    b2.defaultclock.dt = step * b2.ms
    volley, line = np.nonzero(np.isfinite(volleys))
    inputs = b2.SpikeGeneratorGroup(
        len(line), np.arange(len(line)), volleys[volley, line].astype(float) * b2.ms
    )
    cells = b2.NeuronGroup(
        len(volleys) * len(weights),
        "dv/dt = bend / ms : 1\nbend : 1",
        threshold=f"v >= {neuron.threshold}",
        refractory=b2.second,
        method="euler",
    )
    paths = {"onset": "bend_post += up", "peak": "bend_post -= up + down", "end": "bend_post += down"}
    synapses = b2.Synapses(inputs, cells, "up : 1\ndown : 1", on_pre=paths)
    spike, unit = np.nonzero(weights[:, line].T)
    synapses.connect(i=spike, j=volley[spike] * len(weights) + unit)
    w = weights[unit, line[spike]].astype(float)
    height, rise = neuron.pivot + neuron.slope * (w - neuron.pivot), neuron.t_rise + neuron.gamma * (w - 1)
    synapses.up, synapses.down = height / rise, height / neuron.t_fall
    synapses.peak.delay, synapses.end.delay = rise * b2.ms, (rise + neuron.t_fall) * b2.ms
    monitor = b2.SpikeMonitor(cells)
    network = b2.Network(inputs, cells, synapses, monitor)
    network.run(0 * b2.ms)  # Compile first.
    elapsed = timed(lambda: network.run(45 * b2.ms))
    fired = np.full(len(cells), np.inf)
    fired[np.asarray(monitor.i)] = monitor.t / b2.ms
    return fired.reshape(len(volleys), -1), elapsed


def judge(train):
    field = vl.FieldStudy.split(train).field(13, 15)
    column, volleys = field.column, field.volleys[:1000].normalised()
    ours, elapsed = (
        (column(volleys).times - column.neuron.delay) / column.neuron.dilate,
        min(timed(lambda: column(volleys)) for _ in range(5)),
    )
    theirs, their_time = brian_column(column.weights, volleys.times, column.neuron, 0.001)
    both = np.isfinite(ours) & np.isfinite(theirs)
    errors = abs(ours[both] - theirs[both])
    print(
        f"Brian 2, step 0.001 ms, 10,000 neurons: {(np.isfinite(ours) != np.isfinite(theirs)).sum()} disagree on"
    )
    print(
        f"  whether they fire; times differ by {np.median(errors):.4f} ms (median), {errors.max():.4f} ms at most"
    )
    print(f"  Brian {their_time:.1f} s, volleylab {elapsed * 1e3:.2f} ms")


def pace(train):
    """64 filters of 5x5 over on and off inputs, with inhibition and 4x4 pooling. Spyker has 15 time steps."""
    images = train.images[:2048, None].astype(np.float32)
    layer = spyker.Conv(2, 64, 5)
    layer.stdpconfig = [spyker.STDPConfig(0.004, -0.003)]
    retina = spyker.DoG(3, [spyker.DoGFilter(1, 2), spyker.DoGFilter(2, 1)], pad=3)

    def run(learning, batch):
        for start in range(0, len(images), batch):
            spikes = spyker.code(
                spyker.threshold(retina(spyker.to_tensor(images[start : start + batch])), 0.01), 15
            )
            potentials = spyker.threshold(layer(spikes), 5)
            if learning:
                potentials = spyker.inhibit(potentials)
                layer.stdp(spikes, spyker.convwta(potentials, 3, 5), spyker.fire(potentials))
            else:
                spyker.gather(spyker.pool(spyker.fire(potentials), 4, 2))

    first, wta, _, last = vl.temporal.preset("quick", train).units
    design = vl.temporal.Design((first.replace(neurons=64, size=5), wta, vl.temporal.Pool(4, 2), last))
    network = vl.temporal.fit(train[:500], design, epochs=1)
    network.classify(train[:10])
    ours = {
        "train": lambda: vl.temporal.fit(train, design, epochs=1),
        "predict": lambda: network.classify(train),
    }
    for name, work in ours.items():
        theirs = max(len(images) / timed(lambda: run(name == "train", batch)) for batch in (8, 64))  # noqa: B023
        rate = len(train) / timed(work)
        print(
            f"{name}: Spyker {theirs:,.0f} images/s; volleylab {rate:,.0f}; {rate / theirs:.0f}x (target 10x)"
        )
    print("Spyker's figure is for that one layer; ours includes the output column.")


if __name__ == "__main__":
    mnist = vl.datasets.load("mnist")[0]
    judge(mnist)
    pace(mnist)
