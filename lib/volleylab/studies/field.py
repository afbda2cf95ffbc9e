"""Smith's layer-1 study: a class-mean column on each receptive field, scored by the volley analyzer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..datasets import Dataset, Schema
from ..datasets.settings import hint
from ..errors import InputError
from ..parallel import chunks, each
from ..temporal import analyzer
from ..temporal.coding import code_bytes, line_values
from ..temporal.column import Column, Firing
from ..temporal.diagnosis import column_notes
from ..temporal.fields import lay_out
from ..temporal.means import Means
from ..temporal.settings import THRESHOLD_PER_SPIKE, WTA, Coding, Grid, Mean, Neuron, Split
from ..temporal.volleys import SLIDES, Volleys

if TYPE_CHECKING:
    import pandas as pd

MEASURES = analyzer.Measures._fields
T_WTA = WTA().window
MOST_SYNAPSES = 50_000_000
KEPT_BYTES = 200_000_000  # Firing times are kept for a change of tWTA while they fit in this.
BATCH_SPIKES = 2_000_000


@dataclass(frozen=True, eq=False)
class FieldResult:
    """Each measure for each field. ``rows`` and ``columns`` are the fields' one-based corners."""

    accuracy: np.ndarray
    single_accuracy: np.ndarray
    coverage: np.ndarray
    heldout_accuracy: np.ndarray
    answered_accuracy: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    neuron: Neuron
    t_wta: float
    silent: str

    @property
    def best(self) -> tuple[int, int]:
        """The corner of the field with the highest held-out accuracy."""
        row, column = np.unravel_index(self.heldout_accuracy.argmax(), self.accuracy.shape)
        return int(self.rows[row]), int(self.columns[column])

    def at(self, row: int, column: int) -> analyzer.Measures:
        """The measures of the field with this corner."""
        index = _index(self.rows, self.columns, row, column)
        return analyzer.Measures(*(float(getattr(self, name).flat[index]) for name in MEASURES))

    def to_frame(self) -> "pd.DataFrame":
        """One row for each field."""
        import pandas as pd

        rows, columns = np.meshgrid(self.rows, self.columns, indexing="ij")
        tables = {"row": rows, "column": columns, **{name: getattr(self, name) for name in MEASURES}}
        return pd.DataFrame({name: table.ravel() for name, table in tables.items()})


class _Cases(NamedTuple):
    """A field's scored images, with one standing for all that have the same patch and class."""

    images: np.ndarray
    targets: np.ndarray
    repeats: np.ndarray


class FieldStudy:
    """Trains on ``train`` and scores ``score``. What no neuron parameter affects is done once, here."""

    def __init__(
        self, train: Dataset, score: Dataset, size: int = 4, stride: int = 2, coding: str = "onoff"
    ) -> None:
        grid = Grid(size, stride)
        self.train, self.score, self.coding = train, score, Coding(coding)
        self.size, self.stride = grid.size, grid.stride
        self.schema = Schema.learn(train, literal=True)
        if self.schema.table:
            raise InputError(
                f"{train.name} is a table of {train.layout}, but receptive fields need images. If its rows are "
                f"images, give their size, as with {hint('layout', '20x30')}."
            )
        if len(score) < 2:
            raise InputError(f"There are {len(score)} images to score, but there must be at least 2.")
        height, width, channels = self.schema.shape
        fields = lay_out(grid, height, width)
        self.corners = fields.corners
        self.rows, self.columns = (np.unique(fields.corners[:, axis]) for axis in (0, 1))
        self._offsets = (fields.cells[:, :, None] * channels + np.arange(channels)).reshape(
            len(self.corners), -1
        )
        synapses = self._offsets.size * line_values(self.coding).shape[1] * len(self.schema.classes)
        if synapses > MOST_SYNAPSES:
            raise InputError(
                f"Fields of size {size} at stride {stride} need {synapses:,} synapses, but the limit is "
                f"{MOST_SYNAPSES:,}. Raise the stride or lower the size."
            )
        self.pixels = self.schema.pixels(score)
        # A scored class that training never saw has no neuron, but the analyzer still counts it.
        self.classes, targets = analyzer.index_labels(score.required_labels(), len(score))
        pixels, owners = self.schema.pixels(train), self.schema.targets(train)
        everywhere = range(len(self.corners))
        means = each(lambda field: self._learn(field, pixels, owners), everywhere)
        self._means = Means(*map(np.concatenate, zip(*means, strict=True)))
        self._cases = each(lambda field: self._distinct(field, targets), everywhere)
        self._fired: tuple[Any, list[Firing | None]] = None, []

    @classmethod
    def split(
        cls, data: Dataset, train_count: int | None = None, score_count: int | None = None, **options: Any
    ) -> "FieldStudy":
        """Train on the first images and score the next: 10,000 each as in the slides, or halves if fewer."""
        first, second = Split(train_count, score_count).counts(len(data))
        return cls(data[:first], data[first : first + second], **options)

    @property
    def neuron(self) -> Neuron:
        """The slides' neuron, with its threshold in proportion to a field's spikes."""
        spikes = self._offsets.shape[1] * np.isfinite(line_values(self.coding)[0]).sum()
        return Neuron(threshold=THRESHOLD_PER_SPIKE * spikes)

    def run(self, neuron: Neuron | None = None, t_wta: float = T_WTA, silent: str = "zero") -> FieldResult:
        """Score every field. If only ``t_wta`` differs from the last run, nothing fires again."""
        neuron, t_wta = neuron or self.neuron, WTA.params()["window"].check("t_wta", t_wta)
        key, fired = self._fired
        if key != (neuron, silent):
            fired = [None] * len(self._cases)
            self._fired = None, []
        bank = self.bank(neuron, silent) if None in fired else None
        sizes = np.cumsum([len(cases.images) for cases in self._cases]) * 4 * (len(self.schema.classes) + 1)

        def score(field: int) -> analyzer.Measures:
            cases = self._cases[field]
            firing = fired[field] or self._fire(bank, field, cases.images)
            if sizes[field] <= KEPT_BYTES:
                fired[field] = firing
            return analyzer.measure(firing.patterns(t_wta), cases.targets, cases.repeats, len(self.classes))

        tables = np.array(each(score, range(len(self._cases)))).T.reshape(len(MEASURES), len(self.rows), -1)
        self._fired = (neuron, silent), fired
        maps = dict(zip(MEASURES, tables, strict=True))
        return FieldResult(
            **maps, rows=self.rows, columns=self.columns, neuron=neuron, t_wta=t_wta, silent=silent
        )

    def bank(self, neuron: Neuron, silent: str = "zero") -> Column:
        """Every field's trained column, row by row."""
        weights = self._means.weights(neuron.w_max, Mean(silent).silent)
        return Column(weights.reshape(len(self.corners), len(self.schema.classes), -1), neuron)

    def field(self, row: int, column: int, neuron: Neuron | None = None, silent: str = "zero") -> "Field":
        """A close look at the field with this one-based corner."""
        index, neuron = _index(self.rows, self.columns, row, column), neuron or self.neuron
        volleys = self._code(index, self.pixels, np.arange(len(self.pixels)), neuron.t_max)
        trained = self.bank(neuron, silent)[index]
        return Field(trained, volleys, trained(volleys), np.asarray(self.score.labels))

    def _code(self, field: int, pixels: np.ndarray, images: np.ndarray, t_max: float) -> Volleys:
        bases = images.astype(np.int64) * pixels[0].size
        return code_bytes(pixels.reshape(-1), bases, self._offsets[field], self.coding, t_max)

    def _batches(self, count: int) -> list[slice]:
        return chunks(count, max(1, BATCH_SPIKES // self._offsets.shape[1]))

    def _learn(self, field: int, pixels: np.ndarray, owners: np.ndarray) -> Means:
        total = None
        for part in self._batches(len(pixels)):
            volleys = self._code(field, pixels, np.arange(part.start, part.stop), SLIDES.t_max).normalised()
            means = Means.of(volleys, owners[part], len(self.schema.classes), SLIDES.t_max)
            total = total.joined(means) if total else means
        assert total
        return total

    def _distinct(self, field: int, targets: np.ndarray) -> _Cases:
        offsets, found = self._offsets[field], []
        for part in self._batches(len(targets)):
            words = np.zeros((len(targets[part]), -(-len(offsets) // 8) + 1), np.int64)
            words.view(np.uint8)[:, : len(offsets)] = (
                self.pixels[part].reshape(len(words), -1).take(offsets, axis=1)
            )
            words[:, -1] = targets[part]
            numbers, firsts = analyzer.group(words)
            found.append((firsts + part.start, targets[part][firsts], np.bincount(numbers)))
        return _Cases(*(np.concatenate(parts, dtype=np.int32) for parts in zip(*found, strict=True)))

    def _fire(self, bank: Any, field: int, images: np.ndarray) -> Firing:
        parts = (
            self._code(field, self.pixels, images[part], bank.neuron.t_max)
            for part in self._batches(len(images))
        )
        return Firing.stack([bank.fire(volleys, slice(field, field + 1)) for volleys in parts])


@dataclass(frozen=True, eq=False)
class Field:
    """One field's trained column, with its input and its uninhibited output for each scored image."""

    column: Column
    volleys: Volleys
    outputs: Volleys
    labels: np.ndarray

    def table(self, t_wta: float = T_WTA) -> analyzer.Table:
        return analyzer.analyze(WTA(t_wta)(self.outputs), self.labels)

    def curve(self, windows: Iterable[float] = (0, *np.geomspace(0.002, 4, 24))) -> "pd.DataFrame":
        """One row for each tWTA, with the single spikes as the answers.

        ``accuracy`` (of all images), ``coverage`` and ``answered_accuracy`` are held out, and mean what they do in
        ``Scores``. ``heldout_accuracy`` and ``single_accuracy`` are the table's.
        """
        import pandas as pd

        firing = self.column.fire(self.volleys)
        classes, targets = analyzer.index_labels(self.labels, len(self.volleys))
        cases = targets.astype(np.int32), np.ones(len(targets), np.int32), len(classes)
        windows = [WTA(window).window for window in windows]
        frame = pd.DataFrame([analyzer.measure(firing.patterns(window), *cases) for window in windows])
        frame["accuracy"] = frame.coverage * frame.answered_accuracy.fillna(0)
        frame.insert(0, "t_wta", windows)
        return frame

    def notes(self, t_wta: float = T_WTA) -> list[str]:
        """Sentences on any setting that does nothing here, or breaks the column."""
        return column_notes(self.column, self.volleys, t_wta)


def _index(rows: np.ndarray, columns: np.ndarray, row: int, column: int) -> int:
    if row not in rows or column not in columns:
        raise InputError(
            f"There is no field at <{row},{column}>. Rows are {rows.tolist()}, and columns {columns.tolist()}."
        )
    return int(np.searchsorted(rows, row) * len(columns) + np.searchsorted(columns, column))
