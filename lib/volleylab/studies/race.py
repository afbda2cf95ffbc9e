"""One class-mean column on the middle of an image, and the race between its neurons."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..datasets import Dataset, Schema
from ..params import Param
from ..temporal.analyzer import Table, analyze
from ..temporal.coding import encode
from ..temporal.column import Column
from ..temporal.settings import SLIDES, THRESHOLD_PER_SPIKE, WTA, Neuron
from ..temporal.volleys import Volleys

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
    """A class-mean column whose field is the middle 16x16 pixels, or as much as the images have.

    The column learns from the data set ``train``, and races on ``test``.

    >>> heat = vl.studies.Race(*vl.datasets.load("digits")).run(example=0)
    >>> heat.output.times.shape
    (1, 10)
    """

    def __init__(self, train: Dataset, test: Dataset) -> None:
        self.train, self.test = train[:TRAINED], test[:SCORED]
        self.schema = Schema.learn(self.train, literal=True)
        height, width, _ = self.schema.shape
        self.size = min(SIZE, height, width)
        self.corner = (height - self.size) // 2 + 1, (width - self.size) // 2 + 1
        self._weights = Column.fit(self._volleys(self.train, SLIDES), self.train.labels).weights

    def run(
        self,
        example: int,
        neuron: Neuron = SLIDES,
        per_spike: float | None = None,
        wta: WTA | None = None,
    ) -> Heat:
        """Race on one test image.

        ``per_spike`` replaces the neuron's threshold by so much for each input spike. Without it, a threshold that
        is still the slides' 34 is scaled to the field.
        """
        Param(0, "a test image", int, low=0, high=len(self.test) - 1).check("example", example)
        tested, wta = self._volleys(self.test, neuron), wta or WTA()
        volley = tested[example]
        if per_spike is None and neuron.threshold == SLIDES.threshold:
            per_spike = THRESHOLD_PER_SPIKE
        if per_spike is not None:
            neuron = neuron.replace(threshold=per_spike * len(volley.lines))
        column = Column(self._weights * np.float64(neuron.w_max / SLIDES.w_max), neuron)
        outputs = column(tested)
        scores = analyze(WTA(wta.window)(outputs), self.test.labels)
        image, label = self.schema.pixels(self.test[example])[0], np.asarray(self.test.labels)[example]
        return Heat(image, label, self.schema.classes, column, wta, volley, outputs[example], scores)

    def _volleys(self, data: Dataset, neuron: Neuron) -> Volleys:
        rows, columns = (slice(start - 1, start - 1 + self.size) for start in self.corner)
        return encode(self.schema.pixels(data)[:, rows, columns], neuron=neuron)
