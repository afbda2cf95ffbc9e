"""Where receptive fields lie on a grid of cells."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import InputError

Pair = tuple[int, int]
MOST_CELLS = 100_000_000


class Fields(NamedTuple):
    """Each row of ``cells`` lists the volleys of one field, out of the ``among`` that make up an example.

    The fields themselves form ``grid``, and ``corners`` has their one-based top-left (row, column).
    """

    cells: np.ndarray
    among: int
    grid: Pair
    corners: np.ndarray

    def sample(self, count: int, rng: np.random.Generator) -> "Fields":
        """So many of the fields, at random; or all, if there are no more."""
        if len(self.cells) <= count:
            return self
        some = rng.choice(self.cells, count, replace=False)
        some.flags.writeable = False  # Like all others, or the kernels would be compiled again.
        return self._replace(cells=some, grid=(1, count))


@lru_cache(64)
def lay_out(
    grid: Pair,
    size: int | Pair | None,
    stride: int | Pair = 1,
    dilation: int | Pair = 1,
    corners: tuple[Pair, ...] = (),
    to_edge: bool = False,
) -> Fields:
    """Fields of ``size`` cells that are ``dilation`` apart, at every ``stride`` or at the ``corners``.

    One number stands for both rows and columns, but on a single row a field is one row high. With ``to_edge``, a
    last field that would overhang is drawn back to the edge and not left out.
    """
    sides = np.broadcast_to(size or grid, 2).copy()
    if grid[0] == 1 and isinstance(size, int):
        sides[0] = 1
    gaps = np.broadcast_to(dilation, 2)
    last = grid - (sides - 1) * gaps - 1  # The last corner, counted from 0.
    if (last < 0).any():
        most = (np.array(grid) - 1) // gaps + 1
        limit = min(most[sides > 1]) if isinstance(size, int) else tuple(most.tolist())
        raise InputError(f"size is {size}, but must be at most {limit} on a {grid[0]}x{grid[1]} input.")
    if corners:
        for row, column in corners:
            if row > last[0] + 1 or column > last[1] + 1:
                raise InputError(
                    f"A corner is <{row},{column}>, but must be from <1,1> to <{last[0] + 1},{last[1] + 1}>."
                )
        places = np.array([corners]) - 1
    else:
        steps = zip(last, np.broadcast_to(stride, 2), strict=True)
        starts = [np.arange(0, end + (step if to_edge else 1), step).clip(max=end) for end, step in steps]
        places = np.stack(np.meshgrid(*starts, indexing="ij"), axis=2)
    firsts = places.reshape(-1, 2)
    if len(firsts) * sides.prod() > MOST_CELLS:
        raise InputError(
            f"{len(firsts):,} fields of {sides[0]}x{sides[1]} cover over {MOST_CELLS:,} cells. Raise the stride."
        )
    inside = np.indices(tuple(sides)).reshape(2, -1).T * gaps
    cells = np.add.outer(firsts @ (grid[1], 1), inside @ (grid[1], 1)).astype(np.int32)
    fields = Fields(cells, grid[0] * grid[1], places.shape[:2], firsts + 1)
    fields.cells.flags.writeable = fields.corners.flags.writeable = False  # They are cached.
    return fields


def alone(grid: Pair = (1, 1)) -> Fields:
    """Fields that take each volley of a grid as it is."""
    return lay_out((1, 1), 1)._replace(grid=grid)
