"""A drawing, prepared as MNIST's digits were."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..errors import InputError
from .dataset import Dataset
from .schema import Schema

MOST_POINTS = 4000
BOX = 20 / 28  # MNIST fits a digit into 20x20 pixels, then moves its centre of mass to the middle of 28x28.
PEN = 0.13  # Of the box: about the width of MNIST's strokes.
CANVAS = 224


def check_strokes(name: str, strokes: Any) -> list[list[float]]:
    """``strokes`` as lists of x, y, x, y and so on, with y running down."""
    try:
        lines = [np.array(stroke, float).reshape(-1, 2) for stroke in strokes]
    except (TypeError, ValueError, OverflowError):
        lines = [np.empty((0, 2))]
    if not all(line.size and (np.abs(line) < 1e6).all() for line in lines):
        raise InputError(f"{name} must be a list of strokes, each a list of numbers x, y, x, y and so on.")
    if (count := sum(map(len, lines))) > MOST_POINTS:
        raise InputError(f"{name} has {count:,} points, but the limit is {MOST_POINTS:,}. Clear it.")
    return [
        [int(value) if value.is_integer() else value for value in line.ravel().tolist()] for line in lines
    ]


def sketch(strokes: Any, schema: Schema) -> Dataset:
    """Pen strokes of any size and place as one unlabelled example, in the values that ``schema`` takes."""
    if schema.table:
        raise InputError("This model reads rows of a table, not drawings. Try a test example.")
    lines = [np.reshape(stroke, (-1, 2)) for stroke in check_strokes("strokes", strokes)]
    height, width, channels = schema.shape
    canvas = Image.new("L", (CANVAS, CANVAS))
    if lines:
        # Tiny images, such as `digits`, have no margin.
        box = CANVAS * (BOX if min(height, width) > 16 else 1)
        points, pen, draw = np.concatenate(lines), PEN * box, ImageDraw.Draw(canvas)
        scale = (box - pen) / max(np.ptp(points, axis=0).max(), 1e-9)
        for line in lines:
            placed = (line - (points.min(0) + points.max(0)) / 2) * scale + CANVAS / 2
            draw.line(placed.ravel().tolist(), 255, round(pen))
            for point in placed.tolist():
                draw.circle(point, pen / 2, 255)
        if box < CANVAS:
            centre = np.argwhere(np.asarray(canvas)).mean(axis=0)[::-1]
            # MNIST's middle is pixel 14, counted from 0, which lies half a pixel past the true middle.
            shift = CANVAS / 2 * (1 + 1 / np.array([width, height])) - centre
            canvas = canvas.rotate(0, translate=tuple(shift.round().tolist()))
    ink = np.asarray(canvas.resize((width, height), Image.Resampling.BOX)) / 255
    shade = 1 - ink if schema.ground == "light" else ink
    values = schema.low[0] + shade * (schema.high[0] - schema.low[0])
    image = np.repeat(values[None, :, :, None], channels, axis=3)
    return Dataset(image, name="the drawing", layout=f"{height}x{width}x{channels}")
