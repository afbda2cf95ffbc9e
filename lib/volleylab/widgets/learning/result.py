"""What the Learning page shows of one state: the test examples' answers, the map, and one example's race."""

import functools
import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...datasets import Dataset, Scores, measure
from ...errors import InputError
from ...plot import style
from ...studies.stream import RECENT, Conditions, StreamStudy, as_spikes
from ...temporal.answers import answers, by_class
from ...temporal.volleys import Volleys, local_times
from ..state import Item
from .state import SHOWN, LearningState

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SIDE = 128  # Cells along a side of the map.
DISTURBANCES = ("swap", "turn", "jitter", "flatten")


class Plane(NamedTuple):
    """The two directions in which the examples' spike times differ most: ``place = (times - mean) @ axes``.

    If they differ in no other, the plane is a map: ``cells`` has the volley of each point that is ``inside``.
    """

    mean: np.ndarray
    axes: np.ndarray
    cells: Volleys | None
    inside: np.ndarray | None

    @classmethod
    def of(cls, times: np.ndarray) -> "Plane":
        from scipy.spatial import Delaunay

        rows = _centred(times)
        mean = rows.mean(axis=0)
        _, sizes, directions = np.linalg.svd(rows - mean, full_matrices=False)
        is_map = np.isfinite(times).all() and np.sum(sizes > 1e-4 * sizes[0]) == 2
        if is_map:  # Its axes are the first line, and the first that says something else.
            unlike = np.abs(
                np.linalg.det(np.stack(np.broadcast_arrays(directions[:2, 0], directions[:2].T), 1))
            )
            axes = np.eye(len(mean))[:, [0, int(np.argmax(unlike > unlike.max() / 2))]]
        else:
            axes = np.resize(directions, (2, len(mean))).T
        places = (rows - mean) @ axes
        # The middle of the plane is that of the examples' range, so that a turn about it keeps them in view.
        low, high = places.min(axis=0), places.max(axis=0)
        mean, axes = (
            mean + (low + high) / 2 @ np.linalg.pinv(axes),
            axes / np.maximum(1.06 * (high - low), 1e-9),
        )
        if not is_map:
            return cls(mean, axes, None, None)
        places = (rows - mean) @ axes
        back = np.linalg.lstsq(np.c_[places, np.ones(len(rows))], rows)[0]
        ticks = (np.arange(SIDE) + 0.5) / SIDE - 0.5
        grid = np.stack(np.meshgrid(ticks, -ticks), axis=2)
        inside = Delaunay(1.05 * places).find_simplex(grid) >= 0
        return cls(mean, axes, Volleys.from_times(grid[inside] @ back[:2] + back[2]), inside)

    def places(self, times: np.ndarray) -> np.ndarray:
        """(examples, 2): from the left and from the top, 0 to 1."""
        return (0.5 + (_centred(times) - self.mean) @ self.axes * (1, -1)).clip(0.01, 0.99)


def _centred(times: np.ndarray) -> np.ndarray:
    """Rows of times less their own mean, since a column ignores a shift. Silence counts as a late spike."""
    rows = np.minimum(times.reshape(len(times), -1), 48)
    return rows - rows.mean(axis=1, keepdims=True)


class Tested(NamedTuple):
    """The test examples as the stream would give them, and the ``plane`` that they lie on when undisturbed."""

    times: np.ndarray
    targets: np.ndarray
    volleys: Volleys
    plane: Plane | None


class Example(NamedTuple):
    """One example: its ``times`` (rows, columns, lines), and the ``change`` (neurons, lines) that it would cause."""

    times: np.ndarray
    target: int
    answer: int
    change: np.ndarray


@dataclass(frozen=True, eq=False)
class Result:
    state: LearningState
    study: StreamStudy
    tested: Tested

    def race(self, volleys: Volleys) -> tuple[np.ndarray, np.ndarray]:
        """Each volley's answer, and its first neuron."""
        network = self.study.network
        output = network.units[0](volleys)
        given = answers(by_class(output, len(network.schema.classes)), network.window)
        return given, local_times(output).argmin(axis=1)

    @functools.cached_property
    def answers(self) -> np.ndarray:
        return self.race(self.tested.volleys)[0]

    @property
    def scores(self) -> Scores:
        return measure(self.answers, self.tested.targets)

    @functools.cached_property
    def example(self) -> Example:
        picked = self.state.example
        part = slice(picked, (picked or 0) + 1)
        times, targets = self.study.coming() if picked is None else (each[part] for each in self.tested[:2])
        learner, target = self.study.learner, int(targets[0])
        after, given = learner.learn(as_spikes(times, targets.clip(0)))
        change = after.network.columns[0].weights - learner.network.columns[0].weights
        return Example(times[0], target, int(given[0]), change * (target >= 0))

    @property
    def events(self) -> list[tuple[int, str]]:
        """The counts at which the stream or the rule changed, with a word for each."""
        log = self.study.log
        found = []
        for (_, old), (seen, new) in itertools.pairwise(log):
            changed = [name for name in DISTURBANCES if bool(getattr(old, name)) != bool(getattr(new, name))]
            words = [name if getattr(new, name) else f"no {name}" for name in changed]
            if new.rule != old.rule:
                words.append(new.rule)
            if words:
                found.append((seen, ", ".join(words)))
        return found

    @property
    def caption(self) -> str:
        return (
            f"{self.state.data.name}, after {self.study.seen:,} examples of the training stream. Each was answered "
            f"before it was learned; the error is over the last {RECENT}, and counts those with no answer."
        )

    def table(self) -> "pd.DataFrame":
        return self.study.curve()

    def script(self) -> str:
        study, old = self.study, Conditions()
        lines = [
            "import volleylab as vl\n",
            self.state.data_code,
            f"study = vl.studies.StreamStudy.start(train, neurons={study.neurons}, seed={study.seed})",
        ]
        ends = [*(seen for seen, _ in study.log[1:]), study.seen]
        for (start, new), end in zip(study.log, ends, strict=False):
            changes = [
                f"{name}={value!r}" for name, value in vars(new).items() if value != getattr(old, name)
            ]
            lines.append(
                f"study = study.under({', '.join(changes)}).run({end - start})".replace(".under()", "")
            )
            old = new
        return "\n".join([*lines, "table = study.curve()", "print(table)\n"])

    def figure(self) -> "Figure":
        from .pictures import answers_picture

        figure, table = style.figure(9, 3.4), self.table()
        left, right = figure.subplots(1, 2, width_ratios=(1, 1.7))
        picture = answers_picture(self)
        left.fill_between([0.01, 0.99], 0.01, 0.99, hatch="/////", fc="none", ec="#c5ced8", lw=0, zorder=-1)
        left.imshow(picture.pixels, extent=(0, 1, 1, 0))
        left.scatter(*picture.places.T, s=7, c=picture.colours, edgecolors="white", linewidths=0.3)
        left.scatter(*picture.places[picture.wrong].T, s=16, c="none", edgecolors=style.INK, linewidths=0.6)
        for index, name in enumerate(style.short(self.study.schema.classes)[:10]):
            left.scatter([], [], s=14, c=style.class_colour(index), label=style.plain(name))
        left.legend(loc="center right", bbox_to_anchor=(0, 0.5), frameon=False, fontsize=8, handletextpad=0)
        scores = self.scores
        left.set_title(f"Test accuracy {scores.accuracy:.3f} at coverage {scores.coverage:.3f}", size=9)
        left.set_axis_off()
        style.axes(right, xlabel="examples", ylabel="share", ylim=(0, 1.02))
        right.plot(table.examples, table.error, color=style.BLUE, label="error")
        right.plot(table.examples, table.unanswered, color=style.ORANGE, lw=1, label="no answer")
        for seen, word in self.events:
            right.axvline(seen, color=style.MUTED, lw=0.8, ls=":")
            right.text(seen, 1, f"{word} ", size=8, color=style.MUTED, rotation=90, ha="right", va="top")
        right.legend(frameon=False, fontsize=8, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
        return style.captioned(figure, f"{self.caption} Left, {scores.examples} test examples. {picture.key}")


def compute(state: LearningState) -> Result:
    study, count = state.study, min(SHOWN, len(state.data.value[1]))
    if (state.example or 0) >= count:
        raise InputError(f"example is {state.example}, but the test examples here are 0 to {count - 1}.")
    disturbances = Conditions(**state.values(*DISTURBANCES))
    return Result(state, study, _tested(state.data, state.seed, disturbances))


@functools.lru_cache(4)
def _plain(data: Item, seed: int) -> tuple[StreamStudy, Dataset, Plane | None]:
    train, test = data.value
    # A file may be sorted by class, so the examples are drawn from all of it.
    shown = test[np.random.default_rng(0).permutation(len(test))[:SHOWN]]
    study = StreamStudy.start(train, seed=seed)
    is_row, few = study.schema.shape[0] == 1, train[:: train.images.size // 100_000 + 1]
    return study, shown, Plane.of(study.disturbed(few)[0]) if is_row else None


@functools.lru_cache(4)
def _tested(data: Item, seed: int, disturbances: Any) -> Tested:
    study, shown, plane = _plain(data, seed)
    times, targets = study.under(**vars(disturbances)).disturbed(shown)
    return Tested(times, targets, Volleys.from_times(times.reshape(len(times), -1)), plane)
