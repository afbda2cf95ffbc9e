"""The compiled neuron, and the loops that call it. They share a file for the sake of Numba's cache.

A neuron fires when the sum of its responses first reaches the threshold. `reference.py` says so plainly; this file
finds the same time quickly. Sixteen neurons, a block, are solved at once, one to each lane of a vector. Each kind
of response has its own solver, `_cross_*`, which states its method.

Constants are passed as np.int64, because for a literal Numba would compile the callee again.
`source` is the (starts, lines, times, width) of sparse volleys. Each row of `fields` lists the volleys, out
of every `cells`, that one column merges. `synapses` is (column, block, 3, line, lane).
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers
from numba.extending import overload, register_jitable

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
    straight: bool  # A triangle or a ramp.
    shape: Any  # What another response's solver needs to know.


class Step(Constants):
    """Numba compiles for each class of constants apart, so only the solver in use is compiled."""


class Biexponential(Constants):
    """``shape`` is the slower rate of decay, the difference of the rates, and the scale."""


class Breakpoints(Constants):
    """``shape`` is the table of a curve's pieces, and an index to it."""


class Batch(NamedTuple):
    """Working space for a few normalised volleys, and for each (volley, block) of their response."""

    starts: Array
    lines: Array
    times: Array
    origins: Array
    lasts: Array
    firsts: Array
    crossings: Array
    safes: Array  # A time before which there is no crossing; infinity once the lane is solved.
    live: Array  # The volleys that are still being solved.
    banks: Array  # Each volley's first block of synapses.
    solved_as: Array  # Each volley's own number, or that of an equal volley before it.
    todo: Array
    sorted_lines: Array  # One volley in order of time, and what sorting and following it need.
    sorted_times: Array
    buckets: Array
    decays: Array
    arrivals: Array
    heights: Array

    @classmethod
    def room(cls, lines: int, blocks: int) -> Batch:
        size = max(1, min(4096 // lines, 1024 // blocks))  # Enough to overlap work, and still stay in cache.
        spikes, items = size * lines + LANES, size * blocks
        return cls._make(
            [
                np.zeros(size + 1, np.int64),
                np.empty(spikes, np.int32),
                *(np.empty(length, np.float32) for length in (spikes, size, size, size)),
                *aligned(2 * items * LANES, np.float32).reshape(2, -1),
                *(np.empty(shape, np.int64) for shape in (size, size, size, (2, items + 1))),
                *(np.zeros(lines + 2 * LANES, kind) for kind in (np.int32, np.float32, np.uint32)),
                *(np.empty(shape, np.float32) for shape in ((2, lines + LANES), lines, lines * LANES)),
            ]
        )


@register_jitable
def height_and_rise(weight: Any, neuron: Any) -> tuple[Any, Any]:
    """The height and the rise time of a weight's response. It takes arrays too."""
    height = (weight > 0) * np.maximum(0.0, neuron.pivot + neuron.slope * (weight - neuron.pivot))
    return height, np.maximum(1e-4, neuron.t_rise + neuron.gamma * (weight - 1))


@inline
def _set_synapse(
    synapses: Array, column: int, unit: int, line: int, weight: float, neuron: Constants
) -> None:
    height, rise = height_and_rise(weight, neuron)
    block, lane = unit // LANES, unit % LANES
    if neuron.straight:
        synapses[column, block, 0, line, lane] = height / rise
        synapses[column, block, 1, line, lane] = rise if height > 0 else 1e30
        synapses[column, block, 2, line, lane] = height / neuron.t_fall
    else:
        synapses[column, block, 0, line, lane] = height


@loop
def set_synapses(synapses: Array, weights: Array, neuron: Constants) -> None:
    """Give each synapse its rising slope, rise time and falling slope; or, off a triangle, its height."""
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
           safe: Any, begun: Any, ended: Any, has_ends: bool) -> Any:  # fmt: skip
    """Where one straight piece of the bound meets the threshold; its latest start, next end and next peak.

    The piece holds the rising triangles that start before `begun` and the falling ones that outlast `ended`.
    Comparisons are never combined here: without AVX-512, that costs more than all the arithmetic.
    """
    plane, t_fall = synapses.shape[3] * LANES, np.float32(neuron.t_fall)
    up = up_at = down = down_at = latest = splat(ZERO)
    next_peak = splat(NEVER)
    oldest_peak = splat(NEVER if has_ends else np.float32(neuron.t_rise - neuron.gamma))
    passed, gone = safe * EARLY, ended - t_fall
    for spike in range(index(batch.starts[volley]), index(batch.starts[volley + 1])):
        place, time = at + batch.lines[spike] * LANES, splat(batch.times[spike])
        peak = lasting = load(synapses, place + plane) + time
        if has_ends:
            lasting = where(peak > gone, peak, NEVER)
            oldest_peak = minimum(oldest_peak, lasting)
        rising = where(peak < passed, NEVER, time) < begun
        rate = where(rising, load(synapses, place), ZERO)
        drop = where(lasting < passed, load(synapses, place + 2 * plane), ZERO)
        up, up_at, down, down_at = up + rate, fma(rate, time, up_at), down + drop, fma(drop, peak, down_at)
        latest = maximum(latest, where(rising, time, ZERO))
        next_peak = minimum(next_peak, where(peak < passed, NEVER, peak))
    crossing = (neuron.threshold + up_at - fma(down, t_fall, down_at)) / (up - down)
    return where(up > down, maximum(crossing, safe), NEVER), latest, oldest_peak + t_fall, next_peak


@inline
def _advance(batch: Batch, item: int, time: Any, safe: Any, start: Any, end: Any, next_peak: Any) -> None:
    """Store a block's state after one of Newton's steps, which ended at `time`.

    If the step left its straight piece, from `start` to `end`, another is needed. Otherwise `time` is the bound's
    crossing, and is the neuron's too unless a peak comes before it; then it is the next safe time.
    """
    onward = where(time * EARLY > next_peak, time, NEVER)
    on_piece = maximum(time, start) <= minimum(time, end)
    store(batch.crossings, item * LANES, time)
    store(batch.safes, item * LANES, maximum(safe, where(on_piece, onward, where(time > safe, safe, onward))))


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


@inline
def _distinct(synapses: Array, first: int, size: int, batch: Batch) -> int:
    """List in `batch.live` the volleys that need solving, and give their number.

    A blank ground gives a shared column long runs of one volley, which need solving only once.
    """
    count, column = 0, first % len(synapses)
    for volley in range(size):
        if not (volley and len(synapses) == 1 and _repeats(batch, volley)):
            batch.live[count], batch.banks[volley] = volley, column * synapses.shape[1]
            count += 1
        batch.solved_as[volley] = batch.live[count - 1]
        column = column + 1 if column + 1 < len(synapses) else 0
    return count


@loop
def _cross_triangles(synapses: Array, size: int, batch: Batch, neuron: Constants, window: float) -> None:
    """Fill `batch.crossings`, exactly within `window` of each volley's first, and beyond it with lower bounds.

    The sum is not monotonic, but it can be bounded. From a time `safe` before which there is no crossing, let
    every triangle that has yet to peak rise for ever. That bound is convex and piecewise linear, so Newton's
    method from the right lands exactly on its crossing. If no peak was ignored on the way, this is the neuron's
    crossing; otherwise it is the next `safe`.

    Each round takes one step on every block that needs it, so that the processor can overlap their work.
    """
    blocks, stride = synapses.shape[1], 3 * synapses.shape[3] * LANES
    first_peak = np.float32(neuron.t_rise - neuron.gamma)
    first_end = first_peak + np.float32(neuron.t_fall)
    live, banks, todo = batch.live, batch.banks, batch.todo
    for block in range(0, blocks, 4):
        some = min(4, blocks - block)
        for entry in range(size):
            volley = live[entry]
            sums = _rising(synapses, (banks[volley] + block) * stride, stride, some, batch, volley)
            for next_block, (up, up_at) in enumerate(sums):
                if next_block < some:
                    time = (neuron.threshold + up_at) / up
                    item = volley * blocks + block + next_block
                    _advance(batch, item, time, splat(ZERO), batch.lasts[volley], NEVER, first_peak)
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
            begun = where(time == safe, NEVER, time)  # A new bound is first met from far to the right.
            if bits(where(safe < NEVER, time, ZERO) > first_end):
                closer, start, end, peak = _piece(
                    synapses, at, batch, volley, neuron, safe, begun, time, True
                )
                start = where(
                    time > first_end, maximum(start, time), start
                )  # It may have just passed an end.
            else:
                closer, start, end, peak = _piece(
                    synapses, at, batch, volley, neuron, safe, begun, time, False
                )
            _advance(batch, item, where(safe < NEVER, minimum(closer, begun), time), safe, start, end, peak)


@inline
def _sort(batch: Batch, volley: int) -> Any:
    """Put a volley's spikes in order of time, and give their number.

    Dealing them into as many buckets as there are spikes leaves little for an insertion sort to do.
    """
    start, stop = index(batch.starts[volley]), index(batch.starts[volley + 1])
    count, lines, times, buckets = (
        np.int64(stop - start),
        batch.sorted_lines,
        batch.sorted_times,
        batch.buckets,
    )
    per_ms = np.float32(count / (batch.lasts[volley] + 1e-9))
    buckets[: count + 2] = 0
    for spike in range(start, stop):
        buckets[np.uint32(batch.times[spike] * per_ms) + 1] += 1
    total = np.uint32(0)
    for number in range(index(count + 1)):
        total = buckets[number] = total + buckets[number]
    for spike in range(start, stop):
        bucket = np.uint32(batch.times[spike] * per_ms)
        free = buckets[bucket]
        lines[free], times[free], buckets[bucket] = batch.lines[spike], batch.times[spike], free + 1
    for place in range(1, count):
        line, time = lines[index(place)], times[index(place)]
        while place and times[index(place - 1)] > time:
            lines[index(place)], times[index(place)] = lines[index(place - 1)], times[index(place - 1)]
            place -= 1
        lines[index(place)], times[index(place)] = line, time
    return count


@loop
def _cross_steps(synapses: Array, size: int, batch: Batch, neuron: Constants, window: float) -> None:
    """Add the heights in order of time. The spike that brings the sum to the threshold is the crossing."""
    blocks, stride = synapses.shape[1], 3 * synapses.shape[3] * LANES
    for volley in batch.live[:size]:
        count = _sort(batch, volley)
        for block in range(blocks):
            at, potential, crossing = (batch.banks[volley] + block) * stride, splat(ZERO), splat(NEVER)
            for spike in range(index(count)):
                potential += load(synapses, at + batch.sorted_lines[spike] * LANES)
                reached = potential >= neuron.threshold * EARLY
                crossing = where(reached, minimum(crossing, batch.sorted_times[spike]), crossing)
            store(batch.crossings, (volley * blocks + block) * LANES, crossing)
        batch.firsts[volley] = _first(batch, volley, blocks, neuron)


@inline
def _decayed(exponent: Any) -> Any:
    """1 - exp(-exponent), from a short series for a 32nd of it. Small results keep their precision."""
    x = minimum(exponent, 18) * (1 / 32)
    share = x * fma(x, fma(x, fma(x, -1 / 24, 1 / 6), -1 / 2), 1)
    for _ in range(5):
        share *= 2 - share
    return share


@inline
def _later(potential: Any, current: Any, slow_loss: Any, extra_loss: Any) -> Any:
    """A biexponential neuron's state after a time without input, given what each exponential loses in it."""
    return fma(current, extra_loss, potential) * (1 - slow_loss), current * (
        (1 - slow_loss) * (1 - extra_loss)
    )


@inline
def _wait(potential: Any, current: Any, wanted: Any, neuron: Constants) -> Any:
    """How long the `wanted` lanes take to fire with no more input.

    The potential is concave while it rises, so Newton's method from the left never steps over the crossing.
    """
    slow, difference, _ = neuron.shape
    wait, now, flowing = splat(ZERO), potential, current
    for _ in range(30):
        lacking, slope = neuron.threshold * EARLY - now, flowing * difference - now * slow
        step = where(lacking > 0, where(slope > 0, lacking / slope, NEVER), ZERO)
        wait = where(wanted, wait + step, wait)
        wanted &= (step > 5e-4) & (wait < NEVER)
        if not bits(wanted):
            break
        now, flowing = _later(potential, current, _decayed(wait * slow), _decayed(wait * difference))
    return wait


@loop
def _cross_biexponentials(synapses: Array, size: int, batch: Batch, neuron: Constants, window: float) -> None:
    """Follow the potential and the synaptic current from spike to spike, up to the gap that has the crossing."""
    blocks, stride = synapses.shape[1], 3 * synapses.shape[3] * LANES
    slow, difference, scale = neuron.shape
    times, slow_losses, extra_losses = batch.sorted_times, batch.decays[0], batch.decays[1]
    for volley in batch.live[:size]:
        count = _sort(batch, volley)
        for spike in range(0, count, LANES):
            gaps = maximum(load(times, spike + 1) - load(times, spike), 0)
            store(slow_losses, spike, _decayed(gaps * slow))
            store(extra_losses, spike, _decayed(gaps * difference))
        for block in range(blocks):
            at = (batch.banks[volley] + block) * stride
            potential = current = since = splat(ZERO)
            searching = since == 0
            for spike in range(count):
                height = load(synapses, at + batch.sorted_lines[index(spike)] * LANES)
                current = where(searching, fma(height, scale, current), current)
                gap = times[index(spike + 1)] - times[index(spike)]
                if spike + 1 == count or gap == 0:
                    continue
                then, flowing = _later(potential, current, slow_losses[spike], extra_losses[spike])
                searching &= then < neuron.threshold
                # A potential that ends the gap below the threshold may have peaked above it on the way.
                tangent = fma(current * difference - potential * slow, gap, potential)
                doubtful = (
                    searching & (tangent >= neuron.threshold * EARLY) & (flowing * difference < then * slow)
                )
                if bits(doubtful):
                    searching ^= doubtful & (_wait(potential, current, doubtful, neuron) <= gap)
                potential, current = where(searching, then, potential), where(searching, flowing, current)
                since = where(searching, times[index(spike + 1)], since)
            crossing = since + _wait(potential, current, since < NEVER, neuron)
            store(batch.crossings, (volley * blocks + block) * LANES, crossing)
        batch.firsts[volley] = _first(batch, volley, blocks, neuron)


@inline
def _sum_arrivals(synapses: Array, at: int, batch: Batch, spikes: int) -> int:
    """Sum a block's heights over the sorted spikes that arrive together, and give the number of arrivals."""
    count, previous, heights = 0, -NEVER, splat(ZERO)
    for spike in range(index(spikes)):
        time = batch.sorted_times[spike]
        heights = fma(heights, time == previous, load(synapses, at + batch.sorted_lines[spike] * LANES))
        count += time != previous
        store(batch.heights, (count - 1) * LANES, heights)
        batch.arrivals[index(count - 1)] = previous = time
    return count


@inline
def _on_curve(batch: Batch, arrivals: int, neuron: Constants, time: float) -> Any:
    """A block's potential at `time`, its slope, a slope that it never outruns, and how long it stays straight."""
    pieces, slots, per_ms = neuron.shape
    potential = slope = steepest = splat(ZERO)
    straight_for = np.inf
    for arrival in range(arrivals):
        since = time - batch.arrivals[index(arrival)]
        piece = index(slots[index(min(max(int(since * per_ms), 0), len(slots) - 1))])
        while pieces[piece, 0] <= since:
            piece += index(1)
        left, own_slope = pieces[piece, 0] - since, pieces[piece, 2]
        # A steep rise that is still far off must not slow the search.
        own_steepest = min(pieces[piece, 3], max(own_slope, 0.0) + pieces[piece, 4] / left)
        height = load(batch.heights, arrival * LANES)
        potential = fma(height, pieces[piece, 1] + own_slope * since, potential)
        slope, steepest = fma(height, own_slope, slope), fma(height, own_steepest, steepest)
        straight_for = min(straight_for, left)
    return potential, slope, steepest, straight_for


@loop
def _cross_curves(synapses: Array, size: int, batch: Batch, neuron: Constants, window: float) -> None:
    """Leap to the earliest time at which some neuron could cross, until each crosses on a straight piece."""
    blocks, stride = synapses.shape[1], 3 * synapses.shape[3] * LANES
    for volley in batch.live[:size]:
        spikes, horizon = _sort(batch, volley), 1e12
        for block in range(blocks):
            arrivals = _sum_arrivals(synapses, (batch.banks[volley] + block) * stride, batch, spikes)
            time, crossing, safe = 0.0, splat(NEVER), splat(ZERO)
            while time < horizon:
                potential, slope, steepest, straight_for = _on_curve(batch, arrivals, neuron, time)
                lacking = neuron.threshold * EARLY - potential
                wait = where(
                    lacking > 0, where(slope > 0, (neuron.threshold - potential) / slope, NEVER), ZERO
                )
                crossing = where((wait <= straight_for) & (safe < NEVER), wait + time, crossing)
                safe = where(crossing < NEVER, NEVER, maximum(safe, lacking / steepest + time))
                # The last terms carry the time past the breakpoint, whatever the rounding.
                time = max(least(safe) * EARLY, time + straight_for) * (1 + 1e-12) + 1e-9
                horizon = min(horizon, least(crossing) + window / neuron.dilate + 1e-2)
            store(batch.crossings, (volley * blocks + block) * LANES, crossing)
        batch.firsts[volley] = _first(batch, volley, blocks, neuron)


def _cross(synapses: Array, size: int, batch: Batch, neuron: Constants, window: float) -> None:
    """Fill `batch.crossings` and `batch.firsts` for the `size` live volleys, with the response's solver."""


@overload(_cross, jit_options={"_nrt": False, "forceinline": True})  # type: ignore[typeddict-unknown-key]
def _choose_solver(synapses, size, batch, neuron, window):  # type: ignore[no-untyped-def]
    others = {Step: _cross_steps, Biexponential: _cross_biexponentials, Breakpoints: _cross_curves}
    solver = others.get(neuron.instance_class, _cross_triangles)
    return lambda synapses, size, batch, neuron, window: solver(synapses, size, batch, neuron, window)


@inline
def _solve(source: Source, cells: int, fields: Array, synapses: Array, neuron: Constants, window: float,
           first: int, end: int, batch: Batch) -> int:  # fmt: skip
    """Merge and solve as many fields from `first` as the batch holds, and give their number."""
    size = min(len(batch.origins), end - first)
    starts, lines, times, origins, lasts = batch[:5]
    merge(source, cells, fields, neuron.t_max, first, size, starts, lines, times, origins, lasts)
    _cross(synapses, _distinct(synapses, first, size, batch), batch, neuron, window)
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
            first = _emit(batch, volley, synapses.shape[1], neuron, row, np.int64(0))
            _inhibit(row, first, window, k, out, done + volley)


@loop
def fire(source: Source, fields: Array, synapses: Array, neuron: Constants, batch: Batch,
         out: Array, firsts: Array, width: int, window: float) -> None:  # fmt: skip
    """Every neuron's time, in rows of `width`, and each row's first. `out` has a spare vector at its end."""
    for done in range(0, len(firsts), len(batch.origins)):
        for volley in range(
            _solve(source, np.int64(1), fields, synapses, neuron, window, done, len(firsts), batch)
        ):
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
        _solve(source, np.int64(1), fields, synapses, neuron, np.inf, volley, volley + 1, batch)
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
