"""Rules for a column whose neurons fire after all of their inputs, and whose race is then linear in the times.

While every response is still rising, a neuron with slopes s fires at

    (threshold + s . times) / sum(s)

If all neurons have the same sum of slopes, the one with the least s . times fires first. Adding the same slope to
one line of every neuron changes no race, so slopes of either sign can be made weights from 0 to w_max.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..parallel import chunks, each, kernel
from ..params import param
from .chain import Examples
from .column import Column, fire
from .kernels import Source
from .margin import Margin
from .rules import Batch, Feed, Learner, Rule, Setup
from .volleys import Volleys

if TYPE_CHECKING:
    from .units import Excite

Training = Iterator[tuple[float, Column, float | None]]
QUIET = 0.05  # No line counts as steadier than this share of the lines' mean spread.
POOLED = 0.3  # The part of a line's variance that is taken to lie within the classes in any case.
GUIDED = 20  # A column that comes with no memory shares out so many volleys for each of its neurons.


class Leads:
    """``table`` (N, lines) has how far ahead of its mean time each line spikes, in units of its spread.

    A shift or a stretch of a whole volley is taken out. That is what lets any weights on the table, and any
    offsets, become a column with equal sums of slopes and one threshold.
    """

    def __init__(
        self, unit: "Excite", table: np.ndarray, means: np.ndarray, variances: np.ndarray, between: Any = 0
    ) -> None:
        """From a ``table`` of times, changed in place. ``between`` is the variances' part between classes."""
        self.unit, self.table = unit, table
        np.subtract(means.astype(np.float32), table, out=table)
        spreads = np.sqrt(np.maximum(variances - between, 0) + POOLED * variances)
        spreads += QUIET * spreads.mean() + 1e-6
        # With this factor a row of the table has a length of about 1, however many lines there are.
        self._spreads = spreads * max(np.sqrt(np.sum(variances / spreads**2)), 1)
        table /= self._spreads.astype(np.float32)
        self._means = means / self._spreads
        self._ignored = np.linalg.qr(np.stack([1 / self._spreads, self._means], axis=1))[0].T
        ignored = self._ignored.astype(np.float32)
        for part in chunks(len(table), 256):
            table[part] -= table[part] @ ignored.T @ ignored

    @classmethod
    def of(cls, unit: "Excite", examples: Examples, targets: np.ndarray) -> "Leads":
        feed = Feed(unit, examples)
        _check(unit, len(feed.fields.cells))
        table = np.empty((len(examples), feed.lines), np.float32)
        each(
            lambda part: _fill(table[part], examples.volleys(part), unit),
            chunks(len(table), examples.chain.chunk),
        )
        means, sizes = table.mean(axis=0, dtype=float), np.bincount(targets)
        variances = np.einsum("ij,ij->j", table, table, dtype=float) / len(table) - means**2
        sums = np.eye(len(sizes), dtype=np.float32)[targets].T @ table - np.outer(sizes, means)
        between = (sums**2 / np.maximum(sizes, 1)[:, None]).sum(axis=0) / len(table)
        return cls(unit, table, means, variances.clip(0), between)

    def column(self, weights: np.ndarray, offsets: np.ndarray) -> Column:
        """The column in which the neuron with the highest ``table @ weights.T + offsets`` fires first."""
        neuron, stretch = self.unit.neuron, self._ignored[-1]
        weights = weights - weights @ self._ignored.T @ self._ignored
        if reach := stretch @ self._means:  # The mean volley is in every volley, so it can carry the offsets.
            weights -= np.outer(offsets, stretch / reach)
        slopes = weights / self._spreads
        slopes -= slopes.min(axis=0)
        first_rise = neuron.t_rise - neuron.gamma
        slopes *= neuron.w_max / (first_rise + neuron.t_max) / (slopes.max() or 1)
        column = Column(slopes * first_rise / (1 - neuron.gamma * slopes), neuron)
        if not self.unit.reach:
            return column
        threshold = self.unit.reach * float(column.weights.sum(axis=1).max())
        return column.replace(neuron=neuron.replace(threshold=max(threshold, 0.001)))


def _check(unit: "Excite", fields: int) -> None:
    if unit.neuron.response not in ("triangle", "ramp") or unit.neuron.slope != 1:
        raise InputError("This rule needs a straight rise: the response triangle or ramp, with a slope of 1.")
    if fields > 1 or unit.neurons > 1:
        raise InputError(
            "This rule trains one column with one neuron for each class. Leave out size and neurons."
        )


def _fill(table: np.ndarray, volleys: Volleys, unit: "Excite") -> None:
    if len(volleys.lines) != table.size or not _spread_out(volleys.source, unit.neuron.t_max, table):
        raise InputError("This rule needs a spike on every line, within t_max of the volley's first.")


@dataclass(frozen=True)
class Delta(Rule):
    """The delta rule with decay, for a last column all of whose lines spike.

    A weight changes by its neuron's error in timing times its own spike's lead, and decays. The weights at which
    this comes to rest are those of ridge regression, and are computed directly. Each further epoch corrects the
    errors that are left. The neuron must rise slowly enough to fire after its last input and before any peak.
    A stream allows no such solution, and is learned step by step, by the rule ``Margin``.

    >>> times = np.random.default_rng(0).uniform(0, 20, (200, 30))
    >>> data = vl.Dataset(times, times[:, 0] < times[:, 1], layout="spikes")
    >>> slow = vl.Neuron(t_rise=400, slope=1, response="ramp")
    >>> unit = vl.temporal.Excite(rule=vl.temporal.Delta(), reach=0.06, neuron=slow)
    >>> vl.temporal.fit(data, vl.temporal.Design([unit], vl.temporal.SpikeTimes())).score(data) > 0.9
    True
    """

    decay: float = param(
        0.003, "pull of the weights towards equality, to be multiplied by the root of the number of examples",
        low=1e-4, high=1e3, slider=(0.001, 0.05, 0.001),
    )  # fmt: skip

    reads = ("epochs",)

    def start(self, setup: Setup) -> Learner:
        return Margin().start(setup)

    def train(self, unit: "Excite", examples: Examples) -> Training:
        from scipy.linalg import cho_factor, cho_solve

        leads = Leads.of(unit, examples, examples.targets)
        table, wanted = leads.table, np.eye(examples.classes, dtype=np.float32)[examples.targets]
        shares = wanted.mean(axis=0)
        # The smaller of the two products is used, so that the cost of one more example has a bound.
        by_example = len(table) <= table.shape[1]
        products = table @ table.T if by_example else table.T @ table
        products[np.diag_indices_from(products)] += self.decay * np.sqrt(len(table))
        factor = cho_factor(products.T, overwrite_a=True, check_finite=False)
        weights, errors = np.zeros((examples.classes, table.shape[1]), np.float32), wanted - shares
        for epoch in range(1, examples.training.epochs + 1):
            weights += (
                cho_solve(factor, errors).T @ table if by_example else cho_solve(factor, table.T @ errors).T
            )
            scores = table @ weights.T + shares
            errors, accuracy = wanted - scores, float(np.mean(scores.argmax(axis=1) == examples.targets))
            yield epoch / examples.training.epochs, leads.column(weights, shares), accuracy


@dataclass(frozen=True)
class Centroids(Rule):
    """The winner rule run to its end, for a last column all of whose lines spike. It reads no label.

    Each neuron becomes the mean of the volleys that it fires first on, until none changes hands. That is k-means
    on the lines' times, with as many clusters as the data has classes. ``vl.TemporalClusterer`` uses it.
    In a stream each volley begins a cluster, and the two clusters that are cheapest to join are joined (Ward).

    >>> vl.temporal.Centroids(starts=3)
    Centroids(starts=3)
    """

    starts: int = param(
        10, "random starts, of which the one with the tightest clusters is kept", low=1, high=1000
    )

    reads = ()

    def start(self, setup: Setup) -> Learner:
        _check(setup.unit, setup.columns)
        return _Joining(setup)

    def train(self, unit: "Excite", examples: Examples) -> Training:
        from sklearn.cluster import KMeans

        leads = Leads.of(unit, examples, np.zeros(len(examples), int))
        seed = int(examples.rng.integers(2**32))
        centres = (
            KMeans(examples.classes, n_init=self.starts, random_state=seed).fit(leads.table).cluster_centers_
        )
        yield 1, leads.column(centres, -(centres**2).sum(axis=1) / 2), None


class _Joining:
    """Remembers each cluster's size and summed times, each line's summed squares, and the volleys to be guided."""

    def __init__(self, setup: Setup) -> None:
        self.unit, self.column, (clusters, lines) = setup.unit, setup.first_column(), setup.shape
        guided = np.array(GUIDED * clusters if setup.column else 0)
        self.memory = setup.memory or (np.zeros(clusters), np.zeros(setup.shape), np.zeros(lines), guided)

    def learn(self, batch: Batch) -> None:
        sizes, sums, squares = (
            (1 if batch.keep is None else batch.keep) * array for array in self.memory[:3]
        )
        rows, guided = np.empty((len(batch.volleys), len(squares)), np.float32), self.memory[3]
        _fill(rows, batch.volleys, self.unit)
        squares += np.square(rows, dtype=float).sum(axis=0)
        self.memory = sizes, sums, squares, np.array(max(0, guided - len(rows)))
        if guided:
            owners = fire(self.column, batch.volleys).times.argmin(axis=1)
            np.add.at(sizes, owners, 1)
            np.add.at(sums, owners, rows)
            return
        means = (sums.sum(axis=0) + rows.sum(axis=0, dtype=float)) / (sizes.sum() + len(rows))
        variances = (squares / (sizes.sum() + len(rows)) - means**2).clip(0)

        def leads(times: np.ndarray) -> Leads:
            return Leads(self.unit, times.astype(np.float32), means, variances)

        centres = leads(sums / np.maximum(sizes, 1e-30)[:, None]).table
        for row, lead in zip(rows, leads(rows).table, strict=True):
            points, weights = np.vstack([centres, lead]), np.append(sizes, 1)
            heavy, light = _cheapest_pair(points, weights)
            both = np.vstack([sums, row])
            points[heavy] += (points[light] - points[heavy]) * weights[light] / weights[[heavy, light]].sum()
            weights[heavy] += weights[light]
            both[heavy] += both[light]
            order = np.where(np.arange(len(sizes)) == light, len(sizes), np.arange(len(sizes)))
            centres, sizes[:], sums[:] = points[order], weights[order], both[order]
        # An empty cluster then ties, and a tie goes to the first.
        centres[sizes == 0] = centres[sizes.argmax()]
        self.column = leads(rows[:0]).column(centres, -(centres**2).sum(axis=1) / 2)


def _cheapest_pair(points: np.ndarray, weights: np.ndarray) -> tuple[int, int]:
    """The two clusters whose joining adds least to the squared distances. The one that keeps its place is first."""
    if not weights.all():
        return len(weights) - 1, int(weights.argmin())
    products = points @ points.T
    distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    costs = distances / np.add.outer(1 / weights, 1 / weights)
    first, second = divmod(int(np.where(np.tri(len(costs)), np.inf, costs).argmin()), len(costs))
    return (
        (second, first) if second < len(weights) - 1 and weights[second] > weights[first] else (first, second)
    )


@kernel
def _spread_out(source: Source, t_max: float, table: np.ndarray) -> bool:
    """Fill each row with an example's times, less their mean. False if any spike is too late for the column."""
    starts, lines, times, width = source
    cells = table.shape[1] // width
    for example, row in enumerate(table):
        own = times[starts[example * cells] : starts[(example + 1) * cells]]
        first, last, total = own[0], own[0], 0.0
        for time in own:
            first, last, total = min(first, time), max(last, time), total + time
        if last - first > np.float32(t_max):
            return False
        for cell in range(cells):
            for spike in range(starts[example * cells + cell], starts[example * cells + cell + 1]):
                row[cell * width + lines[spike]] = times[spike] - total / len(own)
    return True
