"""One class-mean column on the middle of an image, and the race between its neurons."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..datasets import Dataset, Schema
from ..params import Param
from ..temporal.analyzer import Table, analyze
from ..temporal.coding import encode
from ..temporal.column import Column
from ..temporal.settings import THRESHOLD_PER_SPIKE, WTA, Neuron
from ..temporal.volleys import SLIDES, Volleys

if TYPE_CHECKING:
    import pandas as pd

SIZE, TRAINED, SCORED = 16, 10_000, 1_000


@dataclass(frozen=True, eq=False)
class Heat:
    """One image's input ``volley`` and uninhibited ``output``, with the column's ``scores`` on many."""

    image: np.ndarray
    label: Any
    classes: tuple[Any, ...]
    column: Column
    wta: WTA
    volley: Volleys
    output: Volleys
    scores: Table

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        passes = np.isfinite(self.wta(self.output).times[0])
        return pd.DataFrame({"neuron": self.classes, "spike": self.output.times[0], "passes": passes})


class Race:
    """The field is the middle 16x16 pixels, or as much as the images have."""

    def __init__(self, train: Dataset, test: Dataset) -> None:
        self.train, self.test = train[:TRAINED], test[:SCORED]
        self.schema = Schema.learn(self.train, literal=True)
        height, width, _ = self.schema.shape
        self.size = min(SIZE, height, width)
        self.corner = (height - self.size) // 2 + 1, (width - self.size) // 2 + 1
        self._weights = Column.fit(self._volleys(self.train), self.train.labels).weights
        self._tested = self._volleys(self.test)

    def run(
        self,
        example: int,
        neuron: Neuron = SLIDES,
        per_spike: float = THRESHOLD_PER_SPIKE,
        wta: WTA | None = None,
    ) -> Heat:
        """Race on one test image, with the threshold set to ``per_spike`` for each input spike."""
        Param(0, "a test image", int, low=0, high=len(self.test) - 1).check("example", example)
        volley, wta = self._tested[example], wta or WTA()
        column = Column(self._weights, neuron.replace(threshold=per_spike * len(volley.lines)))
        outputs = column(self._tested)
        scores = analyze(WTA(wta.window)(outputs), self.test.labels)
        image, label = self.schema.pixels(self.test[example])[0], np.asarray(self.test.labels)[example]
        return Heat(image, label, self.schema.classes, column, wta, volley, outputs[example], scores)

    def _volleys(self, data: Dataset) -> Volleys:
        rows, columns = (slice(start - 1, start - 1 + self.size) for start in self.corner)
        return encode(self.schema.pixels(data)[:, rows, columns])
