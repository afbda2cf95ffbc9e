"""Running images through a design's units, in global time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import InputError
from ..parallel import chunks, each
from .coding import code_images, line_values
from .column import Column
from .fields import Fields, lay_out
from .settings import WTA, Design, Excite, Pool, Unit
from .volleys import Volleys

R = TypeVar("R")
CHUNK_LINES = 4_000_000  # Lines, spiking or not, that one thread handles at a time.
MOST_SYNAPSES = 100_000_000


class Place(NamedTuple):
    """A unit with its fields, and the (rows, columns, lines) that it takes and gives."""

    unit: Unit
    fields: Fields
    takes: tuple[int, int, int]
    gives: tuple[int, int, int]

    @property
    def cells(self) -> int:
        return self.takes[0] * self.takes[1]

    @property
    def bank(self) -> tuple[int, int, int]:
        """The shape of an excitatory unit's weights."""
        count, cells = self.fields.cells.shape
        return (
            1 if isinstance(self.unit, Excite) and self.unit.shared else count,
            self.gives[2],
            cells * self.takes[2],
        )


@dataclass(frozen=True)
class Layers:
    """A design laid over images of ``shape``, with the columns of as many excitatory units as are trained."""

    design: Design
    shape: tuple[int, int, int]
    classes: int
    columns: tuple[Column, ...] = ()

    @cached_property
    def places(self) -> list[Place]:
        coding = self.design.coding
        takes = *self.shape[:2], coding.channels(self.shape[2]) * line_values(coding).shape[1]
        places = []
        for number, unit in enumerate(self.design.units):
            try:
                fields = lay_out(Pool(1, 1) if isinstance(unit, WTA) else unit, *takes[:2])
            except InputError as error:
                raise InputError(f"Unit {number}: {error}") from None
            lines = takes[2]
            if isinstance(unit, Excite):
                lines = unit.neurons * (1 if unit.rule == "winner" else self.classes)
            places.append(Place(unit, fields, takes, takes := (*fields.grid, lines)))
            if isinstance(unit, Excite) and (synapses := math.prod(places[-1].bank)) > MOST_SYNAPSES:
                raise InputError(
                    f"Unit {number} needs {synapses:,} synapses, but the limit is {MOST_SYNAPSES:,}."
                )
        if takes[:2] != (1, 1):
            raise InputError(
                f"The last unit has {takes[0]}x{takes[1]} fields, but must have one. Leave its size out."
            )
        return places

    @cached_property
    def chunk(self) -> int:
        """Images that one thread takes at a time."""
        widest = max(
            max(math.prod(place.gives), place.fields.cells.size * place.takes[2] // 8)
            for place in self.places
        )
        return min(256, max(1, CHUNK_LINES // widest))

    def column(self, number: int) -> Column:
        """The trained columns of an excitatory unit."""
        return self.columns[sum(isinstance(unit, Excite) for unit in self.design.units[:number])]

    def run(self, pixels: np.ndarray, stop: int) -> Volleys:
        """The volleys that leave the first ``stop`` units: one for each image and cell."""
        t_max = next(unit.neuron.t_max for unit in self.design.units if isinstance(unit, Excite))
        volleys = code_images(pixels, self.design.coding, t_max)
        units = (None, *self.design.units[:stop], None)
        for number, place in enumerate(self.places[:stop]):
            before, after = units[number], units[number + 2]
            if isinstance(place.unit, Excite):
                # Inhibiting as they fire spares storing losers.
                wta = after if isinstance(after, WTA) else None
                volleys = self.column(number).respond(volleys, place.cells, place.fields.cells, wta)
            elif isinstance(place.unit, Pool):
                volleys = volleys.pooled(place.cells, place.fields.cells)
            elif not isinstance(before, Excite):
                volleys = place.unit(volleys)
        return volleys

    def class_times(self, out: Volleys) -> np.ndarray:
        """(examples, classes): the first spike of each class's neurons in the last unit's output."""
        return out.times.reshape(len(out), self.classes, out.width // self.classes).min(axis=2)

    def map(self, pixels: np.ndarray, stop: int, finish: Callable[[Volleys], R]) -> Iterator[R]:
        """``finish`` of ``run`` on each chunk of images, on every core and in bounded memory."""
        parts = chunks(len(pixels), self.chunk) or [slice(0, 0)]
        for some in chunks(len(parts), 64):
            yield from each(lambda part: finish(self.run(pixels[part], stop)), parts[some])
