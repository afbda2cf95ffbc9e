"""The training page's state: the settings of a run, and every run that has been made."""

import dataclasses
import functools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ... import datasets, eedn
from ...eedn.presets import FIXED as FIXED_LAYERS
from ...eedn.settings import CORES
from ...errors import InputError
from ...params import param
from ..bounds import within
from ..state import Item, State, custom

if TYPE_CHECKING:
    from .session import Progress

LIVE = "rate", "hysteresis"
FIXED = tuple(name for name in eedn.Training.params() if name not in LIVE)
MOST_LETTERS = 10_000


def check_text(name: str, text: Any) -> str:
    """Any text will do, since half-typed layers are no mistake."""
    if not isinstance(text, str) or len(text) > MOST_LETTERS:
        raise InputError(
            f"{name} must be text of at most {MOST_LETTERS:,} letters, with a layer on each line."
        )
    return text


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def read_layers(text: str) -> tuple[eedn.Layer, ...]:
    """Layers from lines of features, kernel, stride, padding and groups. Brackets and commas may stay."""
    layers = []
    for index, line in enumerate(_lines(text)):
        words = re.sub(r"[(),\[\]]", " ", line).split()
        if not 1 <= len(words) <= 5 or not all(re.fullmatch(r"-?[0-9]{1,9}", word) for word in words):
            raise InputError(f"Layer {index} is {line[:40]!r}, but must be one to five whole numbers.")
        try:
            layers.append(eedn.Layer(*map(int, words)))
        except InputError as error:
            raise InputError(f"Layer {index}: {error}") from None
    return tuple(layers)


class Recipe(NamedTuple):
    """All that cannot change during a run. The rate and hysteresis in ``training`` are the defaults."""

    data: Item
    preset: str
    cores: int | None
    layers: str
    training: eedn.Training

    @property
    def settings(self) -> dict[str, Any]:
        fixed = {name: getattr(self.training, name) for name in FIXED}
        return {"data": self.data, "preset": self.preset, "cores": self.cores, "layers": self.layers, **fixed}


@dataclass(frozen=True)
class TrainingState(State, eedn.Training):
    """The page shows the last of ``runs`` that has these settings. ``sent`` is a model's name and its data's."""

    preset: str = param("quick", "an architecture with its settings", label="Preset", choices=eedn.PRESETS)
    cores: int | None = param(None, CORES.meaning, kind=int, low=1, high=CORES.high, label="Core budget")
    layers: str = custom("", "a layer on each line: features, kernel, stride, padding, groups", check_text)
    layer: int = param(2, "the layer whose weights are shown", low=1, label="Layer shown", slider=(1, 9, 1))
    image: int = param(
        0, "the test example whose votes are shown", low=0, label="Test example", slider=(0, 99, 1)
    )
    runs: tuple["Progress", ...] = ()
    sent: tuple[str, str] | None = None

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.data, self.preset, self.cores, self.layers, eedn.Training(**self.values(*FIXED)))

    @property
    def depth(self) -> int:
        """How many layers the text puts on the chip."""
        return max(0, len(_lines(self.layers)) - 1)

    @property
    def examples(self) -> datasets.Dataset:
        """Those whose votes can be shown."""
        train, test = self.data.value
        return test if len(test) else train


@functools.lru_cache(8)
def preset_settings(preset: str, cores: int | None, data: Item) -> dict[str, Any]:
    train = data.value[0]
    layers, training, _ = eedn.preset_for(preset, datasets.Schema.learn(train), len(train), cores)
    text = "\n".join(", ".join(map(str, dataclasses.astuple(layer))) for layer in layers)
    return dataclasses.asdict(training) | {"layers": text}


def follow(old: TrainingState, changes: dict[str, Any]) -> TrainingState:
    """A new preset fills every setting. New data or cores fill those left as the preset had them."""
    state = old.replace(**changes)
    if state.preset in FIXED_LAYERS and "cores" not in changes:
        state = state.replace(cores=None)
    if changes.keys() & {"preset", "cores", "data"}:
        filled = preset_settings(state.preset, state.cores, state.data)
        if state.preset == old.preset and old.layers:
            usual = preset_settings(old.preset, old.cores, old.data)
            if state.cores != old.cores:  # A budget is a request for new layers.
                usual = usual | {"layers": old.layers}
            filled = {name: value for name, value in filled.items() if getattr(old, name) == usual[name]}
        state = state.replace(**filled | changes)
    ends = {"layer": state.depth or state.layer, "image": len(state.examples) - 1}
    return within(state, ends, moved=bool(changes.keys() & {"data", "preset", "cores", "layers"}))
