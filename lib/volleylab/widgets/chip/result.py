"""What the chip page shows for a state, and the script that makes it again."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ... import eedn, truenorth
from ...datasets import Dataset, Scores, measure
from ...errors import InputError
from ...plot import chip as look
from ...plot import style
from ...truenorth import Activity, Chip
from ...truenorth.allocation import require_eedn
from .. import models
from ..bounds import within
from ..state import Item
from .state import IMAGES, MEASURES, ChipState

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FADED = 0.8  # How far a core fades while it holds another example.


@dataclass(frozen=True, eq=False)
class Load:
    """A network on annealed cores, and the ``examples`` that it runs. ``code`` makes the two."""

    network: eedn.Network
    examples: Dataset
    chip: Chip
    code: str
    noise: bool


class Result(NamedTuple):
    """``activity`` is that of all the load's examples, and ``one`` that of the chosen one.

    agreed: on how many examples the chip's votes are the network's.
    values, meaning: what colours each core, unless that is its layer. veil: how far each is hidden, 0 to 1.
    """

    state: ChipState
    load: Load
    activity: Activity
    agreed: int
    scores: Scores | None
    one: Activity
    core: int
    values: np.ndarray | None
    meaning: str
    veil: np.ndarray

    def figure(self) -> "Figure":
        figure, chip = style.figure(8, 4.2), self.activity.chip
        left, right = figure.subplots(1, 2)
        look.core_map(chip, self.values, self.meaning, left)
        veil = np.column_stack([np.tile(style.rgb(style.FAINT) / 255, (chip.cores, 1)), self.veil])
        left.imshow(look.on_grid(chip, veil), interpolation="none")
        look.crossbar(chip, self.core, right)
        source = "noise" if self.load.noise else self.state.data.name
        tick = f", at tick {self.state.tick}" if self.state.tick else ""
        return style.captioned(figure, f"Model: {self.state.model.name}, on {source}{tick}.")

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(truenorth.layer_usage(self.activity.chip, self.activity))

    def script(self) -> str:
        rows = "chip = vl.truenorth.row_order(chip)\n" * (self.state.placement == "row order")
        numpy = "import numpy as np\n" * self.load.noise
        return f"""{numpy}import pandas as pd

import volleylab as vl

{self.state.data_code}
{self.load.code}
chip = vl.truenorth.allocate(network, examples)
{rows}activity = vl.truenorth.simulate(chip, examples, network.transduce)
table = pd.DataFrame(vl.truenorth.layer_usage(chip, activity))
print(table)
"""


def follow(old: ChipState, changes: dict[str, Any]) -> ChipState:
    """Another model starts with its whole chip in view, on data that it knows."""
    state = old.replace(**changes)
    if state.model is not old.model:
        fresh: dict[str, Any] = {"layers": None, "tick": 0, "core": None}
        if not isinstance(state.model.value, str):
            require_eedn(state.model.value)
            fresh["data"] = changes.get("data") or models.known_data(state.model.value, state.data)
        state = state.replace(**fresh | changes)
    if not (state.layers or state.tick or state.image or state.core):
        return state
    chip, count = (loaded := load(state.model, state.data)).chip, len(loaded.examples)
    ends = {"layers": chip.layer.max(), "tick": chip.latency, "image": count - 1, "core": chip.cores - 1}
    return within(state, ends, moved=bool(changes.keys() & {"model", "data", "placement"}))


def compute(state: ChipState) -> Result:
    loaded = load(state.model, state.data)
    activity, agreed = _run(loaded, state.placement)
    chip, examples, schema = activity.chip, loaded.examples, loaded.network.schema
    scored = examples.labels is not None and not isinstance(state.model.value, str)
    scores = measure(activity.votes.argmax(1), schema.targets(examples)) if scored else None
    one = _run_one(loaded, state.placement, state.image)

    values, meaning = None, ""
    if state.colour in MEASURES:
        column, meaning = MEASURES[state.colour]
        values = truenorth.core_usage(chip, one if state.tick else activity)[column]
        if column != "fill":
            meaning += f", for example {state.image}" if state.tick else f", mean of {len(examples)} examples"
    veil = FADED * (chip.stage != state.tick - 1) * bool(state.tick)
    if state.layers is not None:
        veil[chip.layer > state.layers] = 1
    typical = int(np.median(np.flatnonzero((chip.layer == 1) & ~chip.splitter)))
    core = typical if state.core is None else state.core
    return Result(state, loaded, activity, agreed, scores, one, core, values, meaning, veil)


@functools.lru_cache(2)
def load(model: Item, data: Item) -> Load:
    """The model on the first test examples or, if it cannot read them, on noise."""
    (train, test), network, made = data.value, model.value, model.code
    if network == "one-chip":  # Its published count is for its own images, 32x32 in colour.
        network, made = eedn.Network.random(network), f"vl.eedn.Network.random({network!r})"
    elif isinstance(network, str):
        network, made = eedn.train(train, network).network(), f"vl.eedn.train(train, {network!r}).network()"
    examples, taken, schema = test[:IMAGES], f"test[:{IMAGES}]", network.schema
    if noise := not (len(examples) and models.reads(network, examples)):
        if schema.kind not in ("image", "table"):
            raise InputError(
                f"This model takes {schema.layout}, unlike {data.name}. Choose or upload its data."
            )
        size = (IMAGES, schema.shape[1]) if schema.table else (IMAGES, *schema.shape)
        examples = Dataset(np.random.default_rng(0).uniform(schema.low, schema.high, size))
        taken = (
            f"vl.Dataset(np.random.default_rng(0).uniform(network.schema.low, network.schema.high, {size}))"
        )
    code = f"network = {made}\nexamples = {taken}"
    return Load(network, examples, truenorth.allocate(network, examples), code, noise)


@functools.lru_cache(2)
def _run(loaded: Load, placement: str) -> tuple[Activity, int]:
    chip = truenorth.row_order(loaded.chip) if placement == "row order" else loaded.chip
    activity = truenorth.simulate(chip, loaded.examples, loaded.network.transduce)
    return activity, int((activity.votes == loaded.network.votes(loaded.examples)).all(1).sum())


@functools.lru_cache(1)
def _run_one(loaded: Load, placement: str, index: int) -> Activity:
    return truenorth.simulate(
        _run(loaded, placement)[0].chip, loaded.examples[index], loaded.network.transduce
    )
