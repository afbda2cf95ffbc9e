"""Running examples through a coding and its units, on every core and in bounded memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..parallel import chunks, each
from .settings import WTA, Training
from .volleys import Volleys, check_volleys

CHUNK_LINES = 4_000_000  # Lines, spiking or not, that one thread handles at a time.


def name_of(part: Any) -> str:
    """What to call a coding, a unit or a rule. A trained layer goes by the unit that it came from."""
    return getattr(part, "__name__", type(getattr(part, "excite", part)).__name__)


@dataclass(frozen=True, eq=False)
class Chain:
    """A coding and the trained units above it. One ``example`` of values (1, H, W, C) shows how wide they are."""

    example: np.ndarray
    coding: Any
    t_max: float
    units: tuple[Any, ...] = ()

    def stages(self, values: np.ndarray, fuse: bool = False) -> Iterator[Volleys]:
        """What leaves the coding and then each unit. With ``fuse``, a layer's output is already inhibited."""
        volleys = _checked(self.coding(values, self.t_max), "The coding", len(values))
        yield volleys
        inhibited = False
        for number, (unit, after) in enumerate(zip(self.units, (*self.units[1:], None), strict=False)):
            try:
                if inhibited:
                    inhibited = False
                elif fuse and type(after) is WTA and hasattr(unit, "inhibited"):
                    volleys, inhibited = unit.inhibited(volleys, after), True
                else:
                    volleys = _checked(unit(volleys), name_of(unit), len(values))
            except InputError as error:
                raise InputError(f"Unit {number}: {error}") from None
            yield volleys

    def run(self, values: np.ndarray) -> Volleys:
        """What leaves the last unit."""
        *_, volleys = self.stages(values, fuse=True)
        return volleys

    @cached_property
    def shapes(self) -> list[tuple[int, int, int]]:
        """The (rows, columns, lines) of each stage."""
        with np.errstate(all="ignore"):  # The example may be blank.
            return [volleys.shape for volleys in self.stages(self.example, fuse=True)]

    @property
    def chunk(self) -> int:
        """Examples that one thread takes at a time."""
        return min(256, max(1, CHUNK_LINES // max(map(math.prod, self.shapes))))

    def map[R](self, work: Callable[[np.ndarray], R], values: np.ndarray) -> list[R]:
        """``work`` on each chunk of ``values``."""
        parts = chunks(len(values), self.chunk) or [slice(0, 0)]
        return each(lambda part: work(values[part]), parts)


def _checked(output: Any, name: str, examples: int) -> Volleys:
    if len(check_volleys(output, f"{name}'s output").clocks) != examples:
        raise InputError(
            f"{name} gave {len(output.clocks):,} examples for {examples:,}. To keep a grid of volleys, give "
            "Volleys.from_times an array of (examples, rows, columns, lines), such as volleys.maps."
        )
    return output


@dataclass(frozen=True, eq=False)
class Examples:
    """The training examples as they reach one unit. A unit's ``fit`` or ``train`` is given this record.

    ``targets`` (N,) holds each example's index among the ``classes`` classes, ``training`` is the design's, and
    ``rng`` is the source of all randomness. ``volleys`` runs the ``values`` through the ``chain`` below the unit,
    after ``distort`` if it is asked to.

    >>> class Spy:
    ...     def fit(self, examples):
    ...         print(len(examples), examples.shape, examples.volleys(slice(3)).maps.shape)
    ...         return vl.WTA(24)
    >>> design = vl.temporal.Design([Spy(), vl.temporal.Excite()])
    >>> network = vl.temporal.fit(vl.datasets.load("digits")[0][:100], design)
    100 (8, 8, 2) (3, 8, 8, 2)
    """

    chain: Chain
    values: np.ndarray
    targets: np.ndarray
    classes: int
    training: Training
    rng: np.random.Generator
    distort: Any = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The (rows, columns, lines) of one example's volleys."""
        return self.chain.shapes[-1]

    def volleys(self, chosen: Any = slice(None), distortion: float = 0, seed: int = 0) -> Volleys:
        """The volleys of the examples at a slice or at indices, in global time."""
        values = self.values[chosen]
        if distortion:
            values = self.distort(values, distortion, np.random.default_rng(seed))
        return Volleys.stack(self.chain.map(self.chain.run, values))


class Progress(NamedTuple):
    """What a unit's ``train`` yields: the ``share`` done, the ``unit`` as trained so far, and any ``accuracy``.

    >>> vl.temporal.Progress(0.5, vl.WTA(0.1)).accuracy is None
    True
    """

    share: float
    unit: Any
    accuracy: float | None = None
