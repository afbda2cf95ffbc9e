"""A drawing, prepared as MNIST's digits were."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..errors import InputError
from .dataset import Dataset
from .handwriting import Hand
from .layout import Layout
from .schema import Schema

MOST_POINTS = 4000
BOX = 20 / 28  # MNIST fits a digit into 20x20 pixels, then moves its centre of mass to the middle of 28x28.
PEN = 0.13  # Of the box: about the width of MNIST's strokes.
CANVAS = 224


def check_strokes(name: str, strokes: Any) -> list[list[float]]:
    """``strokes`` as lists of x, y, x, y and so on, with y running down."""
    try:
        lines = [np.array(stroke, float).reshape(-1, 2) for stroke in strokes]
    except TypeError, ValueError, OverflowError:
        lines = [np.empty((0, 2))]
    if not all(line.size and (np.abs(line) < 1e6).all() for line in lines):
        raise InputError(f"{name} must be a list of strokes, each a list of numbers x, y, x, y and so on.")
    if (count := sum(map(len, lines))) > MOST_POINTS:
        raise InputError(f"{name} has {count:,} points, but the limit is {MOST_POINTS:,}. Clear it.")
    return [
        [int(value) if value.is_integer() else value for value in line.ravel().tolist()] for line in lines
    ]


def sketch(strokes: Any, schema: Schema) -> Dataset:
    """A drawing as one unlabelled example.

    strokes: lists of x, y, x, y and so on, of any size and in any place.
    schema: a model's, which gives the image its size and values.

    >>> schema = vl.datasets.Schema((28, 28, 1), classes=(0, 1))
    >>> vl.datasets.sketch([[5, 0, 5, 90]], schema).images.shape
    (1, 28, 28, 1)
    """
    if schema.kind != "image":
        raise InputError(f"This model reads {schema.layout}, not drawings. Try a test example.")
    lines = [np.reshape(stroke, (-1, 2)) for stroke in check_strokes("strokes", strokes)]
    height, width, channels = schema.shape
    side = min(height, width)
    box = BOX * side if side > 16 else side  # Tiny images, such as `digits`, have no margin.
    middle = (height / 2, width / 2) if side > 16 else (max(height - 1, 1) / 2, max(width - 1, 1) / 2)
    hand = schema.hand or Hand(box, PEN * box, PEN * box, middle)
    canvas = Image.new("L", (CANVAS, CANVAS))
    if lines:
        points, pen, draw = np.concatenate(lines), CANVAS * hand.pen / hand.box, ImageDraw.Draw(canvas)
        scale = (CANVAS - pen) / max(np.ptp(points, axis=0).max(), 1e-9)
        for line in lines:
            placed = (line - (points.min(0) + points.max(0)) / 2) * scale + CANVAS / 2
            draw.line(placed.ravel().tolist(), 255, round(pen))
            for point in placed.tolist():
                draw.circle(point, pen / 2, 255)
    ink = hand.place(np.asarray(canvas) > 0, (height, width)) / 255
    shade = 1 - ink if schema.ground == "light" else ink
    values = schema.low[0] + shade * (schema.high[0] - schema.low[0])
    image = np.repeat(values[None, :, :, None], channels, axis=3)
    return Dataset(image, name="the drawing", layout=Layout(schema.shape))
