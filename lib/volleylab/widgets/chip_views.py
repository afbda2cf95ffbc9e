"""The chip page's views: the map of cores, one core close up, and the resources by layer."""

import ipywidgets as w
import numpy as np

from ..plot import chip as look
from ..plot import style
from ..truenorth import Activity, Chip, core_usage, layer_usage
from ..truenorth.chip import BUS
from . import markup
from .views import Grid

# What can colour the cores besides their layer: a column of ``core_usage``, and its meaning.
MEASURES = {
    "fill": ("fill", "share of axons or of neurons in use, whichever is larger"),
    "activity": ("spikes", "spikes sent for each image"),
    "synaptic events": ("synaptic_events", "synaptic events for each image"),
    "hops": ("hops", "hops travelled by the spikes sent for each image"),
}
_IDLE = (*style.rgb(style.FAINT)[0], 255)
_SOURCE, _TARGET = "#ee3377", "#009988"


def key(colour: str, label: object) -> markup.Html:
    """A legend's entry."""
    swatch = f'<i style="background:{colour};border-radius:2px;outline:1px solid {style.FAINT}"></i>'
    return markup.tag("span", markup.Html(swatch), label, css="vl-badge")


def role(chip: Chip, core: int) -> str:
    layer = chip.layer[core]
    return f"layer {layer}" + " splitter" * int(chip.splitter[core]) if layer else "input splitter"


class CoreMap(w.VBox):
    """The grid of cores, with a caption that says what the colours mean."""

    def __init__(self) -> None:
        self.grid, self.caption = Grid("Cores", "one", "x (cores)", "y (cores)", width=520), w.HTML()
        super().__init__([self.grid, self.caption])

    def load(self, chip: Chip, activity: Activity | None = None) -> None:
        self.chip = chip
        self.usage = core_usage(chip, activity)
        self.cores = look.on_grid(chip, np.arange(chip.cores), -1)
        self._details = {
            "tips": [f"core {core}: {role(chip, core)}" if core >= 0 else "free" for core in self.cores.flat],
            "rows": np.arange(self.cores.shape[0]),
            "columns": np.arange(self.cores.shape[1]),
        }

    def colour(self, measure: str, layers: int) -> None:
        """Show the cores of the first ``layers`` layers."""
        chip = self.chip
        shown = chip.layer <= layers
        if measure == "layer":
            self._paint(look.layer_colours(chip), shown)
            meaning = "Colours are the table's layers; splitters are paler"
        else:
            column, meaning = MEASURES[measure]
            values = self.usage[column]
            cells = look.on_grid(chip, np.where(shown, values, np.nan), np.nan)
            self.grid.draw(cells, "amount", 0, np.ceil(values.max()), **self._details)
            meaning = "Colour: " + meaning
        self.caption.value = markup.note(f"{shown.sum():,} of {chip.cores:,} cores placed. {meaning}.")

    def light(self, activity: Activity, tick: int) -> None:
        """Show the cores that work on one image at a tick, counted from 1."""
        working, spikes = self.chip.stage == tick - 1, activity.spikes
        self._paint(
            style.shade(spikes, "score", -0.2 * spikes[working].max(), spikes[working].max()), working
        )
        self.caption.value = markup.note(
            f"Tick {tick} of {self.chip.latency}, {role(self.chip, working.argmax())}: {working.sum():,} "
            f"cores send {spikes[working].sum():,} spikes, darker ones more. Grey cores hold other images."
        )

    def _paint(self, colours: np.ndarray, shown: np.ndarray) -> None:
        self.grid.paint(look.on_grid(self.chip, np.where(shown[:, None], colours, _IDLE)), **self._details)


class CoreCloseUp(w.HBox):
    """A core's crossbar, and where its spikes come from and go to."""

    def __init__(self) -> None:
        self.crossbar = Grid("Crossbar", x="neuron, 0 to 255", y="axon, 0 to 255", width=274)
        self.wires, self.facts = Grid("Sources and targets", width=140), w.HTML()
        self.crossbar.layout.flex = "0 0 274px"
        beside = w.VBox([self.facts, self.wires], layout={"flex": "1 1 0", "padding": "0 0 0 12px"})
        super().__init__([self.crossbar, beside])

    def show(self, chip: Chip, core: int, usage: dict[str, np.ndarray]) -> None:
        self.crossbar.paint(look.crossbar_colours(chip, core))
        sent = chip.target_core[core]
        self.sources = np.flatnonzero((chip.target_core == core).any(1))
        self.targets = np.unique(sent[sent >= 0])
        colours = np.tile(np.array(_IDLE, np.uint8), (chip.cores, 1))
        for cores, colour in (self.sources, _SOURCE), (self.targets, _TARGET), (core, style.INK):
            colours[cores, :3] = style.rgb(colour)
        self.wires.paint(look.on_grid(chip, colours))

        def named(cores: np.ndarray, otherwise: str) -> str:
            more = f" and {len(cores) - 4} more" * (len(cores) > 4)
            return "cores " + ", ".join(map(str, cores[:4])) + more if len(cores) else otherwise

        used = {name: f"{usage[name][core]:,}" for name in ("axons", "neurons", "synapses")}
        self.facts.value = markup.tag(
            "div",
            markup.stats(used),
            markup.note(key(look.POSITIVE, "adds 1"), key(look.NEGATIVE, "subtracts 1")),
            markup.note(key(_SOURCE, "From"), named(self.sources, "the transduction, off chip")),
            markup.note(key(_TARGET, "To"), named(self.targets, "the votes" if BUS in sent else "nowhere")),
        )


def _short(count: float) -> str:
    if count < 10_000:
        return f"{count:,.0f}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


def resources(activity: Activity) -> markup.Html:
    """A table with a row for each layer, and their total."""
    columns = layer_usage(activity.chip, activity)
    layers, fill = columns.pop("layer"), columns.pop("fill")
    fill = np.append(fill, np.average(fill, weights=columns["cores"]))
    del columns["synapses"]
    cells = [[_short(value) for value in (*values, values.sum())] for values in columns.values()]
    names = [*(key(look.layer_colour(layer), layer or "input") for layer in layers), "all"]
    header = ["layer", "fill", *(name.removeprefix("synaptic_") for name in columns)]
    return markup.table(header, zip(names, (f"{share:.0%}" for share in fill), *cells, strict=True))
