"""The chip page's state."""

from dataclasses import dataclass

from ...params import param
from ..state import Item, State, item

IMAGES = 100
# What can colour the cores besides their layer: a column of ``core_usage``, and its meaning.
MEASURES = {
    "fill": ("fill", "share of axons or of neurons in use, whichever is larger"),
    "activity": ("spikes", "spikes sent"),
    "synaptic events": ("synaptic_events", "synaptic events"),
    "hops": ("hops", "hops travelled by the spikes sent"),
}


@dataclass(frozen=True)
class ChipState(State):
    """A ``model``'s value is an Eedn network, or the name of a preset that stands untrained."""

    model: Item = item("the network to lay out", "Model")  # noqa: RUF009
    colour: str = param("layer", "what colours the cores", label="Colour", choices=("layer", *MEASURES))
    placement: str = param(
        "annealed", "where cores sit on the grid", label="Placement", choices=("annealed", "row order")
    )
    layers: int | None = param(
        None,
        "how many layers are shown; all if empty",
        kind=int,
        low=0,
        label="Layers placed",
        slider=(0, 9, 1),
    )
    image: int = param(
        0,
        "the test example to step through",
        low=0,
        high=IMAGES - 1,
        label="Test example",
        slider=(0, IMAGES - 1, 1),
    )
    tick: int = param(0, "ticks since the example entered", low=0, label="Tick", slider=(0, 9, 1))
    core: int | None = param(None, "the core to open; a typical one if empty", kind=int, low=0, label="Core")
