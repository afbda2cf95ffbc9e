"""Kernels of the backward pass and of the update, on the planes of ``planes.py``.

Weights are trits and inputs are bits, so neither gradient of a ternary layer needs a multiplication.
"""

from typing import Any

import numpy as np

from ..parallel import kernel
from ..simd import (
    LANES,
    aligned,
    convert,
    fma,
    load,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    total,
    transpose,
)
from .planes import WORD

EPSILON = 1e-4
TINY = 1e-12
# Sixteen filters make four tables of three and two of two: each table's first filter, and its first entry.
TABLE_FILTERS = 0, 3, 6, 9, 12, 14, 16
TABLE_STARTS = 0, 27, 54, 81, 108, 117, 126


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
    For each three filters, all 27 such sums are tabulated; an input's three weights then pick one entry.
    ``tiled`` says that the filters read each input exactly once, so that nothing needs adding up.
    Planes are read 16 at a time, so ``gradients`` needs 15 spare ones behind it.
    """
    groups, width = channels.shape
    taps, pitch, size = len(sources), gradients.shape[1], len(gradients) // groups
    lines, last_part = width * taps, (size - 1) // LANES
    tables, sums = aligned(TABLE_STARTS[-1] * WORD, np.float32), aligned((lines + 1) * WORD, np.float32)
    picks = np.empty((last_part + 1) * lines, np.int64)
    for group in range(first // width, (last - 1) // width + 1):
        start, stop = max(first - group * width, 0), min(last - group * width, width)
        _choose_entries(weights[group * size : (group + 1) * size], picks)
        for channel in range(start, start if tiled else stop):
            out[channels[group, channel]][:] = 0
        for word in range(words):
            for part in range(last_part + 1):
                _tabulate_signed(
                    tables, gradients, (group * size + part * LANES) * pitch + word * WORD, pitch
                )
                # The first part adds to the zeros that follow the sums.
                step, origin = (WORD, 0) if part else (0, lines * WORD)
                for line in range(start * taps, stop * taps if part < last_part else 0):
                    low, high = _add_entries(tables, picks, part * lines + line, sums, origin + line * step)
                    store(sums, line * WORD, low)
                    store(sums, line * WORD + LANES, high)
            for tap in range(taps):
                source = sources[np.uint64(tap), np.uint64(word)] * WORD
                for channel in range(start, stop):
                    line = channel * taps + tap
                    low, high = _add_entries(
                        tables, picks, last_part * lines + line, sums, origin + line * step
                    )
                    at = channels[np.uint64(group), np.uint64(channel)] * out.shape[1] + source
                    store(out, at, low if tiled else low + load(out, at))
                    store(out, at + LANES, high if tiled else high + load(out, at + LANES))
                    prefetch(out, at + 2 * WORD)
                    prefetch(out, at + 2 * WORD + LANES)


@kernel
def _choose_entries(weights: Any, picks: Any) -> None:
    """For each 16 of a group's filters and each input, the six entries that the weights pick: a byte each."""
    size, lines = weights.shape
    picks[:] = 0
    for part in range(len(picks) // lines):
        chosen = picks[part * lines : (part + 1) * lines]
        for table in range(6):
            step = 1 << 8 * table
            chosen += (TABLE_STARTS[table] + TABLE_STARTS[table + 1]) // 2 * step  # All weights are 0.
            first = part * LANES + TABLE_FILTERS[table]
            for row in range(first, min(part * LANES + TABLE_FILTERS[table + 1], size)):
                for line in range(lines):
                    chosen[line] += weights[np.uint64(row), line] * step
                step *= 3


@kernel
def _tabulate_signed(tables: Any, gradients: Any, start: int, pitch: int) -> None:
    """Fill the six tables from one word of 16 planes. Entries count in base 3, with digits -1, 0 and +1."""
    for half in 0, LANES:
        for row in range(LANES):
            prefetch(gradients, start + half + row * pitch + WORD)
        for table in range(4):
            at, to = start + half + TABLE_FILTERS[table] * pitch, TABLE_STARTS[table] * WORD + half
            a, b, c = load(gradients, at), load(gradients, at + pitch), load(gradients, at + 2 * pitch)
            for entry, value in enumerate(_signed_sums(a, b)):
                store(tables, to + entry * WORD, value - c)
                store(tables, to + (entry + 9) * WORD, value)
                store(tables, to + (entry + 18) * WORD, value + c)
        for table in range(4, 6):
            at, to = start + half + TABLE_FILTERS[table] * pitch, TABLE_STARTS[table] * WORD + half
            for entry, value in enumerate(_signed_sums(load(gradients, at), load(gradients, at + pitch))):
                store(tables, to + entry * WORD, value)


@kernel(inline="always")
def _signed_sums(a: Any, b: Any) -> Any:
    zero = splat(np.float32(0))
    return zero - a - b, zero - b, a - b, zero - a, zero, a, b - a, b, a + b


@kernel
def _add_entries(tables: Any, picks: Any, row: int, sums: Any, at: int) -> Any:
    """An input's sum so far, plus the entry that it picks from each table."""
    low, high = load(sums, at), load(sums, at + LANES)
    for table in range(6):
        entry = (picks[np.uint64(row)] >> 8 * table & 255) * WORD
        low, high = low + load(tables, entry), high + load(tables, entry + LANES)
    return low, high


@kernel
def to_real_weights(
    first: int, last: int, gradients: Any, words: int, pixels: Any, sources: Any, out: Any
) -> None:
    """Write the gradients of the transduction's filters, with 16 filters in the lanes, six inputs at a time.

    Planes are read 16 at a time, so ``gradients`` needs 15 spare ones behind it.
    """
    taps, pitch, inputs = len(sources), gradients.shape[1], out.shape[1]
    columns, rows = aligned(WORD * LANES, np.float32), aligned((inputs + 5) * WORD, np.float32)
    for feature in range(first, last, LANES):
        sums = aligned((inputs + 5) * LANES, np.float32)
        for word in range(words):
            for half in 0, LANES:
                for image, column in enumerate(
                    transpose(gradients, feature * pitch + word * WORD + half, pitch)
                ):
                    store(columns, (half + image) * LANES, column)
                for channel in range(len(pixels)):
                    for tap in range(taps):
                        at = channel * pixels.shape[1] + sources[np.uint64(tap), np.uint64(word)] * WORD
                        values = convert(load(pixels, at + half), np.float32)
                        store(rows, (channel * taps + tap) * WORD + half, values)
            for row in range(0, inputs, 6):
                a = b = c = d = e = f = splat(np.float32(0))
                for image in range(WORD):
                    column, at = load(columns, image * LANES), row * WORD + image
                    a, b = fma(column, _at(rows, at), a), fma(column, _at(rows, at + WORD), b)
                    c, d = fma(column, _at(rows, at + 2 * WORD), c), fma(column, _at(rows, at + 3 * WORD), d)
                    e, f = fma(column, _at(rows, at + 4 * WORD), e), fma(column, _at(rows, at + 5 * WORD), f)
                for offset, found in enumerate((a, b, c, d, e, f)):
                    store(sums, (row + offset) * LANES, load(sums, (row + offset) * LANES) + found)
        for lane in range(min(LANES, last - feature)):
            for row in range(inputs):
                out[feature + lane, row] = sums[row * LANES + lane]


@kernel(inline="always")
def _at(array: Any, index: int) -> Any:
    """An element, without the test for a negative index."""
    return array[np.uint64(index)]


@kernel
def descend(values: Any, velocities: Any, gradients: Any, rate: float, momentum: float, decay: float) -> None:
    """One step of gradient descent with momentum and weight decay, on flat float32 arrays."""
    for i in range(len(values)):
        velocities[i] = np.float32(momentum) * velocities[i] + (gradients[i] + np.float32(decay) * values[i])
        values[i] -= np.float32(rate) * velocities[i]


@kernel(fastmath={"reassoc"})
def descend_evenly(
    values: Any, velocities: Any, gradients: Any, rate: float, momentum: float, decay: float
) -> None:
    """One step with Nesterov's momentum, scaled so that its root mean square along each row is ``rate``."""
    steps, kept = np.empty(values.shape[1], np.float32), np.float32(momentum)
    for row in range(len(values)):
        squares = 0.0  # Gradients can be so small that their squares vanish in float32.
        for i in range(len(steps)):
            gradient = gradients[row, i] + np.float32(decay) * values[row, i]
            velocities[row, i] = kept * velocities[row, i] + gradient
            steps[i] = gradient + kept * velocities[row, i]
            squares += np.float64(steps[i]) ** 2
        scale = np.float32(rate / (np.sqrt(squares / len(steps)) + TINY))
        for i in range(len(steps)):
            values[row, i] -= scale * steps[i]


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
