"""Where receptive fields lie on a grid of cells."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .settings import Excite, Grid, Pool


class Fields(NamedTuple):
    """``cells`` (fields, cells in one) indexes the input grid; the fields themselves form ``grid``."""

    cells: np.ndarray
    corners: np.ndarray
    grid: tuple[int, int]


def lay_out(unit: Grid | Excite, height: int, width: int) -> Fields:
    """A unit's fields. Corners are one-based (row, column), as the slides name them."""
    size = unit.size
    if size and size > min(height, width):
        raise InputError(
            f"size is {size}, but must be at most {min(height, width)} on a {height}x{width} input."
        )
    tall, wide = (size, size) if size else (height, width)
    if isinstance(unit, Excite) and unit.corners:
        corners, grid = np.array(unit.corners) - 1, (1, len(unit.corners))
        for row, column in unit.corners:
            if not (1 <= row <= height - tall + 1 and 1 <= column <= width - wide + 1):
                raise InputError(
                    f"A corner is <{row},{column}>, but must be from <1,1> to "
                    f"<{height - tall + 1},{width - wide + 1}>."
                )
    else:
        # A pool must lose no spike, so its last field is drawn back to the edge and not left out.
        reach = unit.stride if isinstance(unit, Pool) else 1
        rows, columns = (
            np.minimum(np.arange(0, last + reach, unit.stride), last)
            for last in (height - tall, width - wide)
        )
        corners = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=2).reshape(-1, 2)
        grid = len(rows), len(columns)
    if len(corners) * tall * wide > 10**8:
        raise InputError(
            f"{len(corners):,} fields of {tall}x{wide} cover over 100 million cells. Raise the stride."
        )
    inside = (np.arange(tall)[:, None] * width + np.arange(wide)).ravel()
    cells = (corners[:, 0] * width + corners[:, 1])[:, None] + inside
    return Fields(cells.astype(np.int32), corners + 1, grid)
