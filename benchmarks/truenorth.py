"""Allocation, placement and simulation beside their targets. Needs full MNIST.

python benchmarks/truenorth.py
"""

import numpy as np
from clock import Clock

import volleylab as vl
from volleylab import truenorth as tn


def with_time(work):
    clock = Clock()
    return work(), clock.seconds


def hop_share(network, chip, images):
    """Hops after placement as a share of row order's, on images that the placement never saw."""
    placed, rows = (tn.simulate(c, images, network.transduce).hops.sum() for c in (chip, tn.row_order(chip)))
    return f"{placed / rows:.2f} of row order's {rows / len(images):,.0f} an image (target: at most 0.50)"


def main():
    train, test = vl.datasets.load("mnist")
    tiny = vl.eedn.Network.random([(2, 1), (10, 1)], (28, 28, 1))
    _, seconds = with_time(lambda: tn.allocate(tiny, train))
    print(f"First call, which compiles the kernels unless they are cached: {seconds:.1f} s")

    ibm = vl.eedn.Network.random("one-chip")
    # Digits padded to 32x32 and repeated in three channels stand in for colour photographs.
    colour = np.pad(test.images[:300], ((0, 0), (2, 2), (2, 2)))[..., None].repeat(3, axis=3)
    _, counting = with_time(lambda: tn.count_cores(ibm.architecture, ibm.schema.shape))
    chip, seconds = with_time(lambda: tn.allocate(ibm, colour[:100]))
    print(f"one-chip: {chip.cores:,} cores (target: at most 4,042), counted in {1000 * counting:.0f} ms")
    print(f"  allocated, validated and placed in {seconds:.2f} s (target: under 5 s)")
    print(f"  hops: {hop_share(ibm, chip, colour[100:])}")

    for preset in ("quick", "benchmark"):
        network = vl.eedn.fit(train[:10_000], preset, epochs=1)
        chip = tn.allocate(network, train)
        print(f"{preset}, after one epoch of 10,000 images: {chip.cores:,} cores")
        print(f"  hops: {hop_share(network, chip, test[:1000])}")
        spikes = network.transduce(test)
        activity, seconds = with_time(lambda chip=chip, spikes=spikes: tn.simulate(chip, spikes))
        equal = (activity.votes == network.votes(test)).all(1).sum()
        print(f"  votes equal the network's on {equal:,} of {len(test):,} test images (target: all)")
        rate = len(test) / seconds
        print(
            f"  {rate:,.0f} ticks a second: {rate * chip.cores / 1000:,.0f} for 1,000 cores (target: 1,000)"
        )


if __name__ == "__main__":
    main()
