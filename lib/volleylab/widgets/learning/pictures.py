"""The Learning page's pictures, as arrays: the answers, the weights, and one example's changes to them."""

from typing import NamedTuple

import numpy as np

from ...plot import style
from .result import SIDE, Result

TILES = 8  # Images along a side of the sheet.
COLOURS = style.rgb(*style.CLASSES).astype(float)


class Picture(NamedTuple):
    """RGBA ``pixels``, with a dot at each of ``places`` in its class's colour. ``key`` says how to read it."""

    pixels: np.ndarray
    places: np.ndarray
    colours: list[str]
    wrong: np.ndarray
    key: str


def tinted(classes: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """RGBA bytes of each class's colour, at a ``strength`` from 0 (white) to 1. Class -1 is transparent."""
    classes, strength = np.broadcast_arrays(classes, strength)
    colours = 255 + strength[..., None] * (COLOURS[classes % len(COLOURS)] - 255)
    return np.dstack([colours, 255 * (classes >= 0)]).astype(np.uint8)


def brightness(values: np.ndarray, kind: str) -> np.ndarray:
    """(..., rows, columns) of 0 to 1, from (..., rows, columns, lines). An image's lines are pairs, On and Off."""
    return (
        0.5 + (values[..., ::2] - values[..., 1::2]).mean(axis=-1) / 2
        if kind == "image"
        else values.max(axis=-1)
    )


def image_of(times: np.ndarray, kind: str) -> np.ndarray:
    """What some spike times (..., rows, columns, lines) look like: the earlier, the stronger."""
    return brightness((1 - times / 26).clip(0, 1), kind)


def sheet(tiles: np.ndarray, gap: float) -> np.ndarray:
    """Tiles (rows, columns, height, width) side by side, with a line of ``gap`` after each."""
    spaced = np.pad(tiles, [(0, 0), (0, 0), (0, tiles.shape[2] > 1), (0, 1)], constant_values=gap)
    return spaced.swapaxes(1, 2).reshape(len(spaced) * spaced.shape[2], -1)


def answers_picture(result: Result) -> Picture:
    """A map of the plane if the data has two dimensions, a sheet of images, or else a scatter plot."""
    (times, targets, _, plane), answers = result.tested, result.answers
    if plane is None:
        count = min(len(times), TILES**2)
        tiles = np.resize(
            image_of(times[:count], result.study.schema.kind), (TILES, TILES, *times.shape[1:3])
        )
        given = np.resize(answers[:count], (TILES, TILES, 1, 1)) + np.zeros(tiles.shape, int)
        ink, given = sheet(tiles, np.nan), sheet(given, 0)
        pixels = tinted(given, np.nan_to_num(0.3 + 0 * ink))
        pixels[..., :3] = pixels[..., :3] * (1 - 0.85 * np.nan_to_num(ink)[..., None])
        unanswered = given < 0
        pixels[unanswered, :3], pixels[unanswered, 3] = 40, 220 * ink[unanswered]
        places = (np.stack(np.divmod(np.arange(count), TILES)[::-1], axis=1) + 0.13) / TILES
        key = "Ground: the answer, hatched if none. Dot: the true class, ringed if missed."
    elif plane.cells is None:
        pixels, places = np.full((1, 1, 4), 255, np.uint8), plane.places(times)
        key = "Placed by the two main directions of their spike times. Dot: the true class, ringed if missed."
    else:
        given, neurons = result.race(plane.cells)
        pixels, places = np.full((SIDE, SIDE, 4), 255, np.uint8), plane.places(times)
        # Each neuron has a shade of its own, so that its territory shows.
        pixels[plane.inside] = tinted(given[None], 0.3 + 0.25 * (neurons * 0.618 % 1))[0]
        key = "Ground: the answer, a shade for each neuron, hatched if none. Dot: the true class, ringed if missed."
    colours = [
        style.class_colour(target) if target >= 0 else style.INK for target in targets[: len(places)].tolist()
    ]
    return Picture(
        pixels, places, colours, (answers != targets)[: len(places)] & bool(result.study.seen), key
    )


def weights_picture(result: Result) -> np.ndarray:
    """RGBA bytes, with a column of tiles for each class, and a tile for each of its neurons."""
    study, shape = result.study, result.tested.times.shape[1:]
    column, classes = study.network.columns[0], len(study.schema.classes)
    values = column.weights.reshape(classes, study.neurons, *shape).swapaxes(0, 1) / column.neuron.w_max
    tiles = (
        values.reshape(study.neurons, classes, 1, -1)
        if shape[0] == 1
        else brightness(values, study.schema.kind)
    )
    low, high = np.percentile(tiles, [0.5, 99.5])
    strengths = 0.06 + 0.94 * ((tiles - low) / (high - low or 1)).clip(0, 1)
    strength = sheet(strengths.repeat(max(1, 24 // tiles.shape[3]) if shape[0] == 1 else 1, axis=3), 0)
    return tinted(np.arange(classes).repeat(strength.shape[1] // classes), strength)
