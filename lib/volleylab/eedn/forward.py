"""Kernels of the forward pass, on the planes of ``planes.py``. Each works on features ``first`` to ``last``.

A ternary filter's response is counted, not multiplied. Its *count* is the number of spikes at its +1 weights
and of silences at its -1 weights: the response plus the number of -1 weights. Counts are added up bit-sliced,
512 at a time, by carry-save adders.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..parallel import kernel
from ..simd import (
    LANES,
    aligned,
    bits,
    convert,
    count_ones,
    fma,
    intrinsic,
    load,
    shuffle,
    splat,
    store,
    total,
    where,
)
from .planes import TILE, WORD


@kernel
def list_terms(weights: Any, entries: Any, lengths: Any, negatives: Any) -> None:
    """List where each filter's nonzero weights find their inputs among ``respond``'s rows, and count its -1s.

    A list is filled up to a multiple of 8 with the row of zeros at the end.
    """
    features, inputs = weights.shape
    for feature in range(features):
        length, negative = np.uint64(0), 0
        for column in range(inputs):
            weight = weights[feature, column]
            entries[feature, length] = 2 * TILE * column + (weight & TILE)
            length += np.uint64(weight & 1)
            negative += weight < 0
        for spare in range(8):
            entries[feature, length + np.uint64(spare)] = 2 * TILE * inputs
        lengths[feature], negatives[feature] = length, negative


@kernel(inline="always")
def _add(a: Any, b: Any, c: Any) -> Any:
    """The carry and the sum of three bits."""
    either = b ^ c  # The running sum comes as `a`, and so waits on one operation only.
    return (b & c) | (either & a), either ^ a


@kernel(inline="always")
def _count(rows: Any, entries: Any, feature: int, length: int, digits: Any) -> None:
    """Add up the listed rows, and leave the count's eight binary digits in ``digits``."""
    d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = splat(np.uint32(0))
    for start in range(0, length, 8):
        f, j, one = np.uint64(feature), np.uint64(start), np.uint64(1)
        two, four = one + one, np.uint64(4)
        a, d0 = _add(d0, load(rows, entries[f, j]), load(rows, entries[f, j + one]))
        b, d0 = _add(d0, load(rows, entries[f, j + two]), load(rows, entries[f, j + two + one]))
        c, d1 = _add(d1, a, b)
        j += four
        a, d0 = _add(d0, load(rows, entries[f, j]), load(rows, entries[f, j + one]))
        b, d0 = _add(d0, load(rows, entries[f, j + two]), load(rows, entries[f, j + two + one]))
        d, d1 = _add(d1, a, b)
        carry, d2 = _add(d2, c, d)
        carry, d3 = d3 & carry, d3 ^ carry
        carry, d4 = d4 & carry, d4 ^ carry
        carry, d5 = d5 & carry, d5 ^ carry
        d7, d6 = d7 | (d6 & carry), d6 ^ carry
    for place, digit in enumerate((d0, d1, d2, d3, d4, d5, d6, d7)):
        store(digits, place * TILE, digit)


@intrinsic
def _unslice(typer: Any, digits: Any, counts: Any, offset: Any) -> Any:
    """Write the 512 counts that ``digits`` holds as bytes, from flat ``offset`` of ``counts``."""
    byte = ir.IntType(8)
    eight, many = ir.VectorType(byte, 8), ir.VectorType(byte, 64)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, target = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1)
        )
        source = builder.bitcast(source, eight.as_pointer())
        target = builder.bitcast(builder.gep(target, [args[2]]), many.as_pointer())
        zero, masks = many([0] * 64), many([1 << lane % 8 for lane in range(64)])
        for part in range(8):
            value = zero
            for place in range(8):
                digit = builder.load(builder.gep(source, [args[2].type(8 * place + part)]), align=1)
                spread = shuffle(builder, digit, digit, (lane // 8 for lane in range(64)))
                on = builder.icmp_unsigned("!=", builder.and_(spread, masks), zero)
                value = builder.select(on, builder.sub(value, many([-1 << place] * 64)), value)
            builder.store(value, builder.gep(target, [args[2].type(part)]), align=1)

    return types.void(digits, counts, types.intp), build


@kernel
def respond(
    first: int,
    last: int,
    inputs: Any,
    channels: Any,
    sources: Any,
    entries: Any,
    lengths: Any,
    thresholds: Any,
    out: Any,
) -> None:
    """A ternary layer on spike planes. ``channels`` (groups, inputs) is the permutation.

    With ``thresholds``, ``out`` gets spikes where the count reaches the threshold, from 0 to 255; with none it gets the
    counts. Either way it is given as bytes.
    """
    taps, words = sources.shape
    size = len(lengths) // len(channels)
    spikes = out.view(np.uint32)
    rows = aligned((2 * channels.shape[1] * taps + 1) * TILE, np.uint32)
    digits = aligned(8 * TILE, np.uint32)
    for group in range(first // size, (last - 1) // size + 1):
        for word in range(0, words, TILE):
            for tap in range(taps):
                _gather(inputs, channels, group, sources, tap, word, rows)
            for feature in range(max(first, group * size), min(last, (group + 1) * size)):
                _count(rows, entries, feature, lengths[np.uint64(feature)], digits)
                if not len(thresholds):
                    _unslice(digits, out, feature * out.shape[1] + word * WORD)
                    continue
                threshold = np.int64(thresholds[np.uint64(feature)])
                reached = splat(np.uint32(0xFFFFFFFF))
                for place in range(8):
                    reached = _add(reached, load(digits, place * TILE), (threshold >> place & 1) - 1)[0]
                store(spikes, feature * spikes.shape[1] + word, reached)


@kernel(inline="always")
def _gather(inputs: Any, channels: Any, group: int, sources: Any, tap: int, word: int, rows: Any) -> None:
    """Put one tap of each of a group's inputs in ``rows``, each followed by its complement."""
    taps, spare = len(sources), inputs.shape[1] - 1
    picks = load(sources, tap * sources.shape[1] + word)
    # Unless a stride skips words, the picks are a run with gaps for padding, which one load fetches.
    real, low, high = picks < spare, spare - TILE, 0
    for lane in range(TILE):
        pick: Any = np.int64(sources[np.uint64(tap), np.uint64(word + lane)])
        if pick != spare:
            low, high = min(low, pick - lane), max(high, pick - lane)
    for channel in range(channels.shape[1]):
        plane = channels[np.uint64(group), channel] * inputs.shape[1]
        spikes = where(real, load(inputs, plane + low), 0) if low == high else _pick(inputs, plane, picks)
        store(rows, (channel * taps + tap) * 2 * TILE, spikes)
        store(rows, (channel * taps + tap) * 2 * TILE + TILE, spikes ^ 0xFFFFFFFF)


@intrinsic
def _pick(typer: Any, array: Any, offset: Any, picks: Any) -> Any:
    """The elements at flat ``offset + picks``."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        start = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        result = args[2]
        for lane in map(ir.IntType(32), range(LANES)):
            pick = builder.zext(builder.extract_element(args[2], lane), args[1].type)
            result = builder.insert_element(result, builder.load(builder.gep(start, [pick])), lane)
        return result

    return picks(array, types.intp, picks), build


@kernel
def respond_to_one(
    inputs: Any, channels: Any, sources: Any, locations: int, masks: Any, thresholds: Any, out: Any
) -> None:
    """``respond`` for the first image alone, which would leave 31 bits of each word idle.

    Here the two words of a field hold its 128 inputs, tap by tap, and a count is a population count. ``masks`` has
    the same two words of each filter's nonzero weights, and then of its -1s.
    """
    (groups, width), one = channels.shape, np.uint64(1)
    size = len(masks) // groups
    cells, fields = np.empty((2, inputs.shape[1]), np.uint64), np.empty((2, locations), np.uint64)
    for group in range(groups):
        cells[:], fields[:] = 0, 0
        for channel in range(width):
            plane, cell, place = (
                inputs[channels[group, channel]],
                cells[channel // 64],
                np.uint64(channel % 64),
            )
            for word in range(len(plane)):
                cell[word] |= (plane[word] & one) << place
        for tap in range(len(sources)):
            half, place = np.uint64(tap * width // 64), np.uint64(tap * width % 64)
            for location in range(locations):
                source = sources[tap, location]
                fields[half, location] |= cells[0, source] << place
                fields[1, location] |= cells[1, source] | cells[0, source] >> one >> np.uint64(63) - place
        for feature in range(np.uint64(group * size), np.uint64((group + 1) * size)):
            low, high, low_sign, high_sign = masks[feature]
            threshold = np.int64(thresholds[feature])
            for location in range(locations):
                count = count_ones((fields[0, location] ^ low_sign) & low)
                out[feature, location] = (
                    count + count_ones((fields[1, location] ^ high_sign) & high) >= threshold
                )


@kernel
def transduce(
    first: int, last: int, pixels: Any, sources: Any, weights: Any, thresholds: Any, out: Any
) -> None:
    """The real-valued layer on byte planes, with ``weights`` (features, channels * taps).

    With ``thresholds``, ``out`` gets spikes where the response reaches the threshold; with none it gets the responses.
    """
    taps, words = sources.shape
    spikes = out.view(np.uint32)
    rows = aligned(weights.shape[1] * 2 * WORD, np.float32)
    for word in range(0, words, 2):
        for channel in range(len(pixels)):
            for tap in range(taps):
                for part in range(4):
                    start = sources[tap, np.uint64(word + part // 2)] * WORD + part % 2 * LANES
                    values = convert(load(pixels, channel * pixels.shape[1] + start), np.float32)
                    store(rows, ((channel * taps + tap) * 4 + part) * LANES, values)
        for feature in range(first, last):
            a = b = c = d = splat(np.float32(0))
            for row in range(weights.shape[1]):
                weight, at = weights[np.uint64(feature), row], row * 2 * WORD
                a, b = fma(load(rows, at), weight, a), fma(load(rows, at + 16), weight, b)
                c, d = fma(load(rows, at + 32), weight, c), fma(load(rows, at + 48), weight, d)
            if len(thresholds):
                threshold, f = thresholds[np.uint64(feature)], np.uint64(feature)
                spikes[f, np.uint64(word)] = bits(a >= threshold) | bits(b >= threshold) << 16
                spikes[f, np.uint64(word + 1)] = bits(c >= threshold) | bits(d >= threshold) << 16
            else:
                for part, values in enumerate((a, b, c, d)):
                    store(out, feature * out.shape[1] + word * WORD + part * LANES, values)


@kernel
def moments(first: int, last: int, responses: Any, locations: int, live: Any, out: Any) -> None:
    """Write each feature's mean and variance, over the locations of the images that ``live`` marks with 1."""
    count = locations * np.float64(live.sum())
    for feature in range(first, last):
        # Measured from the first response, so that a constant one has a variance of exactly zero.
        origin = np.float32(responses[feature, 0])
        sums = squares = splat(0.0)
        for location in range(locations):
            start = feature * responses.shape[1] + location * len(live)
            # For counts these partial sums are exact, being under 2**24.
            near_sums = near_squares = splat(np.float32(0))
            for image in range(0, len(live), LANES):
                values = (convert(load(responses, start + image), np.float32) - origin) * load(live, image)
                near_sums += values
                near_squares = fma(values, values, near_squares)
            sums += convert(near_sums, np.float64)
            squares += convert(near_squares, np.float64)
        mean = total(sums) / count
        out[0, feature] = origin + mean
        out[1, feature] = max(total(squares) / count - mean * mean, 0.0)


@kernel
def fire(
    first: int, last: int, responses: Any, locations: int, live: Any, thresholds: Any, spikes: Any, rates: Any
) -> None:
    """Write spikes where a response reaches its feature's threshold, and each feature's share of spikes."""
    count = locations * np.float64(live.sum())
    for feature in range(first, last):
        threshold, word = thresholds[feature], np.uint64(0)
        fired = splat(np.float32(0))
        for location in range(locations):
            start = feature * responses.shape[1] + location * len(live)
            for image in range(0, len(live), WORD):
                low = convert(load(responses, start + image), np.float32) >= threshold
                high = convert(load(responses, start + image + LANES), np.float32) >= threshold
                spikes[np.uint64(feature), word] = bits(low) | bits(high) << 16
                fired += where(low, load(live, image), 0) + where(high, load(live, image + LANES), 0)
                word += np.uint64(1)
        rates[feature] = total(convert(fired, np.float64)) / count


@kernel
def tally(spikes: Any, locations: int, feature_classes: Any, votes: Any) -> None:
    """Add each spike of the last layer to its class in ``votes`` (classes, images)."""
    blocks = votes.shape[1] // WORD
    lanes = load(np.arange(LANES).astype(np.int32), 0)
    for feature, owner in enumerate(feature_classes):
        for block in range(blocks if owner >= 0 else 0):
            at = owner * votes.shape[1] + block * WORD
            low, high = load(votes, at), load(votes, at + LANES)
            for location in range(locations):
                word = splat(np.int32(spikes[feature, np.uint64(location * blocks + block)])) >> lanes
                low, high = low + (word & 1), high + (word >> LANES & 1)
            store(votes, at, low)
            store(votes, at + LANES, high)
