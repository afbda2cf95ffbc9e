"""The compiled neuron, and the loops that call it. They share a file for the sake of Numba's cache.

A spike at t through weight w adds a triangle that rises for t_rise + gamma (w - 1), to the height
max(0, pivot + slope (w - pivot)), and falls for t_fall. A neuron fires when the sum first reaches the threshold.

The sum is not monotonic, but it can be bounded. From a time `safe` before which there is no crossing, let
every triangle that has yet to peak rise for ever. That bound is convex, so Newton's method from the right
lands on its crossing exactly, in a few steps. If no peak was ignored on the way, this is the neuron's
crossing; otherwise it is the next `safe`. Sixteen neurons are solved at once, one to a lane.

`source` is the (starts, lines, times, width) of sparse volleys. Each row of `fields` lists the volleys, out
of every `cells`, that one column merges. `synapses` is (column, block of neurons, 3, line, lane).
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from ..parallel import kernel
from ..simd import LANES, bits, fma, least, load, maximum, minimum, splat, store, where

Array = np.ndarray
Source = tuple[Array, Array, Array, int]
NEVER, ZERO = np.float32(np.inf), np.float32(0)
# Rounding must not decide a sum that just touches the threshold, or a spike on the window's very edge.
EARLY, LATE = np.float32(1 - 1e-6), np.float32(1 + 2e-7)


class Constants(NamedTuple):
    t_rise: float
    t_fall: float
    threshold: float
    t_max: float
    w_max: float
    pivot: float
    slope: float
    dilate: float
    gamma: float


@register_jitable
def triangle(weight: Any, neuron: Any) -> tuple[Any, Any]:
    """The height and the rise time of a weight's function. It takes arrays too."""
    height = (weight > 0) * np.maximum(0.0, neuron.pivot + neuron.slope * (weight - neuron.pivot))
    return height, neuron.t_rise + neuron.gamma * (weight - 1)


@kernel
def _set_synapse(
    synapses: Array, column: int, unit: int, line: int, weight: float, neuron: Constants
) -> None:
    height, rise = triangle(weight, neuron)
    block, lane = unit // LANES, unit % LANES
    synapses[column, block, 0, line, lane] = height / rise
    synapses[column, block, 1, line, lane] = rise if height > 0 else NEVER
    synapses[column, block, 2, line, lane] = height / neuron.t_fall


@kernel
def set_synapses(synapses: Array, weights: Array, neuron: Constants) -> None:
    """Give each synapse its rising slope, its rise time and its falling slope."""
    for column in range(weights.shape[0]):
        for unit in range(weights.shape[1]):
            for line in range(weights.shape[2]):
                _set_synapse(synapses, column, unit, line, weights[column, unit, line], neuron)


@kernel(forceinline=True)
def _gather(
    source: Source, base: int, fields: Array, field: int, t_max: float, lines: Array, times: Array
) -> Any:
    """Merge a field's volleys into `lines` and `times`, in local time. Gives the count, origin and last time."""
    starts, all_lines, all_times, width = source
    one, count, origin = (
        np.uint64(1),
        np.uint64(0),
        NEVER,
    )  # Unsigned indices need no test for wrapping round.
    for place in range(fields.shape[1]):
        cell = np.uint64(base + fields[field, place])
        spike, stop = np.uint64(starts[cell]), np.uint64(starts[cell + one])
        while spike < stop:
            lines[count], times[count] = place * width + all_lines[spike], all_times[spike]
            origin = min(origin, all_times[spike])
            count, spike = count + one, spike + one
    kept, last = np.uint64(0), ZERO
    for spike in range(count):
        time = times[spike] - origin
        if time <= np.float32(t_max):
            lines[kept], times[kept], last = lines[spike], time, max(last, time)
            kept += one
    return np.int64(kept), origin, last


@kernel(forceinline=True)
def _bound(synapses: Array, at: int, lines: Array, times: Array, count: int, neuron: Constants,
           safe: Any, begun: Any, ended: Any) -> Any:  # fmt: skip
    """Where one straight piece of the bound meets the threshold, with the next peak and the next end.

    The piece holds the rising triangles that start before `begun` and the falling ones that outlast `ended`.
    """
    plane, t_fall = synapses.shape[3] * LANES, np.float32(neuron.t_fall)
    up = up_at = down = down_at = splat(ZERO)
    next_peak = oldest_peak = splat(NEVER)
    passed, gone = safe * EARLY, ended - t_fall
    for spike in range(count):
        place, time = at + lines[spike] * LANES, times[spike]
        rate, peak = load(synapses, place), load(synapses, place + plane) + time
        drop = load(synapses, place + 2 * plane)
        ahead = peak >= passed
        rising, falling = ahead & (begun > time), (peak < passed) & (peak > gone)
        up, up_at = where(rising, up + rate, up), where(rising, fma(rate, time, up_at), up_at)
        down, down_at = where(falling, down + drop, down), where(falling, fma(drop, peak, down_at), down_at)
        next_peak = where(ahead, minimum(peak, next_peak), next_peak)
        oldest_peak = where(falling, minimum(peak, oldest_peak), oldest_peak)
    crossing = (neuron.threshold + up_at - fma(down, t_fall, down_at)) / (up - down)
    return where(up > down, maximum(crossing, safe), NEVER), next_peak, oldest_peak + t_fall


@kernel(forceinline=True)
def _cross(
    synapses: Array, at: int, lines: Array, times: Array, count: int, last: float, neuron: Constants
) -> Any:
    """The local crossing times of the sixteen neurons whose synapses start at `at`."""
    up = up_at = safe = splat(ZERO)
    for spike in range(count):
        rate = load(synapses, at + lines[spike] * LANES)
        up, up_at = up + rate, fma(rate, times[spike], up_at)
    time = (neuron.threshold + up_at) / up
    next_peak, next_end = splat(np.float32(neuron.t_rise - neuron.gamma)), splat(NEVER)
    unsolved = time < NEVER
    while True:
        bent = unsolved & ((time < last) | (time > next_end))
        while bits(bent):
            closer = _bound(synapses, at, lines, times, count, neuron, safe, time, time)[0]
            bent &= closer < time
            time = where(bent, closer, time)
        unsolved &= (time * EARLY > next_peak) & (time < NEVER)
        if not bits(unsolved):
            return time
        safe = time
        later, next_peak, next_end = _bound(
            synapses, at, lines, times, count, neuron, safe, splat(NEVER), safe
        )
        time = where(unsolved, later, time)


@kernel(forceinline=True)
def _fire(synapses: Array, column: int, lines: Array, times: Array, volley: Any, neuron: Constants,
          out: Array, at: int) -> float:  # fmt: skip
    """Write one column's global firing times from `out[at]`, and give the first."""
    count, origin, last = volley
    first, blocks = splat(NEVER), synapses.shape[1]
    for block in range(blocks):
        start = (column * blocks + block) * 3 * synapses.shape[3] * LANES
        time = fma(_cross(synapses, start, lines, times, count, last, neuron), neuron.dilate, origin)
        store(out, at + block * LANES, time)
        first = minimum(time, first)
    return least(first)


@kernel(forceinline=True)
def _survivors(times: Array, at: int, first: float, window: float) -> int:
    """One bit for each of the sixteen times from `at` that is inside the window."""
    return bits(load(times, at) <= (first + np.float32(window)) * LATE) if first < NEVER else 0


@kernel(forceinline=True)
def _inhibit(row: Array, first: float, window: float, k: int, lines: Array, times: Array, start: int) -> int:
    """Append the survivors of a dense `row` to sparse volleys, and give their new end."""
    end = start
    for block in range(0, len(row), LANES):
        alive = _survivors(row, block, first, window)
        while alive:
            line = block + trailing_zeros(alive)
            lines[end], times[end] = line, row[line]
            end, alive = end + 1, alive & (alive - 1)
    return end if end - start <= k else start


@kernel
def merge(source: Source, cells: int, fields: Array, t_max: float, out: Source, origins: Array) -> None:
    """Each field's normalised volley and its origin."""
    starts, lines, times, _ = out
    for index in range(len(origins)):
        at, base = starts[index], index // len(fields) * cells
        count, origins[index], _ = _gather(
            source, base, fields, index % len(fields), t_max, lines[at:], times[at:]
        )
        starts[index + 1] = at + count


@kernel
def inhibit(source: Source, window: float, k: int, row: Array, out: Source) -> None:
    starts, lines, times, _ = source
    for index in range(len(starts) - 1):
        row[:], first = NEVER, NEVER
        for spike in range(starts[index], starts[index + 1]):
            row[lines[spike]], first = times[spike], min(first, times[spike])
        out[0][index + 1] = _inhibit(row, first, window, k, out[1], out[2], out[0][index])


@kernel
def respond(source: Source, cells: int, fields: Array, synapses: Array, neuron: Constants, window: float, k: int,
            lines: Array, times: Array, row: Array, out: Source) -> None:  # fmt: skip
    """Merge, fire and inhibit, field by field, so that only the surviving spikes reach memory."""
    starts, out_lines, out_times, _ = out
    for index in range(len(starts) - 1):
        volley = _gather(
            source, index // len(fields) * cells, fields, index % len(fields), neuron.t_max, lines, times
        )
        first = _fire(synapses, index % len(synapses), lines, times, volley, neuron, row, 0)
        starts[index + 1] = _inhibit(row, first, window, k, out_lines, out_times, starts[index])


@kernel
def fire(source: Source, fields: Array, synapses: Array, neuron: Constants, lines: Array, times: Array,
         out: Array, firsts: Array, width: int) -> None:  # fmt: skip
    """Every neuron's time, in rows of `width`, and each row's first. `out` has a spare vector at its end."""
    for index in range(len(firsts)):
        volley = _gather(source, index, fields, 0, neuron.t_max, lines, times)
        firsts[index] = _fire(
            synapses, index % len(synapses), lines, times, volley, neuron, out, index * width
        )


@kernel
def patterns(times: Array, firsts: Array, width: int, window: float, words: Array) -> None:
    """Set a bit in `words` for each of `fire`'s times that survives t-N-WTA."""
    for block in range(0, width, LANES):
        own = (1 << min(LANES, width - block)) - 1
        for index in range(len(firsts)):
            alive = _survivors(times, index * width + block, firsts[index], window) & own
            words[index, block // 64] |= alive << block % 64


@kernel
def reward(source: Source, fields: Array, targets: Array, rates: Array, margin: float, copies: int, weights: Array,
           synapses: Array, neuron: Constants, lines: Array, times: Array, row: Array) -> int:  # fmt: skip
    """Apply the reward rule to each volley in turn, changing the column in place. Gives the number right."""
    correct = 0
    for index in range(len(targets)):
        count, origin, last = _gather(source, index, fields, 0, neuron.t_max, lines, times)
        first = _fire(synapses, 0, lines, times, (count, ZERO, last), neuron, row, 0)
        right, rival = targets[index] * copies, 0 if targets[index] else copies
        for unit in range(weights.shape[1]):
            if unit // copies == targets[index]:
                right = unit if row[unit] < row[right] else right
            elif row[unit] < row[rival]:
                rival = unit
        correct += row[right] < row[rival]
        if row[rival] > row[right] * (1 + margin) or origin == NEVER:
            continue
        for spike in range(count):
            line, step = lines[spike], rates[index] * max(0.0, 1 - times[spike] * neuron.dilate / first)
            for unit, change in ((right, step), (rival, -step if row[rival] < NEVER else 0.0)):
                weights[0, unit, line] = min(max(weights[0, unit, line] + change, 0.0), neuron.w_max)
                _set_synapse(synapses, 0, unit, line, weights[0, unit, line], neuron)
    return correct
