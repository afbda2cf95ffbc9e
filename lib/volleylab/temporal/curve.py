"""A response function of the user's own. Its breakpoints are data, so a model file can hold it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..errors import InputError
from ..files import StrPath, reading
from ..params import Param

MOST_POINTS = 5000
TOLERANCE = 5e-6  # How far a sampled curve may lie from its function, as a share of the peak.
TIME, LEVEL = Param(0.0, "", float, low=0, high=1e5, unit="ms"), Param(0.0, "", float, low=-1e6, high=1e6)


@dataclass(frozen=True, repr=False)
class Curve:
    """Straight lines through the breakpoints (``times``, ``levels``), where time is in ms since the spike.

    The curve is 0 before its first time and holds its last level. A time that is given twice makes a jump.
    A synapse multiplies the levels by its height, so a curve usually peaks at 1. Crossings are exact.

    >>> plateau = vl.temporal.Curve([0, 2, 6, 10], [0, 1, 1, 0])
    >>> vl.Column([[8]], vl.Neuron(response=plateau, slope=1, threshold=4)).crossings(vl.Volleys.from_times([0]))
    array([1.]...)
    """

    times: tuple[float, ...]
    levels: tuple[float, ...]

    def __post_init__(self) -> None:
        for name, number in (("times", TIME), ("levels", LEVEL)):
            given = getattr(self, name)
            if not hasattr(given, "__len__") or not 1 <= len(given) <= MOST_POINTS:
                raise InputError(f"A curve's {name} must be a list of 1 to {MOST_POINTS:,} numbers.")
            object.__setattr__(self, name, tuple(number.check(f"One of the {name}", one) for one in given))
        if len(self.times) != len(self.levels) or any(later < time for time, later in pairwise(self.times)):
            raise InputError("A curve needs one level for each time, and its times in rising order.")
        if max(self.levels) <= 0:
            raise InputError("The curve never rises above 0, so no neuron could fire.")

    def __repr__(self) -> str:
        if len(self.times) <= 12:
            return f"Curve({self.times}, {self.levels})"
        return f"<Curve {hash(self) % 16**8:08x} of {len(self.times):,} points, to {self.times[-1]:g} ms>"

    @classmethod
    def of(cls, function: Callable[[float], float], end: float) -> "Curve":
        """Sample ``function(t)`` from 0 to ``end`` ms, most closely where it bends most.

        >>> alpha = vl.temporal.Curve.of(lambda t: t / 5 * np.exp(1 - t / 5), end=60)
        >>> round(max(alpha.levels), 4)
        1.0
        """

        def point(time: float) -> tuple[float, float]:
            return time, LEVEL.check(f"The function at {time:g} ms", float(function(time)))

        TIME.check("end", end)
        ahead = [point(end * step / 256) for step in range(256, -1, -1)]
        tolerance = TOLERANCE * max(abs(level) for _, level in ahead)
        points = [ahead.pop()]
        while ahead:
            (start, low), (stop, high) = points[-1], ahead[-1]
            middle = point((start + stop) / 2)
            if stop - start > 1e-4 and not math.isclose(middle[1], (low + high) / 2, abs_tol=tolerance):
                ahead.append(middle)
            else:
                points.append(ahead.pop())
            if len(points) > MOST_POINTS:
                raise InputError(f"The function bends too often to be followed by {MOST_POINTS:,} points.")
        return cls(*zip(*points, strict=True))

    @classmethod
    def read(cls, path: StrPath) -> "Curve":
        """From a CSV file with the columns ``time`` and ``level``."""
        from ..datasets import read

        table = read(Path(path), label="none", layout="table")
        columns = dict(zip(map(str.lower, table.columns), table.images.T.tolist(), strict=False))
        with reading(path, "a curve"):
            if not {"time", "level"} <= columns.keys():
                raise InputError("It must have a header with the columns time and level.")
            return cls(tuple(columns["time"]), tuple(columns["level"]))
