"""The compiled neuron, and the loops that call it. They share a file for the sake of Numba's cache.

A spike through weight w adds a triangle that rises for t_rise + gamma (w - 1), to the height
max(0, pivot + slope (w - pivot)), and falls for t_fall. A neuron fires when the sum first reaches the threshold.

The sum is not monotonic, but it can be bounded. From a time `safe` before which there is no crossing, let
every triangle that has yet to peak rise for ever. That bound is convex and piecewise linear, so Newton's
method from the right lands exactly on its crossing. If no peak was ignored on the way, this is the neuron's
crossing; otherwise it is the next `safe`. Sixteen neurons, a block, are solved at once, one to a lane.

`source` is the (starts, lines, times, width) of sparse volleys. Each row of `fields` lists the volleys, out
of every `cells`, that one column merges. `synapses` is (column, block, 3, line, lane).
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers
from numba.extending import register_jitable

from ..parallel import kernel
from ..simd import LANES, aligned, bits, fma, least, load, load_some, maximum, minimum, splat, store, where

Array = np.ndarray
Source = tuple[Array, Array, Array, int]
NEVER, ZERO = np.float32(np.inf), np.float32(0)
# Rounding must not decide a sum that just touches the threshold, or a spike on the window's very edge.
EARLY, LATE = np.float32(1 - 1e-6), np.float32(1 + 2e-7)
trailing_zeros: Any = numbers.trailing_zeros
index = np.uint64  # An unsigned index needs no test for wrapping round.
# Nothing here allocates, and counting references to the arrays would cost more than the arithmetic.
loop, inline = kernel(_nrt=False), kernel(_nrt=False, forceinline=True)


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


class Batch(NamedTuple):
    """Working space for a few normalised volleys, and for each (volley, block) of their response."""

    starts: Array
    lines: Array
    times: Array
    origins: Array
    lasts: Array
    firsts: Array
    crossings: Array
    safes: Array
    live: Array
    banks: Array
    solved_as: Array
    todo: Array

    @classmethod
    def room(cls, lines: int, blocks: int) -> "Batch":
        size = max(1, min(4096 // lines, 1024 // blocks))  # Enough to overlap work, and still stay in cache.
        spikes, items = size * lines + LANES, size * blocks
        return cls._make(
            [
                np.zeros(size + 1, np.int64),
                np.empty(spikes, np.int32),
                *(np.empty(length, np.float32) for length in (spikes, size, size, size)),
                *aligned(2 * items * LANES, np.float32).reshape(2, -1),
                *(np.empty(shape, np.int64) for shape in (size, size, size, (2, items + 1))),
            ]
        )


@register_jitable
def triangle(weight: Any, neuron: Any) -> tuple[Any, Any]:
    """The height and the rise time of a weight's function. It takes arrays too."""
    height = (weight > 0) * np.maximum(0.0, neuron.pivot + neuron.slope * (weight - neuron.pivot))
    return height, neuron.t_rise + neuron.gamma * (weight - 1)


@inline
def _set_synapse(
    synapses: Array, column: int, unit: int, line: int, weight: float, neuron: Constants
) -> None:
    height, rise = triangle(weight, neuron)
    block, lane = unit // LANES, unit % LANES
    synapses[column, block, 0, line, lane] = height / rise
    synapses[column, block, 1, line, lane] = rise if height > 0 else NEVER
    synapses[column, block, 2, line, lane] = height / neuron.t_fall


@loop
def set_synapses(synapses: Array, weights: Array, neuron: Constants) -> None:
    """Give each synapse its rising slope, its rise time and its falling slope."""
    for column in range(weights.shape[0]):
        for unit in range(weights.shape[1]):
            for line in range(weights.shape[2]):
                _set_synapse(synapses, column, unit, line, weights[column, unit, line], neuron)


@loop
def merge(source: Source, cells: int, fields: Array, t_max: float, first: int, size: int,
          starts: Array, lines: Array, times: Array, origins: Array, lasts: Array) -> None:  # fmt: skip
    """The normalised volleys of `size` fields from number `first`, with their origins and last times."""
    all_starts, all_lines, all_times, width = source
    base, field, end = first // len(fields) * cells, first % len(fields), 0
    for volley in range(size):
        for place in range(fields.shape[1]):
            cell = base + fields[index(field), place]
            spike, stop = all_starts[index(cell)], all_starts[index(cell + 1)]
            if stop - spike == 1:  # As for every OnOff pixel.
                lines[index(end)], times[index(end)] = (
                    all_lines[index(spike)] + place * width,
                    all_times[index(spike)],
                )
                end += 1
                continue
            while spike < stop:
                some = min(stop - spike, LANES)
                store(lines, end, load_some(all_lines, spike, some, 0) + place * width)
                store(times, end, load_some(all_times, spike, some, 0))
                end, spike = end + some, spike + some
        starts[volley + 1] = end
        base, field = (base, field + 1) if field + 1 < len(fields) else (base + cells, 0)
    start = end = 0
    for volley in range(size):
        stop, early, late = starts[volley + 1], splat(NEVER), splat(ZERO)
        for spike in range(start, stop, LANES):
            early = minimum(load_some(times, spike, stop - spike, NEVER), early)
            late = minimum(ZERO - load_some(times, spike, stop - spike, 0), late)
        origin = origins[volley] = least(early)
        last = lasts[volley] = -least(late) - origin
        if start != end or last > np.float32(t_max):
            for spike in range(start, stop):
                lines[end], times[end] = lines[spike], times[spike] - origin
                end += times[end] <= np.float32(t_max)
        else:
            end = stop
            for spike in range(index(start), index(stop if origin else start)):
                times[spike] -= origin
        start, starts[volley + 1] = stop, end


@inline
def _rise(sums: Any, synapses: Array, place: int, time: float) -> Any:
    rate = load(synapses, place)
    return sums[0] + rate, fma(rate, time, sums[1])


@inline
def _rising(synapses: Array, at: int, stride: int, blocks: int, batch: Batch, volley: int) -> Any:
    """The straight line that all of a volley's triangles would rise on, for up to four blocks at once."""
    a = b = c = d = splat(ZERO), splat(ZERO)
    for spike in range(index(batch.starts[volley]), index(batch.starts[volley + 1])):
        place, time = at + batch.lines[spike] * LANES, batch.times[spike]
        a = _rise(a, synapses, place, time)
        if blocks > 1:
            b = _rise(b, synapses, place + stride, time)
            c = _rise(c, synapses, place + min(2, blocks - 1) * stride, time)
            d = _rise(d, synapses, place + (blocks - 1) * stride, time)
    return a, b, c, d


@inline
def _piece(synapses: Array, at: int, batch: Batch, volley: int, neuron: Constants,
           safe: Any, begun: Any, ended: Any) -> Any:  # fmt: skip
    """Where one straight piece of the bound meets the threshold; its latest start, next end and next peak.

    The piece holds the rising triangles that start before `begun` and the falling ones that outlast `ended`.
    """
    plane, t_fall = synapses.shape[3] * LANES, np.float32(neuron.t_fall)
    up = up_at = down = down_at = latest = splat(ZERO)
    next_peak = oldest_peak = splat(NEVER)
    passed, gone = safe * EARLY, ended - t_fall
    for spike in range(index(batch.starts[volley]), index(batch.starts[volley + 1])):
        place, time = at + batch.lines[spike] * LANES, splat(batch.times[spike])
        rate, peak = load(synapses, place), load(synapses, place + plane) + time
        drop = load(synapses, place + 2 * plane)
        ahead = peak >= passed
        rising, falling = ahead & (time < begun), (ahead ^ True) & (peak > gone)
        up, up_at = where(rising, up + rate, up), where(rising, fma(rate, time, up_at), up_at)
        down, down_at = where(falling, down + drop, down), where(falling, fma(drop, peak, down_at), down_at)
        latest = where(rising, maximum(latest, time), latest)
        next_peak = where(ahead, minimum(next_peak, peak), next_peak)
        oldest_peak = where(falling, minimum(oldest_peak, peak), oldest_peak)
    crossing = (neuron.threshold + up_at - fma(down, t_fall, down_at)) / (up - down)
    return where(up > down, maximum(crossing, safe), NEVER), latest, oldest_peak + t_fall, next_peak


@inline
def _advance(batch: Batch, item: int, time: Any, safe: Any, bent: Any, next_peak: Any) -> None:
    """Store a block's state. `time` is the bound's crossing unless the bound is `bent` on the way there."""
    beyond = (time * EARLY > next_peak) & (safe < NEVER)
    store(batch.crossings, item * LANES, time)
    store(batch.safes, item * LANES, where(bent & (time > safe), safe, where(beyond, time, NEVER)))


@inline
def _edge(first: Any, window: float) -> Any:
    """The last time that survives inhibition. Silence never does."""
    return min((first + np.float32(window)) * LATE, np.float32(3e38))


@inline
def _global(batch: Batch, local: Array, volley: int, item: int, neuron: Constants) -> Any:
    return fma(load(local, item * LANES), neuron.dilate, batch.origins[index(volley)])


@inline
def _first(batch: Batch, volley: int, blocks: int, neuron: Constants) -> float:
    first = splat(NEVER)
    for block in range(blocks):
        first = minimum(_global(batch, batch.crossings, volley, volley * blocks + block, neuron), first)
    return least(first)


@inline
def _repeats(batch: Batch, volley: int) -> bool:
    """Whether a volley is the same as the one before it."""
    start, count = batch.starts[volley], batch.starts[volley + 1] - batch.starts[volley]
    if batch.lasts[volley] != batch.lasts[volley - 1] or batch.origins[volley] != batch.origins[volley - 1]:
        return False
    same = start - batch.starts[volley - 1] == count
    for spike in range(index(start), index(start + count * same)):
        earlier = spike - index(count)
        same &= (batch.lines[spike] == batch.lines[earlier]) & (batch.times[spike] == batch.times[earlier])
    return same


@loop
def _cross(synapses: Array, first: int, size: int, batch: Batch, neuron: Constants, window: float) -> None:
    """Fill `batch.crossings`, exactly within `window` of each volley's first, and beyond it with lower bounds.

    Each round takes one step on every block that needs it, so that the processor can overlap their work.
    A solved lane is safe for ever.
    """
    blocks, stride = synapses.shape[1], 3 * synapses.shape[3] * LANES
    first_peak = np.float32(neuron.t_rise - neuron.gamma)
    first_end = first_peak + np.float32(neuron.t_fall)
    live, banks, todo, column = batch.live, batch.banks, batch.todo, first % len(synapses)
    count, size = size, 0
    for volley in range(count):
        # A blank ground gives a shared column long runs of one volley, which need solving only once.
        if not (volley and len(synapses) == 1 and _repeats(batch, volley)):
            live[size], banks[volley] = volley, column * blocks
            size += 1
        batch.solved_as[volley] = live[size - 1]
        column = column + 1 if column + 1 < len(synapses) else 0
    for block in range(0, blocks, 4):
        some = min(4, blocks - block)
        for entry in range(size):
            volley = live[entry]
            sums = _rising(synapses, (banks[volley] + block) * stride, stride, some, batch, volley)
            for next_block, (up, up_at) in enumerate(sums):
                if next_block < some:
                    time = (neuron.threshold + up_at) / up
                    item, bent = volley * blocks + block + next_block, time < batch.lasts[volley]
                    _advance(batch, item, time, splat(ZERO), bent, first_peak)
    while size:
        count, size, steps = size, 0, 0
        for entry in range(count):
            volley, before = live[entry], steps
            leader = batch.firsts[index(volley)] = _first(batch, volley, blocks, neuron)
            for block in range(blocks):
                todo[0, index(steps)], todo[1, index(steps)] = volley, block
                safe = _global(batch, batch.safes, volley, volley * blocks + block, neuron)
                steps += bits(safe <= _edge(leader, window)) != 0
            live[index(size)] = volley
            size += steps > before
        for step in range(steps):
            volley, block = todo[0, step], todo[1, step]
            item, at = volley * blocks + block, (banks[index(volley)] + block) * stride
            time, safe = load(batch.crossings, item * LANES), load(batch.safes, item * LANES)
            fresh = time == safe
            begun = where(fresh, NEVER, time)
            closer, latest, next_end, next_peak = _piece(
                synapses, at, batch, volley, neuron, safe, begun, time
            )
            moved = (fresh | (closer < time)) & (safe < NEVER)
            bent = moved & ((closer < latest) | (closer > next_end) | ((closer < time) & (time > first_end)))
            _advance(batch, item, where(moved, closer, time), safe, bent, next_peak)


@inline
def _solve(source: Source, cells: int, fields: Array, synapses: Array, neuron: Constants, window: float,
           first: int, end: int, batch: Batch) -> int:  # fmt: skip
    """Merge and solve as many fields from `first` as the batch holds, and give their number."""
    size = min(len(batch.origins), end - first)
    starts, lines, times, origins, lasts = batch[:5]
    merge(source, cells, fields, neuron.t_max, first, size, starts, lines, times, origins, lasts)
    _cross(synapses, first, size, batch, neuron, window)
    return size


@inline
def _emit(batch: Batch, asked: int, blocks: int, neuron: Constants, out: Array, at: int) -> float:
    """Write a volley's response in global time from `out[at]`, and give its first spike."""
    volley = batch.solved_as[index(asked)]
    for block in range(blocks):
        time = _global(batch, batch.crossings, volley, volley * blocks + block, neuron)
        store(out, at + block * LANES, time)
    return batch.firsts[index(volley)]


@inline
def _inhibit(row: Array, first: float, window: float, k: int, out: Source, volley: int) -> None:
    """Append the survivors of a dense `row` to sparse volleys."""
    starts, lines, times, _ = out
    end = starts[volley]
    for word in range(0, len(row), 64):
        alive = 0
        for lane in range(0, min(64, len(row) - word), LANES):
            alive |= bits(load(row, word + lane) <= _edge(first, window)) << lane
        while alive:
            line = word + trailing_zeros(alive)
            lines[index(end)], times[index(end)] = line, row[index(line)]
            end, alive = end + 1, alive & (alive - 1)
    starts[volley + 1] = end if end - starts[volley] <= k else starts[volley]


@loop
def inhibit(source: Source, window: float, k: int, row: Array, out: Source) -> None:
    starts, lines, times, _ = source
    for volley in range(len(starts) - 1):
        first = NEVER
        row.fill(NEVER)
        for spike in range(starts[volley], starts[volley + 1]):
            row[lines[spike]], first = times[spike], min(first, times[spike])
        _inhibit(row, first, window, k, out, volley)


@loop
def respond(source: Source, cells: int, fields: Array, synapses: Array, neuron: Constants, batch: Batch,
            row: Array, window: float, k: int, out: Source) -> None:  # fmt: skip
    """Merge, fire and inhibit, so that only the surviving spikes reach memory."""
    count = len(out[0]) - 1
    for done in range(0, count, len(batch.origins)):
        for volley in range(_solve(source, cells, fields, synapses, neuron, window, done, count, batch)):
            first = _emit(batch, volley, synapses.shape[1], neuron, row, 0)
            _inhibit(row, first, window, k, out, done + volley)


@loop
def fire(source: Source, fields: Array, synapses: Array, neuron: Constants, batch: Batch,
         out: Array, firsts: Array, width: int) -> None:  # fmt: skip
    """Every neuron's time, in rows of `width`, and each row's first. `out` has a spare vector at its end."""
    for done in range(0, len(firsts), len(batch.origins)):
        for volley in range(_solve(source, 1, fields, synapses, neuron, np.inf, done, len(firsts), batch)):
            at = (done + volley) * width
            firsts[done + volley] = _emit(batch, volley, synapses.shape[1], neuron, out, at)


@loop
def patterns(times: Array, firsts: Array, width: int, window: float, words: Array) -> None:
    """Set a bit in `words` for each of `fire`'s times that survives t-N-WTA."""
    for block in range(0, width, LANES):
        own = (1 << min(LANES, width - block)) - 1
        for volley in range(len(firsts)):
            alive = bits(load(times, volley * width + block) <= _edge(firsts[volley], window)) & own
            words[volley, index(block // 64)] |= alive << block % 64


@loop
def reward(source: Source, fields: Array, synapses: Array, neuron: Constants, batch: Batch, weights: Array,
           targets: Array, copies: int, rate: float, margin: float) -> int:  # fmt: skip
    """Apply the reward rule to each volley in turn, changing the column in place. Gives the number right."""
    correct, row = 0, batch.crossings
    for volley, target in enumerate(targets):
        _solve(source, 1, fields, synapses, neuron, np.inf, volley, volley + 1, batch)
        right, rival = target * copies, 0 if target else copies
        for unit in range(weights.shape[1]):
            if unit // copies == target:
                right = unit if row[unit] < row[right] else right
            elif row[unit] < row[rival]:
                rival = unit
        correct += row[right] < row[rival]
        if row[rival] > row[right] * (1 + margin):
            continue
        first = min(row[right], row[rival])
        for unit, step in ((right, rate), (rival, -rate if row[rival] < NEVER else 0.0)):
            for spike in range(batch.starts[1]):
                line, lead = batch.lines[spike], max(0.0, 1 - batch.times[spike] / first)
                weights[0, unit, line] = min(max(weights[0, unit, line] + step * lead, 0.0), neuron.w_max)
                _set_synapse(synapses, 0, unit, line, weights[0, unit, line], neuron)
    return correct
