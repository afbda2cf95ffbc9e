"""All that the Learning page depends on, and what follows from a change to it."""

import functools
from dataclasses import dataclass
from typing import Any

from ...params import param
from ...studies.stream import Conditions, StreamStudy
from ...temporal.units import Excite
from ..state import Item, State, like

SPEEDS = {"slow": 4, "normal": 150, "fast": 1500}  # Examples a second.
SHOWN = 600  # The most test examples that the page scores.
FIXED = ("data", "neurons", "seed")  # A run has these for good.


@dataclass(frozen=True)
class LearningState(State, Conditions):
    """``runs`` has each run so far with its fixed settings. The page shows the last whose settings are its own."""

    neurons: int | None = like(
        Excite, "neurons", default=None, high=64, label="Neurons a class", slider=(1, 40, 1)
    )
    seed: int = param(0, "seed of the stream's order and jitter, and of the first weights", low=0, high=1e9)
    speed: str = param("normal", "how fast the stream plays", choices=tuple(SPEEDS), label="Speed")
    example: int | None = param(
        None, "the test example to look at; none for the stream's next", kind=int, low=0, high=SHOWN - 1,
        label="Test example",
    )  # fmt: skip
    runs: tuple[tuple[dict[str, Any], StreamStudy], ...] = ()
    playing: bool = False

    @property
    def history(self) -> list[StreamStudy]:
        """The runs that have these settings: the current one last, and before it any that Reset put aside."""
        return [study for fixed, study in self.runs if fixed == self.values(*FIXED)]

    @property
    def study(self) -> StreamStudy:
        """The run that the page shows, under the page's conditions."""
        study = self.history[-1] if self.history else _unstarted(self.data, self.neurons, self.seed)
        return study.under(**self.values(*Conditions.params()))

    def with_history(self, *studies: StreamStudy) -> tuple[Any, ...]:
        """``runs``, with these in place of ``history``."""
        fixed = self.values(*FIXED)
        return *(run for run in self.runs if run[0] != fixed), *((fixed, study) for study in studies)


@functools.lru_cache(4)
def _unstarted(data: Item, neurons: int | None, seed: int) -> StreamStudy:
    train = data.value[0]
    return StreamStudy.start(train, neurons or (20 if train.images[0].size < 32 else 3), seed)


def follow(old: LearningState, changes: dict[str, Any]) -> LearningState:
    """Another rule or other data goes back to its usual rate and threshold, unless they are given with it."""
    state = old.replace(**changes)
    fitted: dict[str, Any] = {}
    if state.rule != old.rule:
        fitted |= dict.fromkeys(["rate", "threshold"])
    if state.data is not old.data:
        fitted |= dict.fromkeys(["threshold", "example"])
    return old.replace(**fitted | changes)
