"""Smith's layer-1 study: a class-mean column on each receptive field, scored by the volley analyzer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..datasets import Dataset, Schema
from ..datasets.settings import hint
from ..errors import InputError
from ..parallel import chunks, each
from ..params import require
from ..temporal import analyzer
from ..temporal.coding import code_bytes, line_values
from ..temporal.column import BITS, Column, Firing, fire
from ..temporal.diagnosis import column_notes
from ..temporal.fields import Pair
from ..temporal.means import Means
from ..temporal.settings import SLIDES, THRESHOLD_PER_SPIKE, WTA, Coding, Mean, Neuron, Split
from ..temporal.units import Excite, Noise
from ..temporal.volleys import Volleys, assemble, check_volleys

if TYPE_CHECKING:
    import pandas as pd

MEASURES = analyzer.Measures._fields
T_WTA = WTA().window
MOST_SYNAPSES = 50_000_000
KEPT_BYTES = 200_000_000  # Firing times are kept for a change of tWTA while they fit in this.
BATCH_SPIKES = 2_000_000


@dataclass(frozen=True, eq=False)
class FieldResult:
    """A map (rows, columns) of each of the analyzer's ``Measures``, for one ``neuron``, ``t_wta`` and ``silent``.

    ``heldout_accuracy``, ``answered_accuracy`` and ``coverage`` are the ones to trust. ``accuracy`` and
    ``single_accuracy`` are the slides', and self-scored. ``rows`` and ``columns`` are the one-based corners, and
    ``kind`` is the data's. Series have one row, and their columns are each field's first sample.

    >>> result = vl.FieldStudy.split(vl.datasets.load("digits")[0]).run()
    >>> result.heldout_accuracy.shape, result.rows
    ((3, 3), array([1, 3, 5]))
    """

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
    kind: str = "image"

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
    """A class-mean column on each receptive field, trained on the images ``train`` and scored on ``score``.

    Fields have ``size`` pixels on a side, ``dilation`` apart, and start at every ``stride``; each may be a pair
    (rows, columns). Along a series a field has ``size`` samples of every channel. ``coding`` is "onoff", "direct" or
    "graded". What no neuron parameter affects is done once.

    >>> train, test = vl.datasets.load("digits")
    >>> study = vl.FieldStudy(train, test, size=4, stride=2)
    >>> study.run(vl.Neuron(threshold=30), t_wta=0.02).coverage.shape
    (3, 3)
    """

    def __init__(
        self,
        train: Dataset,
        score: Dataset,
        size: int | Pair = 4,
        stride: int | Pair = 2,
        coding: str = "onoff",
        dilation: int | Pair = 1,
    ) -> None:
        require("score", score, Dataset, "a Dataset")
        unit = Excite(size=size, stride=stride, dilation=dilation)
        self.train, self.score, self.coding = train, score, Coding(coding)
        self.size: Any = unit.size
        self.stride, self.dilation = unit.stride, unit.dilation
        self.schema = Schema.learn(train, literal=True)
        if self.schema.table:
            raise InputError(
                f"{train.name} is a table of {train.layout}, but receptive fields need images or series. Say "
                f"what its rows are, as with {hint('layout', '20x30')} or {hint('layout', 'series')}."
            )
        if len(score) < 2:
            raise InputError(f"There are {len(score)} images to score, but there must be at least 2.")
        height, width, channels = self.schema.shape
        fields = unit.fields((height, width))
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
        # No field lies beyond the end of the longest training series.
        scored = self.schema.pixels(score.images[..., :width] if score.layout.kind == "series" else score)
        self._planes = _planes(scored)
        # A scored class that training never saw has no neuron, but the analyzer still counts it.
        self.classes, targets = analyzer.index_labels(score.required_labels(), len(score))
        planes, owners = _planes(self.schema.pixels(train)), self.schema.targets(train)
        everywhere = range(len(self.corners))
        means = each(lambda field: self._learn(field, planes, owners), everywhere)
        self._means = Means(*map(np.concatenate, zip(*means, strict=True)))
        self._cases = each(lambda field: self._distinct(field, targets), everywhere)
        self._targets = targets
        self._fired: tuple[Any, list[Any]] = None, []

    @classmethod
    def split(
        cls, data: Dataset, train_count: int | None = None, score_count: int | None = None, **options: Any
    ) -> FieldStudy:
        """Train on the first images and score the next: 10,000 each as in the slides, or halves if fewer.

        Series are drawn at random from each class, in the same way every time.
        """
        require("data", data, Dataset, "a Dataset")
        return cls(*Split(train_count, score_count).parts(data), **options)

    @property
    def pixels(self) -> np.ndarray:
        """The scored images as bytes (N, H, W, C)."""
        return self._planes.T.reshape(-1, *self.schema.shape)

    @property
    def neuron(self) -> Neuron:
        """The slides' neuron, with its threshold in proportion to a field's spikes."""
        spikes = self._offsets.shape[1] * np.isfinite(line_values(self.coding)[0]).sum()
        return Neuron(threshold=THRESHOLD_PER_SPIKE * spikes)

    def run(
        self,
        neuron: Neuron | None = None,
        t_wta: float = T_WTA,
        silent: str = "zero",
        noise: Noise | None = None,
        bits: int | None = None,
    ) -> FieldResult:
        """Score every field. Runs that differ only in ``t_wta`` share their firing times, from the second on.

        ``noise`` disturbs the scored images' spikes, and ``bits`` rounds the weights.
        """
        require("noise", noise, Noise | None, "a Noise")
        neuron, t_wta = self._neuron(neuron), WTA.params()["window"].check("t_wta", t_wta)
        settings = neuron, Mean(silent), noise, None if bits is None else BITS.check("bits", bits)
        last_settings, fired = self._fired
        window = np.inf
        if last_settings != settings:  # The neurons that inhibition silences need no exact time.
            fired, window, self._fired = [None] * len(self._cases), t_wta, (None, [])
        bank = self.bank(neuron, silent) if None in fired else None
        bank = bank.with_bits(bits) if bank and bits else bank
        fields = self._cases
        if noise and (noise.jitter or noise.loss):  # Equal patches no longer fire alike.
            count = len(self._targets)
            cases = np.array([np.arange(count), self._targets, np.ones(count)], np.int32)
            fields = [_Cases(*cases)] * len(fields)
        sizes = np.cumsum([len(cases.images) for cases in fields]) * 4 * (len(self.schema.classes) + 1)

        def score(field: int) -> analyzer.Measures:
            cases = fields[field]
            firings = fired[field] or self._fire(bank, field, cases.images, noise, window)
            if window == np.inf and sizes[field] <= KEPT_BYTES:
                fired[field] = firings
            patterns = np.concatenate([firing.patterns(t_wta) for firing in firings])
            return analyzer.measure(patterns, cases.targets, cases.repeats, len(self.classes))

        tables = np.array(each(score, range(len(self._cases)))).T.reshape(len(MEASURES), len(self.rows), -1)
        self._fired = settings, fired
        maps = dict(zip(MEASURES, tables, strict=True))
        corners = {"rows": self.rows, "columns": self.columns}
        return FieldResult(
            **maps, **corners, neuron=neuron, t_wta=t_wta, silent=silent, kind=self.schema.kind
        )

    def bank(self, neuron: Neuron, silent: str = "zero") -> Column:
        """Every field's trained column, row by row."""
        require("neuron", neuron, Neuron, "a Neuron")
        weights = self._means.weights(neuron.w_max, Mean(silent).silent)
        return Column(weights.reshape(len(self.corners), len(self.schema.classes), -1), neuron)

    def field(self, row: int, column: int, neuron: Neuron | None = None, silent: str = "zero") -> Field:
        """A close look at the field with this one-based corner."""
        index, neuron = _index(self.rows, self.columns, row, column), self._neuron(neuron)
        volleys = self._code(index, self._planes, np.arange(len(self._targets)), neuron.t_max)
        trained = self.bank(neuron, silent)[index]
        return Field(trained, volleys, trained(volleys), np.asarray(self.score.labels))

    def _neuron(self, given: Neuron | None) -> Neuron:
        require("neuron", given, Neuron | None, "a Neuron")
        return given or self.neuron

    def _code(self, field: int, planes: np.ndarray, images: np.ndarray, t_max: float) -> Volleys:
        offsets = self._offsets[field] * planes.shape[1]
        return assemble(code_bytes(planes.reshape(-1), images.astype(np.int64), offsets, self.coding, t_max))

    def _batches(self, count: int) -> list[slice]:
        return chunks(count, max(1, BATCH_SPIKES // self._offsets.shape[1]))

    def _learn(self, field: int, planes: np.ndarray, owners: np.ndarray) -> Means:
        total = None
        for part in self._batches(len(owners)):
            volleys = self._code(field, planes, np.arange(part.start, part.stop), SLIDES.t_max).normalised()
            means = Means.of(volleys, owners[part], len(self.schema.classes), SLIDES.t_max)
            total = total.joined(means) if total else means
        assert total
        return total

    def _distinct(self, field: int, targets: np.ndarray) -> _Cases:
        offsets, found = self._offsets[field], []
        for part in self._batches(len(targets)):
            words = np.zeros((len(targets[part]), -(-len(offsets) // 8) + 1), np.int64)
            words.view(np.uint8)[:, : len(offsets)] = self._planes[offsets, part].T
            words[:, -1] = targets[part]
            numbers, firsts = analyzer.group(words)
            found.append((firsts + part.start, targets[part][firsts], np.bincount(numbers)))
        return _Cases(*(np.concatenate(parts, dtype=np.int32) for parts in zip(*found, strict=True)))

    def _fire(
        self, bank: Any, field: int, images: np.ndarray, noise: Noise | None, window: float
    ) -> list[Firing]:
        firings = []
        for part in self._batches(len(images)):
            volleys = self._code(field, self._planes, images[part], bank.neuron.t_max)
            firings.append(
                fire(bank, noise(volleys) if noise else volleys, slice(field, field + 1), window=window)
            )
        return firings


@dataclass(frozen=True, eq=False)
class Field:
    """One field's trained ``column``, with the scored ``volleys``, its uninhibited ``outputs``, and the ``labels``.

    >>> field = vl.FieldStudy.split(vl.datasets.load("digits")[0]).field(3, 3)
    >>> field.column.weights.shape, field.table(t_wta=0.04).coverage > 0.5
    ((10, 32), True)
    """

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

        firing = fire(self.column, check_volleys(self.volleys))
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


def _planes(pixels: np.ndarray) -> np.ndarray:
    """Images as (pixels, images), so that a field's few rows stay in the cache."""
    return np.ascontiguousarray(pixels.reshape(len(pixels), -1).T)


def _index(rows: np.ndarray, columns: np.ndarray, row: int, column: int) -> int:
    if row not in rows or column not in columns:
        raise InputError(
            f"There is no field at <{row},{column}>. Rows are {rows.tolist()}, and columns {columns.tolist()}."
        )
    return int(np.searchsorted(rows, row) * len(columns) + np.searchsorted(columns, column))
