"""Kernels of the backward pass and of the update, on the planes of ``planes.py``.

Weights are trits and inputs are bits, so neither gradient of a ternary layer needs a multiplication.
"""

from typing import Any

import numpy as np

from ..parallel import kernel
from ..simd import LANES, aligned, convert, fma, load, maximum, minimum, splat, store, total, transpose
from .planes import WORD

EPSILON = 1e-4


@kernel
def through_neurons(
    first: int, last: int, gradients: Any, responses: Any, locations: int, live: Any, state: Any, out: Any
) -> None:
    """Turn the gradients of spikes, in place, into those of the responses; ``out`` gets the biases'.

    ``state`` has four rows: each feature's mean, standard deviation, bias, and the gradient that the sparsity
    penalty adds to each of its spikes.
    """
    count = locations * np.float64(live.sum())
    for feature in range(first, last):
        deviation = state[1, feature]
        mean, scale = np.float32(state[0, feature]), np.float32(1 / (deviation + EPSILON))
        bias, penalty = np.float32(state[2, feature]), np.float32(state[3, feature])
        sums = products = splat(np.float32(0))
        for location in range(locations):
            start = feature * responses.shape[1] + location * len(live)
            for image in range(0, len(live), LANES):
                centred = convert(load(responses, start + image), np.float32) - mean
                r = fma(centred, scale, bias)
                surrogate = maximum(minimum(1 - r, 1 + r), 0) * load(live, image)
                gradient = (load(gradients, start + image) + penalty) * surrogate
                store(gradients, start + image, gradient)
                sums += gradient
                products += gradient * centred
        out[feature] = total(sums)
        shift = np.float32(-total(sums) / count)
        slope = np.float32(-total(products) / count * scale / deviation if deviation else 0)
        # A constant response would scale its gradient by 1 / EPSILON, and a few such layers would overflow.
        scale = scale if deviation else np.float32(1)
        for location in range(locations):
            start = feature * responses.shape[1] + location * len(live)
            for image in range(0, len(live), LANES):
                centred = convert(load(responses, start + image), np.float32) - mean
                gradient = fma(centred, slope, load(gradients, start + image) + shift)
                store(gradients, start + image, gradient * (load(live, image) * scale))


@kernel
def to_weights(
    first: int, last: int, gradients: Any, words: int, inputs: Any, channels: Any, sources: Any, out: Any
) -> None:
    """Write the gradients of a ternary layer's filters.

    A weight's gradient is the sum of its filter's gradients where its input spiked. For each four images, all
    16 subset sums are tabulated, with 16 filters in the lanes; four input bits then pick one entry.
    Planes are read 16 at a time, so ``gradients`` needs 15 spare ones behind it.
    """
    taps, pitch, size = len(sources), gradients.shape[1], len(out) // len(channels)
    sums = aligned(out.shape[1] * LANES, np.float32)
    tables = aligned(16 * 16 * LANES, np.float32)
    while first < last:
        group = first // size
        for word in range(0, words, 2):
            for part in range(4):
                c = transpose(gradients, first * pitch + word * WORD + part * LANES, pitch)
                _tabulate(tables, part * 4, c[0], c[1], c[2], c[3])
                _tabulate(tables, part * 4 + 1, c[4], c[5], c[6], c[7])
                _tabulate(tables, part * 4 + 2, c[8], c[9], c[10], c[11])
                _tabulate(tables, part * 4 + 3, c[12], c[13], c[14], c[15])
            for tap in range(taps):
                left, right = sources[tap, np.uint64(word)], sources[tap, np.uint64(word + 1)]
                for channel in range(channels.shape[1]):
                    plane, at = np.uint64(channels[np.uint64(group), channel]), (channel * taps + tap) * LANES
                    found = _look_up(tables, 0, inputs[plane, left]) + _look_up(
                        tables, 8, inputs[plane, right]
                    )
                    store(sums, at, load(sums, at) + found)
        for lane in range(min(LANES, last - first, (group + 1) * size - first)):
            for row in range(out.shape[1]):
                out[np.uint64(first), row] = sums[np.uint64(row * LANES + lane)]
            first += 1
        sums[:] = 0


@kernel
def _tabulate(tables: Any, table: int, a: Any, b: Any, c: Any, d: Any) -> None:
    at = table * 16 * LANES
    for low, value in enumerate((splat(np.float32(0)), a, b, a + b)):
        store(tables, at + low * LANES, value)
        store(tables, at + (low + 4) * LANES, value + c)
        store(tables, at + (low + 8) * LANES, value + d)
        store(tables, at + (low + 12) * LANES, value + (c + d))


@kernel(inline="always")
def _look_up(tables: Any, table: int, spikes: Any) -> Any:
    found = load(tables, (table * 16 + (spikes & 15)) * LANES)
    for nibble in range(1, 8):
        found += load(tables, ((table + nibble) * 16 + (spikes >> 4 * nibble & 15)) * LANES)
    return found


@kernel
def to_inputs(
    first: int,
    last: int,
    gradients: Any,
    words: int,
    channels: Any,
    sources: Any,
    weights: Any,
    tiled: bool,
    out: Any,
) -> None:
    """Write the gradients of the input planes at places ``first`` to ``last`` of the permutation.

    An input's gradient is those of the filters that weigh it +1, less those of the filters that weigh it -1.
    ``tiled`` says that the filters read each input exactly once, so that nothing needs adding up.
    """
    groups, width = channels.shape
    taps, size = len(sources), len(gradients) // groups
    rows = aligned((size + 1) * 2 * WORD, np.float32)
    pairs = np.empty((width * taps, size + 2, 2), np.uint16)
    lengths = np.empty(width * taps, np.int64)
    for group in range(first // width, (last - 1) // width + 1):
        start, stop = max(first - group * width, 0), min(last - group * width, width)
        _pair_up(weights, group * size, start * taps, stop * taps, pairs, lengths)
        for channel in range(start, start if tiled else stop):
            out[channels[group, channel]][:] = 0
        for word in range(0, words, 2):
            for row in range(size):
                for part in range(0, 2 * WORD, LANES):
                    values = load(gradients, (group * size + row) * gradients.shape[1] + word * WORD + part)
                    store(rows, 2 * row * WORD + part, values)
            for tap in range(taps):
                left, right = sources[tap, word] * WORD, sources[tap, word + 1] * WORD
                if left == right:  # Both are the spare word.
                    continue
                for channel in range(start, stop):
                    line = np.uint64(channel * taps + tap)
                    plane = channels[np.uint64(group), np.uint64(channel)] * out.shape[1]
                    a = b = c = d = splat(np.float32(0))
                    for pair in range(lengths[line]):
                        plus, minus = pairs[line, pair, 0], pairs[line, pair, 1]
                        a += load(rows, plus) - load(rows, minus)
                        b += load(rows, plus + 16) - load(rows, minus + 16)
                        c += load(rows, plus + 32) - load(rows, minus + 32)
                        d += load(rows, plus + 48) - load(rows, minus + 48)
                    for at, values in (left, a), (left + LANES, b), (right, c), (right + LANES, d):
                        store(out, plane + at, values if tiled else values + load(out, plane + at))


@kernel
def _pair_up(weights: Any, feature: int, first: int, last: int, pairs: Any, lengths: Any) -> None:
    """For inputs ``first`` to ``last`` of the group at ``feature``, list the rows to add beside those to subtract.

    The shorter list is filled up with the row of zeros that follows the group's own.
    """
    size = pairs.shape[1] - 2
    for line in range(first, last):
        plus = minus = np.uint64(0)
        column = np.uint64(line)
        for row in range(size):
            weight = weights[np.uint64(feature + row), column]
            pairs[column, plus, 0] = pairs[column, minus, 1] = row * 2 * WORD
            plus += np.uint64(weight > 0)
            minus += np.uint64(weight < 0)
        lengths[line] = max(plus, minus)
        for pair in range(min(plus, minus), max(plus, minus)):
            pairs[column, pair, np.uint64(minus < plus)] = size * 2 * WORD


@kernel
def to_real_weights(
    first: int, last: int, gradients: Any, words: int, pixels: Any, sources: Any, out: Any
) -> None:
    """Write the gradients of the transduction's filters."""
    taps = len(sources)
    for feature in range(first, last):
        sums = aligned(out.shape[1] * LANES, np.float32)
        for word in range(words):
            start = feature * gradients.shape[1] + word * WORD
            low, high = load(gradients, start), load(gradients, start + LANES)
            for channel in range(len(pixels)):
                for tap in range(taps):
                    source, at = (
                        channel * pixels.shape[1] + sources[tap, word] * WORD,
                        (channel * taps + tap) * LANES,
                    )
                    found = fma(convert(load(pixels, source), np.float32), low, load(sums, at))
                    store(sums, at, fma(convert(load(pixels, source + LANES), np.float32), high, found))
        for row in range(out.shape[1]):
            out[feature, row] = total(load(sums, row * LANES))


@kernel
def descend(values: Any, velocities: Any, gradients: Any, rate: float, momentum: float, decay: float) -> None:
    """One step of gradient descent with momentum and weight decay, on flat float32 arrays."""
    for i in range(len(values)):
        velocities[i] = np.float32(momentum) * velocities[i] + (gradients[i] + np.float32(decay) * values[i])
        values[i] -= np.float32(rate) * velocities[i]


@kernel
def cast(hidden: Any, ternary: Any, hysteresis: float) -> tuple[int, int, int]:
    """Clip the hidden weights and cast them. Return the number of flips, of -1 and of +1."""
    inner, outer, one = np.float32(0.5 - hysteresis), np.float32(0.5 + hysteresis), np.float32(1)
    flips = negative = positive = 0
    for i in range(len(hidden)):
        value, old = min(max(hidden[i], -one), one), ternary[i]
        new = np.int8(1 if value >= outer else -1 if value <= -outer else 0 if abs(value) <= inner else old)
        hidden[i], ternary[i] = value, new
        flips += new != old
        negative += int(new < 0)
        positive += int(new > 0)
    return flips, negative, positive
